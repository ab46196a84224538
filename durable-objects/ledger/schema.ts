import type { Migrations } from '../storage/database.ts';

export const LEDGER_SCHEMA: Migrations = [
  // Rows are billed, so nothing here has one for each event. A block's lines come last: reading the rest never loads them.
  `CREATE TABLE blocks (
     first_seq INTEGER PRIMARY KEY,
     last_seq INTEGER NOT NULL,
     sealed INTEGER NOT NULL,
     earliest_ms INTEGER NOT NULL,
     latest_ms INTEGER NOT NULL,
     written_ms INTEGER NOT NULL,
     hash TEXT NOT NULL,
     lines TEXT NOT NULL
   );

   CREATE VIRTUAL TABLE block_terms USING fts5(terms, content='', contentless_delete=1, detail=none, tokenize=ascii);

   CREATE TABLE periods (
     width_ms INTEGER NOT NULL,
     start_ms INTEGER NOT NULL,
     first_block INTEGER NOT NULL,
     last_block INTEGER NOT NULL,
     tally TEXT NOT NULL,
     PRIMARY KEY (width_ms, start_ms)
   ) WITHOUT ROWID;

   CREATE TABLE sources (name TEXT PRIMARY KEY, cursor INTEGER NOT NULL, heard_ms INTEGER NOT NULL) WITHOUT ROWID;`,

  `CREATE TABLE followers (id TEXT PRIMARY KEY, subscription TEXT NOT NULL, progress TEXT NOT NULL) WITHOUT ROWID;`,
  `ALTER TABLE blocks ADD COLUMN cursors TEXT NOT NULL DEFAULT '{}';`,
];
