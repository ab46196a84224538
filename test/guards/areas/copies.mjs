const COPIES = 'test/kernel/copies.test.ts';
const ASSUMPTION = 'test/kernel/assumption.test.ts';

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
  {
    name: 'assumed-admission-is-checked',
    without: '!actual.ok',
    tests: [[ASSUMPTION, 'read a forgotten file']],
  },
  { name: 'assumed-call-reaches-no-object', tests: [[ASSUMPTION, 'learns nothing of the tool']] },
  { name: 'assumed-call-asks-no-upstream', tests: [[ASSUMPTION, 'learns nothing of the tool']] },
  { name: 'assumed-call-skips-no-look-at-a-pin', tests: [[ASSUMPTION, 'still looked at']] },
  { name: 'assumed-call-still-answers-401', tests: [[ASSUMPTION, 'gets a 401']] },
  { name: 'assumed-call-never-starts-twice', tests: [[ASSUMPTION, 'every answer was lost']] },
  {
    name: 'wrong-assumption-is-admitted-once',
    without: 'undefined',
    tests: [[ASSUMPTION, 'costs no object call']],
  },
  {
    name: 'repeated-begin-is-not-admitted-again',
    without: 'true',
    tests: [[ASSUMPTION, 'first answer was lost']],
  },
];
