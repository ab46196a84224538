const SWEEP = 'test/durable-objects/files/sweep.test.ts';
const WORK = 'test/durable-objects/files/work.test.ts';

export default [
  { name: 'forget-waits-for-the-sweep', tests: [[SWEEP, 'is not complete until']] },
  { name: 'sweep-merges-into-the-last-level', tests: [[SWEEP, 'however often']] },
  {
    name: 'search-hands-over-only-what-is-still-there',
    without: 'found.value',
    tests: [[WORK, 'forgotten while it runs']],
  },
  { name: 'file-work-is-weighed', tests: [[WORK, 'weighs']] },
];
