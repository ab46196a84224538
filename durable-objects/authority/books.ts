import type { AuditContext } from '../../src/contract/events.ts';
import type { Actor } from '../directory/parties.ts';
import type { Journal } from '../storage/journal.ts';
import type { Agents } from './agents.ts';
import type { Announcements } from './announcements.ts';
import type { Ceilings } from './ceilings.ts';
import type { Grants } from './grants.ts';
import type { Holds } from './holds.ts';
import type { Keys } from './keys.ts';
import type { Upstreams } from './upstreams.ts';

/** The authority's stores within one transaction. */
export interface Books {
  agents: Agents;
  keys: Keys;
  grants: Grants;
  ceilings: Ceilings;
  holds: Holds;
  upstreams: Upstreams;
  announce: Announcements;
  journal: Journal;
  nowMs: number;
}

/** Who asks for a change, and how it is to be recorded. */
export interface By {
  actor: Actor;
  audit: AuditContext;
}
