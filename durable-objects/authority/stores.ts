import type { Workspace } from '../../src/contract/workspaces.ts';
import type { Cell } from '../storage/cell.ts';
import type { Ended } from '../storage/ended.ts';
import type { FamilyCounts } from '../storage/family-counts.ts';
import type { Open } from '../storage/stored-object.ts';
import type { Agents } from './agents.ts';
import type { Announcements } from './announcements.ts';
import type { Approvals } from './approvals.ts';
import type { Ceilings } from './ceilings.ts';
import type { Grants } from './grants.ts';
import type { Holds } from './holds.ts';
import type { Keys } from './keys.ts';
import type { Pins } from './pins.ts';
import type { Runs } from './runs.ts';
import type { Upstreams } from './upstreams.ts';
import type { Webhooks } from './webhooks.ts';

export interface AuthorityStores {
  workspace: string;
  record: Cell<Workspace>;
  runs: Runs;
  agents: Agents;
  keys: Keys;
  grants: Grants;
  ceilings: Ceilings;
  holds: Holds;
  approvals: Approvals;
  upstreams: Upstreams;
  pins: Pins;
  webhooks: Webhooks;
  announce: Announcements;
  ended: Ended;
  counts: FamilyCounts;
  /** Set once the workspace is being deleted. */
  deletion: Cell<true>;
}

export type Stores = Open<AuthorityStores>;
