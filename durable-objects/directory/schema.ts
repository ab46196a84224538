import type { Migrations } from '../storage/database.ts';

export const DIRECTORY_SCHEMA: Migrations = [
  `CREATE TABLE parties (
     id TEXT PRIMARY KEY,
     status TEXT NOT NULL,
     approval TEXT NOT NULL,
     expires_ms INTEGER,
     revision INTEGER NOT NULL
   ) WITHOUT ROWID;
   CREATE TABLE revoked_keys (id TEXT PRIMARY KEY) WITHOUT ROWID;

   CREATE TABLE sessions (
     n INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     sender TEXT NOT NULL,
     recipient TEXT NOT NULL,
     opened_by TEXT NOT NULL,
     collaboration_id TEXT,
     status TEXT NOT NULL,
     approved INTEGER NOT NULL,
     ended_by TEXT,
     lease TEXT NOT NULL,
     tally TEXT NOT NULL,
     report_version INTEGER NOT NULL DEFAULT 0
   );
   CREATE INDEX sessions_by_sender ON sessions (sender, recipient);
   CREATE INDEX sessions_live ON sessions (sender, recipient, opened_by) WHERE status IN ('pending', 'active');
   CREATE INDEX sessions_by_recipient ON sessions (recipient);
   CREATE INDEX sessions_by_collaboration ON sessions (collaboration_id) WHERE collaboration_id IS NOT NULL;
   CREATE INDEX sessions_by_ender ON sessions (ended_by) WHERE ended_by IS NOT NULL;

   CREATE TABLE bars (
     n INTEGER PRIMARY KEY,
     sender TEXT NOT NULL,
     recipient TEXT NOT NULL,
     way TEXT NOT NULL,
     created_ms INTEGER NOT NULL,
     UNIQUE (sender, recipient)
   );

   CREATE TABLE collaborations (
     n INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     name TEXT NOT NULL,
     status TEXT NOT NULL,
     created_ms INTEGER NOT NULL,
     expires_ms INTEGER
   );
   CREATE INDEX collaborations_expiring ON collaborations (expires_ms) WHERE status = 'active';`,
  `CREATE TABLE stopped_runs (id TEXT NOT NULL, agent TEXT NOT NULL, at_ms INTEGER NOT NULL, PRIMARY KEY (id, agent)) WITHOUT ROWID;
   CREATE INDEX stopped_runs_by_agent ON stopped_runs (agent, at_ms);
   CREATE TABLE recalled_mail (run_id TEXT NOT NULL, session_id TEXT NOT NULL, found TEXT NOT NULL, PRIMARY KEY (run_id, session_id)) WITHOUT ROWID;`,

  `ALTER TABLE sessions ADD COLUMN made_under TEXT;
   CREATE INDEX sessions_by_key ON sessions (made_under) WHERE status IN ('pending', 'active');`,
];
