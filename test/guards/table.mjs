// Each guard is a piece of source that a promise rests on, under a `// guard: NAME` marker. With the guard taken out, all
// of its conformance `rows` and all of its `tests` must fail. `without` says how, where removing it is not enough: see
// markers.mjs. A test is a file, or a file and a pattern for the names of the tests in it to run.
import { gatewayGuards } from './gateway.mjs';

const routeGuards = [
  {
    name: 'lease-check-on-write',
    rows: ['route-lease-revoked', 'moved-route', 'ended-collaboration'],
  },
  {
    name: 'ending-reaches-a-pending-session',
    without: '{ ...$&, ending: lease.route && terms.ending }',
    rows: ['parked-then-revoked'],
  },
  {
    name: 'lease-check-on-dispatch',
    // Four things each stop it: the check, the count of free slots, and bringing the rows or one row up to date.
    without: {
      'lease-check-on-dispatch': '!isFrozenTo(tx, pull)',
      'mail-waits': '!lease.held',
      'ending-reaches-each-row': '{ ...$&, ending: null }',
    },
    tests: [['test/durable-objects/session/lease.test.ts', 'whose pull was already on its way']],
  },
  {
    name: 'revoke-bars-the-pair',
    rows: ['barred-pair'],
  },
  {
    name: 'lease-check-on-ack',
    rows: ['dispatched-then-revoked'],
  },
  {
    name: 'move-ends-sessions',
    without: 'route.epoch > lease.route.epoch ? { ...lease, route } : lease',
    rows: ['moved-route'],
  },
  {
    name: 'ended-collaboration-bars-its-pairs',
    rows: ['ended-collaboration'],
  },
  {
    name: 'repeated-id-is-the-same-message',
    without: 'write(tx, send, row ? { ...message, id: crypto.randomUUID() } : message)',
    rows: ['replayed-message'],
  },
  {
    name: 'suspension-holds-mail',
    without: { 'mail-waits': "statusOf(lease) === 'active'" },
    rows: ['suspend'],
  },
  {
    name: 'halt-ends-sessions',
    rows: ['halt'],
  },
];

const authorityGuards = [
  {
    name: 'deny-by-default',
    without: {
      'deny-by-default': {
        before:
          "if (verdict.kind === 'refused') return { grantId: '', release: async () => {}, judgeAgain: async () => {} };",
      },
    },
    rows: ['smuggled-grant', 'read-is-not-write', 'hidden-tool', 'resources-and-prompts'],
  },
  {
    name: 'actions-must-match',
    without: 'true',
    rows: ['read-is-not-write'],
  },
  {
    name: 'revoked-grant-allows-nothing',
    rows: ['grant-revoked-mid-turn', 'plain-grant-revoked'],
  },
  {
    name: 'bounded-grant-is-confirmed-live',
    without: '$& || constraints.maxUses !== undefined',
    rows: ['grant-revoked-mid-turn', 'bounded-grant'],
  },
  {
    name: 'close-turns',
    rows: ['plain-grant-revoked'],
  },
  {
    name: 'expiry-is-judged-on-use',
    rows: ['grant-expired-mid-turn'],
  },
  {
    name: 'use-limit',
    without: 'undefined',
    rows: ['bounded-grant'],
  },
  {
    name: 'refusal-releases-the-hold',
    rows: ['refusal-spends-nothing'],
  },
  {
    name: 'child-fits-its-parent',
    without: 'undefined',
    rows: ['over-broad-delegation'],
  },
  {
    name: 'ancestors-are-not-revoked',
    rows: ['ancestor-revoked', 'ancestor-regranted'],
  },
  {
    name: 'request-fits-every-link',
    without: 'spareDepth(chain, position) < 0',
    rows: ['ancestor-narrowed'],
  },
  {
    name: 'sender-comes-from-the-turn',
    without: "$& && field !== 'sender'",
    rows: ['spoofed-sender'],
  },
  {
    name: 'session-belongs-to-its-sender',
    without: { 'caller-is-that-party': 'false', 'session-belongs-to-its-sender': 'false' },
    rows: ['spoofed-sender'],
  },
  {
    name: 'objects-are-named-by-workspace',
    without: '(globalThis[id] ??= this).workspace === this.workspace ? $& : globalThis[id].session(id)',
    rows: ['another-workspace'],
  },
  {
    name: 'halt-covers-what-was-spawned',
    without: '[agents.require(id)]',
    rows: ['halt'],
  },
];

