const COPIES = 'test/kernel/copies.test.ts';

export default [
  { name: 'take-back-drops-the-copies', tests: [[COPIES, 'the copy allows nothing']] },
  { name: 'overtaken-fill-is-discarded', tests: [[COPIES, 'arrives after it']] },
  {
    name: 'copy-runs-out',
    without: '{ askedMs: askedMs + 60_000, untilMs: Infinity }',
    tests: [[COPIES, 'runs out in ten seconds']],
  },
  { name: 'copy-ends-with-its-key', without: '!copy', tests: [[COPIES, 'when its time is up']] },
  { name: 'copy-only-allows', tests: [[COPIES, 'needs no push']] },
  { name: 'changed-upstream-is-not-called-from-a-copy', tests: [[COPIES, 'last put']] },
  { name: 'only-those-who-would-be-told-get-a-copy', tests: [[COPIES, 'not yet granted']] },
];
