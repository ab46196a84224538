// Each guard is a piece of source that a promise rests on. `edits` take it out: each is a file, text that occurs in it
// exactly once, and what takes its place. Without the guard, all of its conformance `rows` and all of its `tests` must fail.
// A test is a file, or a file and a pattern for the names of the tests in it to run.

const SESSION = 'durable-objects/session';

const routeGuards = [
  {
    name: 'lease-check-on-write',
    edits: [[`${SESSION}/accept.ts`, 'tx.requireLive();\n    requireRoom(', 'requireRoom(']],
    rows: ['route-lease-revoked', 'moved-route', 'ended-collaboration'],
  },
  {
    name: 'ending-reaches-a-pending-session',
    edits: [
      [
        'src/transport/lease.ts',
        'return { ...charter, route: lease.route };',
        'return { ...charter, route: lease.route, ending: lease.route && charter.ending };',
      ],
    ],
    rows: ['parked-then-revoked'],
  },
  {
    name: 'lease-check-on-dispatch',
    // Four things each stop it: the check, the count of free slots, and bringing the rows or one row up to date.
    edits: [
      [`${SESSION}/dispatch.ts`, ' || tx.lease.ending) return [];', ') return [];'],
      ['src/transport/lease.ts', "statusOf(lease) === 'active' && ", ''],
      [
        `${SESSION}/transaction.ts`,
        'const { ending, held } = this.lease;',
        'const { held } = this.lease, ending = null;',
      ],
    ],
    tests: [['test/session/lease.test.ts', 'whose pull was already on its way']],
  },
  {
    name: 'revoke-bars-the-pair',
    edits: [
      ['durable-objects/directory/ending.ts', 'books.bars.add({ from, to }, ending.way, books.nowMs);', ';'],
    ],
    rows: ['barred-pair'],
  },
  {
    name: 'lease-check-on-ack',
    edits: [[`${SESSION}/acknowledge.ts`, 'if (lease.ending)\n', 'if (false)\n']],
    rows: ['dispatched-then-revoked'],
  },
  {
    name: 'move-ends-sessions',
    edits: [['src/transport/lease.ts', "ended(lease, { way: 'moved', atMs: nowMs })", '{ ...lease, route }']],
    rows: ['moved-route'],
  },
  {
    name: 'ended-collaboration-bars-its-pairs',
    edits: [['durable-objects/directory/ending.ts', 'part(books, members, ending, collaborationId);', '']],
    rows: ['ended-collaboration'],
  },
  {
    name: 'repeated-id-is-the-same-message',
    edits: [
      [
        `${SESSION}/accept.ts`,
        'return row ? repeat(tx, send, row) : write(tx, send, message);',
        'return write(tx, send, row ? { ...message, id: crypto.randomUUID() } : message);',
      ],
    ],
    rows: ['replayed-message'],
  },
  {
    name: 'suspension-holds-mail',
    edits: [['src/transport/lease.ts', " === 'active' && !lease.held", " === 'active'"]],
    rows: ['suspend'],
  },
  {
    name: 'halt-ends-sessions',
    edits: [['durable-objects/directory/ending.ts', "if (party.status === 'halted') {", 'if (false) {']],
    rows: ['halt'],
  },
];

