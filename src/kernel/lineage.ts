import type { Lineage, Proof } from '../../durable-objects/files/lineage.ts';
import { DEADLINES_MS, type Objects } from '../../durable-objects/objects.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuse } from '../contract/refusals.ts';
import type { ActiveTurn, Call } from './call.ts';
import { orUnresolved, unresolved } from './unresolved.ts';

/** A turn and its ancestors: the captures that it answers for, and that whatever descends from it inherits. */
export function lineageOf({
  id,
  ancestry,
  captured,
  bare,
}: Pick<ActiveTurn, 'id' | 'ancestry' | 'captured' | 'bare'>): Lineage {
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
export async function prove(objects: Objects, lineage: Lineage, keepUntilMs?: number): Promise<Proof> {
  if (lineage.kept.length + lineage.fresh.length === 0) return { hasCaptures: false };
  const files = objects.within(DEADLINES_MS.liveCheck).files;
  const proof = await orUnresolved<Proof | undefined>(
    'lineage_unresolved',
    files.prove(lineage, keepUntilMs),
  );
  return typeof proof?.hasCaptures === 'boolean' ? proof : unresolved('lineage_unresolved');
}

/** Comes before each effect. A turn that holds and inherits no capture has nothing to prove, and waits for nothing. */
export async function proveAgain({ objects, caller }: Call<'turn'>): Promise<void> {
  if (caller.captured || caller.inherits) await prove(objects, lineageOf(caller));
}
