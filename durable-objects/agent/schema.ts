import type { Migrations } from '../storage/database.ts';

export const AGENT_SCHEMA: Migrations = [
  `CREATE TABLE turns (
     id TEXT PRIMARY KEY,
     hash TEXT NOT NULL UNIQUE,
     key_id TEXT NOT NULL,
     purpose TEXT NOT NULL,
     trace_id TEXT NOT NULL,
     parent_id TEXT,
     snapshot TEXT NOT NULL,
     revision INTEGER NOT NULL,
     ancestry TEXT NOT NULL,
     inherits INTEGER NOT NULL,
     captured INTEGER NOT NULL DEFAULT 0,
     status TEXT NOT NULL DEFAULT 'open',
     created_ms INTEGER NOT NULL,
     expires_ms INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE INDEX turns_by_expiry ON turns (expires_ms);
   CREATE INDEX turns_open ON turns (expires_ms) WHERE status = 'open';

   CREATE TABLE snapshots (digest TEXT NOT NULL, part INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (digest, part));

   CREATE TABLE pauses (
     id TEXT PRIMARY KEY,
     purpose TEXT NOT NULL,
     trace_id TEXT NOT NULL,
     ancestry TEXT NOT NULL,
     expires_ms INTEGER NOT NULL,
     spent INTEGER NOT NULL DEFAULT 0
   ) WITHOUT ROWID;
   CREATE INDEX pauses_by_expiry ON pauses (expires_ms);

   CREATE TABLE revoked_keys (hash TEXT PRIMARY KEY) WITHOUT ROWID;`,
];
