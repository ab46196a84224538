import type { Objects } from '../../durable-objects/objects.ts';
import { intersect, merge } from '../authority/capabilities.ts';
import { usable } from '../authority/snapshot.ts';
import type { Capability } from '../contract/capabilities.ts';
import type { ActiveTurn } from './call.ts';
import { live, orUnresolved, unresolved } from './failures.ts';

/** What a turn may do now: its snapshot, less whatever the chains and allowances of its other grants have lost. */
export async function reachOf(
  objects: Objects,
  { snapshot, purpose }: Pick<ActiveTurn, 'snapshot' | 'purpose'>,
): Promise<Capability[]> {
  const grants = usable(snapshot, { purpose, nowMs: Date.now() });
  const others = grants.filter((grant) => !grant.plain);
  const ids = others.map(({ id }) => id);
  const now =
    ids.length > 0
      ? await orUnresolved('authority_unresolved', live(objects).authority.reachOf(ids, purpose))
      : [];
  if (!Array.isArray(now) || !now.every(Array.isArray)) return unresolved('authority_unresolved');
  return merge([
    ...grants.flatMap((grant) => (grant.plain ? grant.capabilities : [])),
    ...others.flatMap((grant, index) => intersect(grant.capabilities, now[index] ?? [])),
  ]);
}
