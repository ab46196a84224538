const MINIMUMS = 'test/durable-objects/storage/minimums.test.ts';

export default [
  { name: 'write-drops-the-minimums-of-its-table', tests: [[MINIMUMS, 'every kind of write']] },
];
