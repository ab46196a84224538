import type { Migrations } from '../storage/database.ts';

export const INBOX_SCHEMA: Migrations = [
  // `ReadySessions` drops `sessions_flagged` while an inbox has few sessions.
  `CREATE TABLE tokens (hash TEXT PRIMARY KEY, key_id TEXT NOT NULL, expires_ms INTEGER, used_ms INTEGER NOT NULL) WITHOUT ROWID;
   CREATE TABLE revoked_keys (id TEXT PRIMARY KEY) WITHOUT ROWID;

   CREATE TABLE sessions (
     id TEXT PRIMARY KEY,
     sender TEXT NOT NULL,
     notice INTEGER NOT NULL DEFAULT 0,
     flagged_ms INTEGER,
     place INTEGER NOT NULL DEFAULT 0,
     failures INTEGER NOT NULL DEFAULT 0
   ) WITHOUT ROWID;
   CREATE INDEX sessions_flagged ON sessions (flagged_ms, place) WHERE flagged_ms IS NOT NULL;
   CREATE TABLE ended_sessions (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);

   CREATE TABLE holdings (socket TEXT NOT NULL, session_id TEXT NOT NULL, PRIMARY KEY (socket, session_id)) WITHOUT ROWID;
   CREATE INDEX holdings_by_session ON holdings (session_id);`,
  'CREATE TABLE tickets (hash TEXT PRIMARY KEY, proof TEXT NOT NULL, expires_ms INTEGER NOT NULL) WITHOUT ROWID',
];
