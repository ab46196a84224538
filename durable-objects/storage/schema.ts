import type { Migrations } from './database.ts';

/** The tables that every object has. */
export const STORAGE_SCHEMA: Migrations = [
  `CREATE TABLE cells (json TEXT NOT NULL);
   INSERT INTO cells VALUES ('{}');

   CREATE TABLE outbox (
     key TEXT PRIMARY KEY,
     effect TEXT NOT NULL,
     due_ms INTEGER NOT NULL,
     failures INTEGER NOT NULL DEFAULT 0
   ) WITHOUT ROWID;
   CREATE INDEX outbox_by_due ON outbox (due_ms);

   CREATE TABLE journal (cursor INTEGER PRIMARY KEY, at_ms INTEGER NOT NULL, events TEXT NOT NULL);
   CREATE TABLE refusal_counts (event TEXT PRIMARY KEY, at_ms INTEGER NOT NULL, count INTEGER NOT NULL) WITHOUT ROWID;`,
];
