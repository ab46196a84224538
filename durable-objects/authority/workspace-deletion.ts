// The authority's steps in deleting its workspace. The registry takes them in order, and each is safe to repeat.
import type { AuditContext } from '../../src/contract/audit-context.ts';
import { BATCH } from '../storage/batches.ts';
import { haltFamily } from './agent-changes.ts';
import type { Stores } from './stores.ts';
import { removeUpstream } from './upstream-changes.ts';

/** From this commit no key of the workspace is good, so nothing is added behind the halts. */
export function beginDeletion(stores: Stores, audit: AuditContext): void {
  if (!stores.deletion.get()) stores.journal.record(audit, { outcome: 'ended' });
  stores.deletion.set(true);
  haltBatch(stores);
}

/** What an agent spawned comes before it here, so each halt is of one agent, and a batch is bounded. */
export function haltBatch(stores: Stores): void {
  for (const id of stores.agents.lastLiving(BATCH.rows)) haltFamily(stores, id, 'halted');
}

export function removeUpstreams(stores: Stores): void {
  for (const { name } of stores.upstreams.all()) removeUpstream(stores, name, true);
}
