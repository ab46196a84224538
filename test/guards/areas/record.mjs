const RECORD = 'test/durable-objects/ledger/record.test.ts';
const SAVED_ROWS = 'test/durable-objects/saved-rows.test.ts';

export default [
  {
    name: 'repeated-shipment-is-taken-once',
    without: 'entries',
    tests: [[RECORD, 'restored to an earlier time']],
  },
  { name: 'cursors-outlast-a-sealed-block', tests: [[SAVED_ROWS, 'block is sealed']] },
  { name: 'cursors-outlast-a-dropped-block', tests: [[SAVED_ROWS, 'block is dropped']] },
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
