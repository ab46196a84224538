import type { Migrations } from '../storage/database.ts';

export const SESSION_SCHEMA: Migrations = [
  // The payload comes last, so that reading the other columns never loads it.
  `CREATE TABLE deliveries (
     seq INTEGER PRIMARY KEY,
     message_id TEXT NOT NULL UNIQUE,
     state TEXT NOT NULL,
     ready INTEGER NOT NULL,
     wake_ms INTEGER NOT NULL,
     set_aside INTEGER NOT NULL DEFAULT 0,
     attempts INTEGER NOT NULL DEFAULT 0,
     strikes INTEGER NOT NULL DEFAULT 0,
     retries INTEGER NOT NULL DEFAULT 0,
     due_ms INTEGER,
     ack_ms INTEGER NOT NULL DEFAULT 0,
     holder TEXT,
     created_ms INTEGER NOT NULL,
     expires_ms INTEGER NOT NULL,
     first_dispatched_ms INTEGER,
     finished_ms INTEGER,
     reason TEXT,
     parked INTEGER NOT NULL,
     purpose TEXT NOT NULL,
     trace_id TEXT NOT NULL,
     context TEXT NOT NULL,
     payload_bytes INTEGER NOT NULL,
     reply_bytes INTEGER,
     payload TEXT NOT NULL
   );
   CREATE INDEX deliveries_ready ON deliveries (seq) WHERE ready;
   CREATE INDEX deliveries_unfinished ON deliveries (wake_ms) WHERE finished_ms IS NULL;
   CREATE INDEX deliveries_finished ON deliveries (wake_ms) WHERE finished_ms IS NOT NULL;

   CREATE TABLE replies (seq INTEGER PRIMARY KEY, payload TEXT NOT NULL);`,
  `CREATE INDEX deliveries_by_run ON deliveries (trace_id);
   ALTER TABLE replies ADD COLUMN trace_id TEXT;
   ALTER TABLE replies ADD COLUMN at_ms INTEGER;
   CREATE INDEX replies_by_run ON replies (trace_id, at_ms);
   CREATE TABLE stopped_runs (id TEXT PRIMARY KEY, at_ms INTEGER NOT NULL, stop TEXT NOT NULL) WITHOUT ROWID;
   CREATE INDEX stopped_runs_by_age ON stopped_runs (at_ms);`,

  `ALTER TABLE deliveries ADD COLUMN reply_read INTEGER;`,
  // Most messages need no entry in the index of the ready: see `READY` in deliveries.ts.
  `DROP INDEX deliveries_ready;
   CREATE INDEX deliveries_ready ON deliveries (seq) WHERE ready = 1;
   DROP INDEX deliveries_unfinished;
   CREATE INDEX deliveries_unfinished ON deliveries (ready, wake_ms) WHERE finished_ms IS NULL;`,
];
