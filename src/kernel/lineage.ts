import type { Lineage } from '../../durable-objects/files/protocol.ts';
import type { Objects } from '../../durable-objects/objects.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuse } from '../contract/refusals.ts';
import type { ActiveTurn, Call } from './call.ts';
import { live, orUnresolved, unresolved } from './failures.ts';

/** A turn and its ancestors: the captures that it answers for, and that whatever descends from it inherits. */
export function lineageOf(turn: Pick<ActiveTurn, 'id' | 'ancestry' | 'captured' | 'bare'>): Lineage {
  const { id, ancestry, captured, bare } = turn;
  if (bare) return { kept: ancestry, fresh: [] };
  return captured ? { kept: [...ancestry, id], fresh: [] } : { kept: ancestry, fresh: [id] };
}

/** The ancestry of whatever descends from this lineage. */
export function ancestryFrom({ kept, fresh }: Lineage): string[] {
  const ancestry = [...new Set([...kept, ...fresh])];
  if (ancestry.length > LIMITS.ancestryDepth)
    refuse('limit_reached', `An ancestry may be ${LIMITS.ancestryDepth} turns deep.`);
  return ancestry;
}

/** Refuses unless no forget covers what the lineage has read. Given a time, its captures are kept until then. */
export async function prove(objects: Objects, lineage: Lineage, keepUntilMs?: number): Promise<void> {
  if (lineage.kept.length + lineage.fresh.length === 0) return;
  const { files } = live(objects);
  const proved = await orUnresolved<unknown>('lineage_unresolved', files.prove(lineage, keepUntilMs));
  if (proved !== true) unresolved('lineage_unresolved');
}

/** An ancestor may have read since the turn opened, so only a root that has read nothing goes without a proof. */
export async function proveAgain(objects: Objects, turn: ActiveTurn): Promise<void> {
  // guard: readers-and-children-are-proved
  if (turn.captured || turn.ancestry.length > 0) await prove(objects, lineageOf(turn));
}

/** Comes before each effect. A bare key's proof was made as its request was admitted. */
export async function proveEffect({ objects, caller }: Call<'turn'>): Promise<void> {
  if (!caller.bare) await proveAgain(objects, caller);
}
