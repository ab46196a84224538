import type { Migrations } from '../storage/database.ts';

export const REGISTRY_SCHEMA: Migrations = [
  'CREATE TABLE workspaces (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, name TEXT NOT NULL, created_ms INTEGER NOT NULL)',

  // An idle workspace has no alarm, so each is woken once, to find what ended before there was any cleaning.
  `CREATE TABLE ended (id TEXT PRIMARY KEY, due_ms INTEGER NOT NULL, tries INTEGER NOT NULL DEFAULT 0, cleaned_ms INTEGER) WITHOUT ROWID;
   CREATE INDEX ended_by_due ON ended (due_ms);
   INSERT INTO outbox (key, effect, due_ms) SELECT id, json_object('wake', id), 0 FROM workspaces;`,
];