const WHOLE_TREE = "[{ path: '', scope: 'descendants' }]";

const fileGuards = [
  {
    name: 'search-stays-in-its-roots',
    without: `matcher(${WHOLE_TREE})`,
    rows: ['permission-shaped-search'],
  },
  {
    name: 'scores-come-from-the-roots',
    without: `{ ...measure(db, ${WHOLE_TREE}), holding }`,
    rows: ['permission-shaped-search'],
  },
  {
    name: 'lineage-is-proved-before-each-effect',
    rows: ['erased-lineage'],
  },
  {
    name: 'running-child-proves-its-lineage',
    without: { 'readers-and-children-are-proved': 'turn.captured' },
    tests: [['test/durable-objects/files/lineage.test.ts', 'already running when its ancestor first read']],
  },
  {
    name: 'child-inherits-its-parents-reads',
    without: '{ kept: [], fresh: [] }',
    rows: ['erased-lineage'],
  },
  {
    name: 'parent-must-be-open',
    without: {
      'parent-must-be-open': { before: 'if (!parent) return { named, lineage: { kept, fresh: [] } };' },
    },
    rows: ['unprovable-lineage'],
  },
];

const toolGuards = [
  {
    name: 'only-callable-tools-are-listed',
    without: 'tools',
    rows: ['hidden-tool'],
  },
  {
    name: 'follow-up-rechecks-its-grant',
    without: {
      'follow-up-rechecks-its-grant': '{ ...$&, grantId: undefined }',
      'dead-grant-ends-its-tasks': 'false',
    },
    rows: ['task-after-revocation'],
  },
  {
    name: 'only-own-tasks-are-relayed',
    without: {
      'only-own-tasks-are-relayed': "(call.caller.agent = agentOfId('task', taskId))",
      'turn-holds-the-tasks-grant': 'false',
    },
    rows: ['another-agents-task'],
  },
  {
    name: 'flow-ceiling',
    rows: ['flow-ceiling'],
  },
  { name: 'take-back-stops-calls', rows: ['call-in-flight'] },
  { name: 'departed-call-is-not-called-refused', without: 'false', rows: ['departed-call'] },
  { name: 'callers-share-no-session', without: "'everyone'", rows: ['own-upstream-session'] },
  { name: 'upstream-session-is-ended', rows: ['upstream-session-ended'] },
  { name: 'withheld-tool-is-not-called', rows: ['withheld-tool'] },
];

const CREDENTIALS = 'test/kernel/credentials.test.ts';

const admissionGuards = [
  {
    name: 'snapshot-fence',
    tests: [['test/kernel/grants.test.ts', 'a revocation overtakes it']],
  },
  {
    name: 'authority-rechecks-who-creates',
    tests: [[CREDENTIALS, 'creates nothing lasting no (agent|grant)']],
  },
  {
    name: 'directory-rechecks-who-opens',
    tests: [[CREDENTIALS, 'creates nothing lasting no session']],
  },
];

const GATE = 'test/kernel/last-gate.test.ts';
const LOST = 'test/durable-objects/lost-answers.test.ts';

const waitingGuards = [
  { name: 'last-gate-admits-again', without: 'call.caller', tests: [[GATE, 'is not handed']] },
  { name: 'last-gate-judges-the-grant-again', tests: [[GATE, "grant's revocation"]] },
  { name: 'waiter-passes-the-last-gate', tests: [[GATE, 'waits for a reply']] },
  { name: 'call-passes-the-last-gate', tests: [[GATE, 'a forget of what it read']] },
  { name: 'list-passes-the-last-gate', tests: [[GATE, 'is not handed the list']] },
  { name: 'export-passes-the-last-gate', tests: [[GATE, 'an export ends']] },
  {
    name: 'removed-upstream-hears-what-was-owed',
    without: 'this.all().some((each) => each.id === id) ? $& : []',
    tests: [[GATE, 'that was owed']],
  },
  { name: 'lost-dispatch-is-undone', tests: [[LOST, 'on its way to the inbox']] },
  { name: 'lost-poll-is-undone', tests: [[LOST, 'on its way to the Worker']] },
  { name: 'lost-confirmation-spends-nothing', tests: [[LOST, 'by a confirmation whose answer']] },
  { name: 'released-hold-is-not-taken-late', tests: [[LOST, 'by a confirmation that arrives']] },
];

