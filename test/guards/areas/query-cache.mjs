const CACHE = 'test/durable-objects/storage/query-cache.test.ts';

export default [
  { name: 'write-drops-the-cached-rows-of-its-table', tests: [[CACHE, 'every kind of write']] },
  { name: 'rollback-drops-the-cached-rows', tests: [[CACHE, 'goes with its rollback']] },
];
