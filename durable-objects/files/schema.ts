import type { Migrations } from '../storage/database.ts';

export const FILES_SCHEMA: Migrations = [
  `CREATE TABLE files (
     id INTEGER PRIMARY KEY, -- Near the ids of the other files in its folder.
     path TEXT NOT NULL UNIQUE,
     write INTEGER NOT NULL, -- Rises with each write, and so says what came before a forget.
     size INTEGER NOT NULL,
     sha256 TEXT NOT NULL,
     updated_ms INTEGER NOT NULL,
     length INTEGER, -- In terms. This and the next are null for a binary file.
     repeats TEXT
   );
   CREATE TABLE contents (id INTEGER PRIMARY KEY, bytes BLOB NOT NULL);

   -- Terms arrive folded and set apart, so the tokenizer only splits them. Without secure-delete, a deleted
   -- file's terms would stay in the index until some later merge.
   CREATE VIRTUAL TABLE search USING fts5 (roots, terms, tokenize = 'ascii', columnsize = 0);
   INSERT INTO search (search, rank) VALUES ('secure-delete', 1);

   -- Forgets that have not yet been answered as complete.
   CREATE TABLE erasures (
     path TEXT PRIMARY KEY,
     last_write INTEGER NOT NULL,
     erased INTEGER NOT NULL,
     due_ms INTEGER NOT NULL -- Zero while there is more to erase. After that, when to drop this row.
   ) WITHOUT ROWID;
   CREATE VIEW visible_files AS SELECT * FROM files WHERE NOT EXISTS (
     SELECT 1 FROM erasures WHERE write <= last_write
       AND (files.path = erasures.path OR (files.path > erasures.path || '/' AND files.path < erasures.path || '0'))
   );

   CREATE TABLE turns (
     id TEXT PRIMARY KEY,
     keep_until_ms INTEGER NOT NULL,
     reader TEXT, -- Its agent, once it has a capture.
     erased INTEGER NOT NULL DEFAULT 0
   ) WITHOUT ROWID;
   CREATE INDEX turns_by_expiry ON turns (keep_until_ms);

   CREATE TABLE captures (path TEXT NOT NULL, turn_id TEXT NOT NULL, PRIMARY KEY (path, turn_id)) WITHOUT ROWID;
   CREATE INDEX captures_by_turn ON captures (turn_id);`,
  `ALTER TABLE captures ADD COLUMN until_ms INTEGER; -- Set for a shared key, whose lineage outlasts any one capture.
   CREATE INDEX captures_by_age ON captures (until_ms) WHERE until_ms IS NOT NULL;
   CREATE TABLE history (
     path TEXT NOT NULL,
     action TEXT NOT NULL,
     who TEXT NOT NULL, -- A turn, a shared key's lineage, or a bare key.
     agent TEXT NOT NULL,
     turn_id TEXT NOT NULL,
     trace_id TEXT,
     is_followed INTEGER NOT NULL, -- Whether all that it did next belongs to that run.
     is_recalled INTEGER NOT NULL DEFAULT 0,
     first_ms INTEGER NOT NULL,
     last_ms INTEGER NOT NULL,
     founder TEXT NOT NULL, -- The owner-made agent whose cap it counts against.
     n INTEGER NOT NULL, -- Its place among that founder's rows.
     PRIMARY KEY (path, action, who)
   );
   CREATE INDEX history_by_founder ON history (founder, n);
   CREATE INDEX history_by_age ON history (last_ms);
   CREATE INDEX history_written ON history (trace_id) WHERE action = 'write';
   INSERT INTO history SELECT path, 'read', id, reader, id, NULL, 0, 0, keep_until_ms, keep_until_ms, '', 0
     FROM captures JOIN turns ON id = turn_id;`,
  'ALTER TABLE erasures ADD COLUMN request_id TEXT;',
  `ALTER TABLE files ADD COLUMN words INTEGER; -- Its distinct terms. Null while it waits to be indexed again.
   CREATE INDEX files_outdated ON files (id) WHERE words IS NULL AND length IS NOT NULL;
   -- Removed files whose words stay in the index until the next sweep.
   CREATE TABLE residue (
     n INTEGER PRIMARY KEY,
     id INTEGER NOT NULL UNIQUE,
     path TEXT NOT NULL,
     write INTEGER NOT NULL,
     at_ms INTEGER NOT NULL
   );
   CREATE INDEX residue_by_path ON residue (path);
   -- So that a sweep of only two segments goes on to its end.
   INSERT INTO search (search, rank) VALUES ('usermerge', 2);`,
];
