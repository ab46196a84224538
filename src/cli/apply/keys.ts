import type { Client } from '../../client/index.ts';
import type { Entry } from './manifest.ts';
import { all, type Planning, type Step, TO_REOPEN } from './step.ts';

async function createSharedKey(owner: Client, id: string): Promise<object> {
  const { key, runId } = await owner.createAgentKey({ id, sharedRun: true });
  return { key, runId };
}

/** An agent's first key is never shared, so where a shared one is wanted it is revoked unseen. */
export async function createWithKey(
  owner: Client,
  { sharedRun, ...agent }: Entry<'agents'>,
): Promise<object> {
  const { key, keyId } = await owner.createAgent(agent);
  if (!sharedRun) return { key };
  await owner.untilComplete('revokeKey', { id: keyId });
  return createSharedKey(owner, agent.id);
}

/** For agents that are there already. Their other keys are left alone, since something may be using them. */
export async function planKeys({ owner, manifest, agents, reopen }: Planning): Promise<Step[]> {
  const steps: Step[] = [];
  for (const [index, { id, sharedRun }] of (manifest.agents ?? []).entries()) {
    if (!sharedRun || !agents.has(id) || agents.get(id)?.status === 'halted') continue;
    const keys = await all(owner.paginate('listKeys', { agent: id }));
    const shared = keys.filter(({ runId, connection }) => runId !== null && !connection);
    const step = { kind: 'key', name: id, place: ['agents', index] } satisfies Partial<Step>;
    if (shared.some(({ status }) => status === 'active')) steps.push({ ...step, action: 'keep' });
    else if (shared.length > 0 && !reopen)
      steps.push({ ...step, action: 'hold', why: `Its shared key was revoked. ${TO_REOPEN}` });
    else {
      const hasOthers = keys.some(({ status }) => status === 'active');
      const why = hasOthers ? 'Its other keys go on working, and are not shared.' : undefined;
      steps.push({ ...step, action: 'create', why, run: () => createSharedKey(owner, id) });
    }
  }
  return steps;
}
