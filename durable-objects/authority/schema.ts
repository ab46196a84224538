import type { Migrations } from '../storage/database.ts';

export const AUTHORITY_SCHEMA: Migrations = [
  // A grant's ends_ms is the earliest revocation or expiry along its chain. It serves limits and lists, never a decision.
  `CREATE TABLE agents (
     id TEXT PRIMARY KEY,
     description TEXT,
     approval TEXT NOT NULL,
     suspended INTEGER NOT NULL DEFAULT 0,
     status TEXT NOT NULL DEFAULT 'active',
     spawned_by TEXT,
     made_under TEXT NOT NULL,
     ancestry TEXT NOT NULL,
     created_ms INTEGER NOT NULL,
     expires_ms INTEGER,
     turns_from INTEGER NOT NULL DEFAULT 0
   ) WITHOUT ROWID;
   CREATE INDEX agents_expiring ON agents (expires_ms) WHERE status != 'halted';
   CREATE INDEX agents_living ON agents (id) WHERE status != 'halted';
   CREATE INDEX agents_by_key ON agents (made_under) WHERE status != 'halted';

   CREATE TABLE keys (
     n INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     hash TEXT NOT NULL UNIQUE,
     agent TEXT,
     label TEXT,
     device TEXT,
     created_ms INTEGER NOT NULL,
     used_ms INTEGER,
     revoked_ms INTEGER
   );
   CREATE INDEX keys_by_agent ON keys (agent);

   CREATE TABLE grants (
     n INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     name TEXT,
     subject TEXT NOT NULL,
     issuer TEXT,
     parent_id TEXT,
     made_under TEXT NOT NULL,
     era INTEGER NOT NULL,
     uses_spent INTEGER NOT NULL DEFAULT 0,
     budget_spent INTEGER NOT NULL DEFAULT 0,
     created_ms INTEGER NOT NULL,
     expires_ms INTEGER NOT NULL,
     ends_ms INTEGER NOT NULL,
     revoked_ms INTEGER,
     reason TEXT,
     bytes INTEGER NOT NULL,
     terms TEXT NOT NULL,
     issued TEXT
   );
   CREATE INDEX grants_by_subject ON grants (subject, ends_ms);
   CREATE INDEX grants_by_issuer ON grants (issuer, ends_ms) WHERE issuer IS NOT NULL;
   CREATE INDEX grants_by_parent ON grants (parent_id, ends_ms) WHERE parent_id IS NOT NULL;
   CREATE INDEX grants_by_key ON grants (made_under, ends_ms);

   CREATE TABLE ceilings (era INTEGER PRIMARY KEY, capabilities TEXT NOT NULL);

   CREATE TABLE holds (id TEXT PRIMARY KEY, at_ms INTEGER NOT NULL, hold TEXT NOT NULL) WITHOUT ROWID;
   CREATE INDEX holds_by_age ON holds (at_ms);

   CREATE TABLE withdrawals (
     topic TEXT PRIMARY KEY,
     revision INTEGER NOT NULL,
     closes_turns INTEGER NOT NULL,
     at_ms INTEGER NOT NULL,
     effective_ms INTEGER NOT NULL
   ) WITHOUT ROWID;

   CREATE TABLE upstreams (name TEXT PRIMARY KEY, upstream TEXT NOT NULL) WITHOUT ROWID;`,

  `CREATE TABLE removed_upstreams (id TEXT PRIMARY KEY, until_ms INTEGER NOT NULL, upstream TEXT NOT NULL) WITHOUT ROWID;
   CREATE INDEX removed_upstreams_by_age ON removed_upstreams (until_ms);`,

  `CREATE TABLE stopped_calls (id TEXT PRIMARY KEY, topic TEXT NOT NULL, at_ms INTEGER NOT NULL) WITHOUT ROWID;
   CREATE INDEX stopped_calls_by_topic ON stopped_calls (topic);
   CREATE INDEX stopped_calls_by_age ON stopped_calls (at_ms);

   CREATE TABLE upstream_lists (upstream TEXT NOT NULL, digest TEXT NOT NULL, gzip BLOB NOT NULL, PRIMARY KEY (upstream, digest));

   CREATE TABLE pins (
     upstream TEXT NOT NULL,
     name TEXT NOT NULL, -- A tool's, or empty for the instructions.
     accepted TEXT, -- This and the next are digests.
     withheld TEXT,
     accepted_json TEXT,
     withheld_json TEXT,
     PRIMARY KEY (upstream, name)
   );`,
  `ALTER TABLE agents ADD COLUMN run_id TEXT; -- The run that spawned it.
   ALTER TABLE agents ADD COLUMN tag TEXT; -- What the ids of the runs that it begins start with.
   ALTER TABLE keys ADD COLUMN run_id TEXT;
   ALTER TABLE grants ADD COLUMN run_id TEXT;
   CREATE INDEX agents_by_run ON agents (run_id) WHERE run_id IS NOT NULL;
   CREATE INDEX agents_by_tag ON agents (tag);
   CREATE INDEX grants_by_run ON grants (run_id) WHERE run_id IS NOT NULL;
   CREATE TABLE joins (id TEXT PRIMARY KEY, at_ms INTEGER NOT NULL) WITHOUT ROWID; -- The id is run/agent.
   CREATE INDEX joins_by_age ON joins (at_ms);
   CREATE TABLE stopped_runs (id TEXT PRIMARY KEY, stop TEXT NOT NULL) WITHOUT ROWID;
   CREATE TABLE stopped_work (run_id TEXT NOT NULL, agent TEXT NOT NULL, work TEXT, PRIMARY KEY (run_id, agent)) WITHOUT ROWID;`,

  `ALTER TABLE keys ADD COLUMN role TEXT;
   ALTER TABLE keys ADD COLUMN expires_ms INTEGER;
   UPDATE keys SET role = 'owner' WHERE agent IS NULL;`,

  `CREATE TABLE webhooks (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, subscription TEXT NOT NULL);`,

  // An agent's first key was made with it, so that one maker is known of the keys that are there already.
  `ALTER TABLE keys ADD COLUMN made_under TEXT;
   ALTER TABLE keys ADD COLUMN predates_makers INTEGER NOT NULL DEFAULT 0;
   UPDATE keys SET predates_makers = 1;
   UPDATE keys SET made_under = (SELECT made_under FROM agents WHERE agents.id = keys.agent)
     WHERE n IN (SELECT min(n) FROM keys WHERE agent IS NOT NULL GROUP BY agent);
   CREATE INDEX keys_by_maker ON keys (made_under) WHERE made_under IS NOT NULL;`,

  `ALTER TABLE grants ADD COLUMN slots TEXT; -- What its quota's window holds.
   CREATE TABLE approvals (
     n INTEGER PRIMARY KEY,
     id TEXT NOT NULL UNIQUE,
     status TEXT NOT NULL DEFAULT 'pending',
     agent TEXT NOT NULL,
     resource TEXT NOT NULL,
     grant_id TEXT NOT NULL,
     run_id TEXT NOT NULL,
     upstream_id TEXT NOT NULL,
     call TEXT NOT NULL, -- A digest of the grant, upstream, tool and arguments.
     created_ms INTEGER NOT NULL,
     expires_ms INTEGER NOT NULL,
     void_ms INTEGER NOT NULL,
     decision TEXT,
     decided_by TEXT,
     reason TEXT,
     cause TEXT NOT NULL,
     arguments TEXT
   );
   CREATE INDEX approvals_by_call ON approvals (call);
   CREATE INDEX approvals_by_age ON approvals (created_ms);
   CREATE INDEX approvals_by_expiry ON approvals (expires_ms);
   CREATE INDEX approvals_pending ON approvals (agent) WHERE status = 'pending';
   CREATE INDEX approvals_open ON approvals (min(expires_ms, void_ms)) WHERE status IN ('pending', 'approved', 'denied');`,

  // The time of an earlier halt was not kept. It is taken to be when the agent lost the last of its keys and grants.
  `CREATE TABLE ended (id TEXT PRIMARY KEY, due_ms INTEGER NOT NULL, tries INTEGER NOT NULL DEFAULT 0, cleaned_ms INTEGER) WITHOUT ROWID;
   CREATE INDEX ended_by_due ON ended (due_ms);
   CREATE TABLE family_counts (founder TEXT NOT NULL, kind TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (founder, kind)) WITHOUT ROWID;
   CREATE TABLE retired_agents (tag TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (tag, id)) WITHOUT ROWID;
   CREATE INDEX grants_delegated ON grants (ends_ms) WHERE issuer IS NOT NULL;
   INSERT INTO ended (id, due_ms) SELECT id, 30 * 86400000 + max(
       created_ms,
       coalesce((SELECT max(revoked_ms) FROM keys WHERE agent = agents.id), 0),
       coalesce((SELECT max(ends_ms) FROM grants WHERE subject = agents.id), 0)
     ) FROM agents WHERE status = 'halted';
   INSERT INTO family_counts SELECT substr(id, 1, instr(id, '.') - 1), 'agents', count(*) FROM agents
     WHERE spawned_by IS NOT NULL GROUP BY 1;
   INSERT INTO family_counts SELECT substr(issuer, 1, instr(issuer || '.', '.') - 1), 'delegations', count(*) FROM grants
     WHERE issuer IS NOT NULL GROUP BY 1;`,

  `ALTER TABLE keys ADD COLUMN connection TEXT; -- JSON, for a key that a client got by signing in.
   ALTER TABLE keys ADD COLUMN refreshes INTEGER NOT NULL DEFAULT 0;`,
];