const authorityGuards = [
  {
    name: 'deny-by-default',
    edits: [
      [
        'src/kernel/authorize.ts',
        'return refuse(verdict.error);',
        "return { grantId: '', release: NOTHING_HELD };",
      ],
    ],
    rows: ['smuggled-grant', 'read-is-not-write', 'hidden-tool'],
  },
  {
    name: 'actions-must-match',
    edits: [['src/authority/capabilities.ts', "actions.includes(action) || actions.includes('*');", 'true;']],
    rows: ['read-is-not-write'],
  },
  {
    name: 'revoked-grant-allows-nothing',
    edits: [['src/authority/grant.ts', "if (grant.revoked) return 'revoked';", '']],
    rows: ['grant-revoked-mid-turn', 'plain-grant-revoked'],
  },
  {
    name: 'bounded-grant-is-confirmed-live',
    edits: [['src/authority/grant.ts', 'constraints.maxUses === undefined &&', '']],
    rows: ['grant-revoked-mid-turn', 'bounded-grant'],
  },
  {
    name: 'close-turns',
    edits: [['durable-objects/agent/agent.ts', 'if (closeTurns && held.length > 0)', 'if (false)']],
    rows: ['plain-grant-revoked'],
  },
  {
    name: 'expiry-is-judged-on-use',
    edits: [['src/authority/terms.ts', "if (hasExpired(constraints, nowMs)) return 'expired';", '']],
    rows: ['grant-expired-mid-turn'],
  },
  {
    name: 'use-limit',
    edits: [['src/authority/chain.ts', 'return exhaustion(chain, spend);', 'return undefined;']],
    rows: ['bounded-grant'],
  },
  {
    name: 'refusal-releases-the-hold',
    edits: [
      [
        'src/kernel/authorize.ts',
        'if (!UNKNOWN_OUTCOMES.includes(asFailure(thrown).error.code)) await permit.release();',
        '',
      ],
    ],
    rows: ['refusal-spends-nothing'],
  },
  {
    name: 'child-fits-its-parent',
    edits: [
      ['src/authority/delegation.ts', 'const excess = excessOf(child, parent);', 'const excess = undefined;'],
    ],
    rows: ['over-broad-delegation'],
  },
  {
    name: 'ancestors-are-not-revoked',
    edits: [['src/authority/chain.ts', 'if (link.revoked)\n', 'if (false)\n']],
    rows: ['ancestor-revoked', 'ancestor-regranted'],
  },
  {
    name: 'request-fits-every-link',
    edits: [['src/authority/chain.ts', '!allows(link.terms, ask) || spareDepth', 'spareDepth']],
    rows: ['ancestor-narrowed'],
  },
  {
    name: 'sender-comes-from-the-turn',
    edits: [
      [
        'src/kernel/send.ts',
        "of ['sender', 'purpose', 'traceId'] as const",
        "of ['purpose', 'traceId'] as const",
      ],
    ],
    rows: ['spoofed-sender'],
  },
  {
    name: 'session-belongs-to-its-sender',
    edits: [
      ['src/kernel/addresses.ts', 'if (pair[part] !== call.caller.agent) noSuchSession();', ''],
      [`${SESSION}/accept.ts`, 'if (sender !== tx.lease.from)', 'if (false)'],
    ],
    rows: ['spoofed-sender'],
  },
  {
    name: 'objects-are-named-by-workspace',
    edits: [
      [
        'durable-objects/objects.ts',
        'this.#env.SESSION, this.nameOf(id)',
        'this.#env.SESSION, (globalThis[id] ??= this.nameOf(id))',
      ],
    ],
    rows: ['another-workspace'],
  },
  {
    name: 'halt-covers-what-was-spawned',
    edits: [
      [
        'durable-objects/authority/roster.ts',
        'const family = agents.family(id);',
        'const family = [agents.require(id)];',
      ],
    ],
    rows: ['halt'],
  },
];

const WHOLE_TREE = "{ path: '', scope: 'descendants' }";

const fileGuards = [
  {
    name: 'search-stays-in-its-roots',
    edits: [['durable-objects/files/search.ts', 'matcher(roots)', `matcher([${WHOLE_TREE}])`]],
    rows: ['permission-shaped-search'],
  },
  {
    name: 'scores-come-from-the-roots',
    edits: [['durable-objects/files/search.ts', 'spans(...roots)', `spans(${WHOLE_TREE})`]],
    rows: ['permission-shaped-search'],
  },
  {
    name: 'lineage-is-proved-before-each-effect',
    edits: [['src/kernel/authorize.ts', 'if (!use.skipProof) await proveAgain(call);', '']],
    rows: ['erased-lineage'],
  },
  {
    name: 'running-child-proves-its-lineage',
    edits: [['src/kernel/lineage.ts', 'caller.captured || caller.ancestry.length > 0', 'caller.captured']],
    tests: [['test/files/lineage.test.ts', 'already running when its ancestor first read']],
  },
  {
    name: 'child-inherits-its-parents-reads',
    edits: [
      ['src/kernel/open-turn.ts', '{ ...theirs, kept: [...kept, ...theirs.kept] }', '{ kept, fresh: [] }'],
    ],
    rows: ['erased-lineage'],
  },
  {
    name: 'parent-must-be-open',
    edits: [
      [
        'src/kernel/open-turn.ts',
        "if (!parent) return refuse('lineage_unprovable', 'The parent is not an open turn of this workspace.');",
        'if (!parent) return { lineage: { kept, fresh: [] } };',
      ],
    ],
    rows: ['unprovable-lineage'],
  },
];

