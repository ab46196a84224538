import type { Work } from '../../src/contract/runs.ts';
import type { Outbox } from '../storage/outbox.ts';
import type { StoppedRuns } from '../storage/stopped-runs.ts';
import type { Open } from '../storage/stored-object.ts';
import type { Copies } from './copies.ts';
import type { Effect } from './effects.ts';
import type { LastRevision } from './last-revision.ts';
import type { Pauses } from './pauses.ts';
import type { Snapshots } from './snapshots.ts';
import type { Calls } from './tools/calls.ts';
import type { Jobs } from './tools/jobs.ts';
import type { Seen } from './tools/seen.ts';
import type { UpstreamSessions } from './tools/upstream-sessions.ts';
import type { Watchers } from './tools/watchers.ts';
import type { Turns } from './turns.ts';

export interface AgentStores {
  agent: string;
  lastRevision: LastRevision;
  copies: Copies;
  stoppedRuns: StoppedRuns<Work>;
  turns: Turns;
  snapshots: Snapshots;
  pauses: Pauses;
  jobs: Jobs;
  calls: Calls;
  watchers: Watchers;
  sessions: UpstreamSessions;
  seen: Seen;
  outbox: Outbox<Effect>;
}

export type Stores = Open<AgentStores>;
