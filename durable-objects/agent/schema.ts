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

   CREATE TABLE revoked_keys (hash TEXT PRIMARY KEY) WITHOUT ROWID;

   CREATE TABLE jobs (
     n INTEGER PRIMARY KEY AUTOINCREMENT,
     id TEXT NOT NULL UNIQUE,
     stage TEXT NOT NULL,
     status TEXT NOT NULL,
     grant_id TEXT NOT NULL,
     due_ms INTEGER NOT NULL,
     check_ms INTEGER,
     checks INTEGER NOT NULL DEFAULT 0,
     job TEXT NOT NULL
   );
   CREATE INDEX jobs_by_stage ON jobs (stage);
   CREATE INDEX jobs_by_due ON jobs (due_ms);
   CREATE INDEX jobs_to_check ON jobs (check_ms) WHERE check_ms IS NOT NULL;

   CREATE TABLE receipts (
     job INTEGER NOT NULL,
     seq INTEGER NOT NULL,
     id TEXT NOT NULL UNIQUE,
     claims TEXT NOT NULL,
     PRIMARY KEY (job, seq)
   ) WITHOUT ROWID;

   CREATE TABLE outcomes (job INTEGER NOT NULL, start INTEGER NOT NULL, bytes BLOB NOT NULL, PRIMARY KEY (job, start));

   CREATE TABLE seen (
     n INTEGER PRIMARY KEY,
     digest TEXT UNIQUE,
     size INTEGER NOT NULL,
     at_ms INTEGER NOT NULL,
     until_ms INTEGER NOT NULL,
     text BLOB NOT NULL
   );
   CREATE INDEX seen_by_expiry ON seen (until_ms);`,

  `CREATE TABLE calls (id TEXT PRIMARY KEY, until_ms INTEGER NOT NULL, call TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE questions (id TEXT PRIMARY KEY, question TEXT NOT NULL) WITHOUT ROWID;

   CREATE TABLE upstream_sessions (
     id TEXT PRIMARY KEY, -- The upstream's id and the caller.
     used_ms INTEGER NOT NULL,
     check_ms INTEGER,
     session TEXT NOT NULL
   ) WITHOUT ROWID;
   CREATE INDEX upstream_sessions_by_use ON upstream_sessions (used_ms);
   CREATE INDEX upstream_sessions_to_check ON upstream_sessions (check_ms) WHERE check_ms IS NOT NULL;`,
  `CREATE TABLE stopped_runs (id TEXT PRIMARY KEY, at_ms INTEGER NOT NULL, stop TEXT NOT NULL) WITHOUT ROWID;
   CREATE INDEX stopped_runs_by_age ON stopped_runs (at_ms);
   CREATE INDEX jobs_by_run ON jobs (job ->> 'traceId');`,
];
