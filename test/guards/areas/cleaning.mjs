const ENDED = 'test/kernel/cleaning/ended.test.ts';
const WORKSPACE = 'test/kernel/cleaning/workspace.test.ts';
const RATE = 'test/kernel/cleaning/family-rate.test.ts';

export default [
  { name: 'deletion-waits-for-answers', tests: ['test/kernel/cleaning/overlapping.test.ts'] },
  {
    name: 'deletion-waits-for-what-is-owed',
    tests: [
      [ENDED, 'until the log has its events'],
      [WORKSPACE, 'cancels open tasks'],
    ],
  },
  { name: 'deleted-object-is-not-made-again', tests: [[WORKSPACE, 'admitted before a deletion']] },
  { name: 'dead-credential-delays-no-deletion', tests: [[ENDED, 'dead key keeps calling']] },
  {
    name: 'dead-credential-makes-no-storage',
    without: "error.kind !== 'credential'",
    tests: [[ENDED, 'not made again by its credentials']],
  },
  { name: 'cleaned-agent-is-told-nothing', tests: [[ENDED, 'not made again by its credentials']] },
  { name: 'cleaned-session-is-told-nothing', tests: [[ENDED, 'not made again by a late revoke']] },
  { name: 'cleaned-session-refuses-as-before', tests: [[ENDED, 'answers as it did before']] },
  { name: 'session-hears-its-ending-first', tests: [[ENDED, 'until it has heard of its ending']] },
  { name: 'agent-outlasts-its-sessions', tests: [[ENDED, 'until it has heard of its ending']] },
  { name: 'collaboration-keeps-its-pairs', tests: [[ENDED, 'while its collaboration lasts']] },
  { name: 'dropped-agents-id-stays-taken', tests: [[ENDED, 'its id stays taken']] },
  {
    name: 'snapshot-holds-nothing-about-to-be-dropped',
    without: 'found',
    tests: [[ENDED, 'outlives the dropping']],
  },
  { name: 'family-makes-only-so-much', tests: [[ENDED, 'its limit on agents']] },
  { name: 'full-agent-opens-no-turn', tests: [[ENDED, 'an object that is full']] },
  { name: 'full-files-record-no-read', tests: [[ENDED, 'an object that is full']] },
  { name: 'family-shares-one-rate', tests: [[RATE, 'spawned agents share one rate']] },
  { name: 'family-in-debt-spawns-nothing', tests: [[RATE, 'spawned agents share one rate']] },
  { name: 'deletion-needs-the-name', tests: [[WORKSPACE, 'takes the admin key and the name']] },
  { name: 'deleted-workspace-has-no-good-key', rows: ['workspace-deleted'] },
];