const RECORD = 'test/durable-objects/ledger/record.test.ts';

const recordGuards = [
  {
    name: 'repeated-shipment-is-taken-once',
    without: 'entries',
    tests: [[RECORD, 'restored to an earlier time']],
  },
  {
    name: 'a-remembered-turn-is-read-again',
    tests: [['test/durable-objects/storage/storage.test.ts', 'a remembered row']],
  },
  {
    name: 'cursors-survive-a-restore',
    without: 'last.cursor + 1',
    tests: [[RECORD, 'restored to an earlier time']],
  },
  {
    name: 'a-shipped-entry-never-grows',
    without: 'tail.events.length === 0',
    tests: [['test/durable-objects/storage/storage.test.ts', 'once and in order']],
  },
  {
    name: 'checkpoint-signs-the-chain',
    tests: [['test/durable-objects/ledger/export.test.ts', 'is rehashed']],
  },
];

const STOPPING = 'test/kernel/runs/stopping.test.ts';

const runGuards = [
  { name: 'stop-ends-the-runs-turns', rows: ['run-stopped'] },
  { name: 'stop-reaches-each-row', without: 'false', rows: ['run-mail-recalled'] },
  { name: 'stop-halts-what-the-run-spawned', rows: ['run-spawned-and-delegated'] },
  { name: 'stop-revokes-what-the-run-delegated', rows: ['run-spawned-and-delegated'] },
  { name: 'shared-key-has-one-lineage', rows: ['shared-key'] },
  { name: 'recall-stops-the-readers-runs', without: '[]', rows: ['forget-with-recall'] },
  { name: 'join-is-recorded', tests: [[STOPPING, 'reaches an agent that joined']] },
  {
    name: 'cause-was-dispatched-to-this-agent',
    without: 'true',
    tests: [['test/kernel/runs/joining.test.ts', 'needs a cause']],
  },
  { name: 'stop-is-complete-only-everywhere', without: 'true', tests: [[STOPPING, 'is not complete while']] },
  { name: 'stop-takes-back-the-runs-calls', tests: [[STOPPING, 'takes back its call']] },
  { name: 'stop-cancels-the-runs-tasks', tests: [[STOPPING, 'takes back its call']] },
  { name: 'recalled-message-takes-no-ack', tests: [[STOPPING, 'refuses the acks']] },
  { name: 'recalled-message-takes-no-reply', tests: [[STOPPING, 'refuses the acks']] },
  { name: 'stopped-run-opens-no-turn', tests: [[STOPPING, 'opens no turn']] },
  {
    name: 'authority-refuses-a-stopped-run',
    tests: [
      [STOPPING, 'joins no agent'],
      [STOPPING, 'spawns no agent'],
    ],
  },
  { name: 'stopped-run-opens-no-session', tests: [[STOPPING, 'opens no session']] },
  { name: 'stopped-run-sends-nothing', tests: [[STOPPING, 'sends nothing$']] },
  { name: 'new-session-knows-recent-stops', tests: [[STOPPING, 'has opened since']] },
  { name: 'stopped-run-replies-to-nothing', tests: [[STOPPING, 'replies to no other']] },
  { name: 'stopped-run-begins-no-call', tests: [[STOPPING, 'begins no call']] },
  {
    name: 'recall-erases-from-the-read-onward',
    without: 'stop.eraseFromMs !== undefined',
    tests: [['test/kernel/runs/forgetting.test.ts', 'from its read onward']],
  },
];

export const GUARDS = [
  ...routeGuards,
  ...authorityGuards,
  ...fileGuards,
  ...toolGuards,
  ...gatewayGuards,
  ...admissionGuards,
  ...waitingGuards,
  ...recordGuards,
  ...runGuards,
];
