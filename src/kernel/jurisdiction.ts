// Under another jurisdiction every name leads to an empty object, so a changed setting would look like lost data.
import type { Env } from '../../durable-objects/env.ts';
import { registryOf } from '../../durable-objects/objects.ts';
import { asFailure, type Refusal, refuse } from '../contract/refusals.ts';

/** It never changes once it is set, so an isolate asks once. */
const firstByRegistry = new WeakMap<object, string>();

/** Refuses unless the setting is that of the deployment's first workspace. With `isFixing`, this may be that one. */
export async function requireJurisdiction(env: Env, isFixing = false): Promise<void> {
  const { JURISDICTION: wanted = '', ...anywhere } = env;
  const first =
    firstByRegistry.get(env.REGISTRY) ??
    (await registryOf(anywhere).getJurisdiction(isFixing ? wanted : undefined));
  if (first === null) return;
  firstByRegistry.set(env.REGISTRY, first);
  const remedy = first ? `Set it to "${first}" again` : 'Remove it';
  const message = `JURISDICTION has changed since the first workspace was made. ${remedy}, and nothing is lost.`;
  // guard: changed-jurisdiction-is-named
  if (first !== wanted) refuse('not_configured', message, { missing: ['JURISDICTION'] });
}

/** For an answer that stands if the registry cannot be asked. */
export async function changedJurisdiction(env: Env): Promise<Refusal | undefined> {
  const refused = await requireJurisdiction(env).catch(asFailure);
  return refused?.error.code === 'not_configured' ? refused.error : undefined;
}
