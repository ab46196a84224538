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

  `CREATE TABLE ended (id TEXT PRIMARY KEY, due_ms INTEGER NOT NULL, tries INTEGER NOT NULL DEFAULT 0, cleaned_ms INTEGER) WITHOUT ROWID;
   CREATE INDEX ended_by_due ON ended (due_ms);
   CREATE TABLE family_counts (founder TEXT NOT NULL, kind TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (founder, kind)) WITHOUT ROWID;
   INSERT INTO ended (id, due_ms) SELECT id, (lease ->> '$.ending.atMs') + 30 * 86400000 FROM sessions
     WHERE json_valid(lease) AND lease ->> '$.ending.atMs' IS NOT NULL;
   INSERT INTO family_counts SELECT substr(sender, 1, instr(sender || '.', '.') - 1), 'sessions', count(*) FROM sessions
     WHERE opened_by = 'agent' GROUP BY 1;`,

  'ALTER TABLE sessions ADD COLUMN busy_until_ms INTEGER',
];
