export default [
  {
    name: 'overtaken-ceiling-promises-no-early-end',
    without: 'false',
    tests: ['test/kernel/overtaken-ceiling.test.ts'],
  },
  {
    name: 'only-a-suspension-reads-as-one',
    without: '!lastRevision.isHalted',
    tests: [['test/client/runs.node.test.ts', 'around a suspension']],
  },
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
