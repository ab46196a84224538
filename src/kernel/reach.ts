import type { Objects } from '../../durable-objects/objects.ts';
import { intersect, merge } from '../authority/capabilities.ts';
import { usable } from '../authority/snapshot.ts';
import type { Capability } from '../contract/capabilities.ts';
import type { ActiveTurn } from './call.ts';
import { live, orUnresolved, unresolved } from './failures.ts';

type Turn = Pick<ActiveTurn, 'snapshot' | 'purpose'>;

/** What a turn may do now: its snapshot, less whatever the chains and allowances of its other grants have lost. */
export const reachOf = async (objects: Objects, turn: Turn): Promise<Capability[]> =>
  merge((await reachByGrant(objects, turn)).flatMap(({ capabilities }) => capabilities));

export async function reachByGrant(
  objects: Objects,
  { snapshot, purpose }: Turn,
): Promise<{ id: string; capabilities: Capability[] }[]> {
  const grants = usable(snapshot, { purpose, nowMs: Date.now() });
  const others = grants.filter((grant) => !grant.plain);
  const ids = others.map(({ id }) => id);
  const now =
    ids.length > 0
      ? await orUnresolved('authority_unresolved', live(objects).authority.reachOf(ids, purpose))
      : [];
  if (!Array.isArray(now) || !now.every(Array.isArray)) return unresolved('authority_unresolved');
  return [
    ...grants.filter((grant) => grant.plain),
    ...others.map(({ id, capabilities }, index) => ({
      id,
      capabilities: intersect(capabilities, now[index] ?? []),
    })),
  ];
}