const toolGuards = [
  {
    name: 'only-callable-tools-are-listed',
    edits: [
      [
        'src/kernel/tools/list-tools.ts',
        "covers(reach, { resource: toolResource(upstream.name, name), action: 'call' })",
        'true',
      ],
    ],
    rows: ['hidden-tool'],
  },
  {
    name: 'follow-up-rechecks-its-grant',
    edits: [
      [
        'src/kernel/tools/follow-up.ts',
        'await confirmLive(call, [job.grantId], { need, uses: 0, cost, content })',
        '{ grantId: job.grantId, release: async () => {} }',
      ],
      [
        'durable-objects/agent/tools/endings.ts',
        "answer.refusal && answer.refusal.code !== 'agent_suspended'",
        'false',
      ],
    ],
    rows: ['task-after-revocation'],
  },
  {
    name: 'only-own-tasks-are-relayed',
    edits: [
      [
        'src/kernel/tools/follow-up.ts',
        "agentOfId('task', taskId) === call.caller.agent",
        "(call.caller.agent = agentOfId('task', taskId))",
      ],
      ['src/kernel/tools/follow-up.ts', 'if (!holds(call.caller, job.grantId))', 'if (false)'],
    ],
    rows: ['another-agents-task'],
  },
  {
    name: 'flow-ceiling',
    edits: [
      ['src/kernel/authorize.ts', 'if (flowHolders.length > 0 && content !== undefined)', 'if (false)'],
    ],
    rows: ['flow-ceiling'],
  },
];

const CREDENTIALS = 'test/kernel/credentials.test.ts';

const admissionGuards = [
  {
    name: 'snapshot-fence',
    edits: [['durable-objects/agent/agent.ts', 'if (this.#heard.isStale(turn.revision)) return null;', '']],
    tests: [['test/kernel/grants.test.ts', 'a revocation overtakes it']],
  },
  {
    name: 'authority-rechecks-who-creates',
    edits: [['durable-objects/authority/access.ts', 'requireGood(books, books.keys.require(keyId));', '']],
    tests: [[CREDENTIALS, 'creates nothing lasting no (agent|grant)']],
  },
  {
    name: 'directory-rechecks-who-opens',
    edits: [
      [
        'durable-objects/directory/parties.ts',
        "if (this.#db.has('SELECT 1 FROM revoked_keys WHERE id = ?', keyId))",
        'if (false)',
      ],
    ],
    tests: [[CREDENTIALS, 'creates nothing lasting no session']],
  },
];

const RECORD = 'test/ledger/record.test.ts';

const recordGuards = [
  {
    name: 'repeated-shipment-is-taken-once',
    edits: [
      ['durable-objects/ledger/intake.ts', 'entries.filter(({ cursor }) => cursor > taken)', 'entries'],
    ],
    tests: [[RECORD, 'restored to an earlier time']],
  },
  {
    name: 'a-remembered-turn-is-read-again',
    edits: [['durable-objects/storage/database.ts', 'this.#remembered.clear();', '']],
    tests: [['test/storage/storage.test.ts', 'a remembered row']],
  },
  {
    name: 'cursors-survive-a-restore',
    edits: [
      [
        'durable-objects/storage/unshipped.ts',
        'Math.max(last.cursor + 1, Date.now() * CURSORS_PER_MS)',
        'last.cursor + 1',
      ],
    ],
    tests: [[RECORD, 'restored to an earlier time']],
  },
  {
    name: 'a-shipped-entry-never-grows',
    edits: [
      [
        'durable-objects/storage/unshipped.ts',
        'tail.cursor !== this.#growingCursor',
        'tail.events.length === 0',
      ],
    ],
    tests: [['test/storage/storage.test.ts', 'once and in order']],
  },
  {
    name: 'checkpoint-signs-the-chain',
    edits: [['src/client/verify-audit.ts', 'demand(hash === this.#hash,', 'demand(true,']],
    tests: [['test/ledger/export.test.ts', 'is rehashed']],
  },
];

export const GUARDS = [
  ...routeGuards,
  ...authorityGuards,
  ...fileGuards,
  ...toolGuards,
  ...admissionGuards,
  ...recordGuards,
];
