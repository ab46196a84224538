import { createWithKey } from './keys.ts';
import type { Entry } from './manifest.ts';
import { type Planning, PRUNED, type Step, TO_REOPEN } from './step.ts';

function stepsFor({ owner, agents, reopen }: Planning, entry: Entry<'agents'>, index: number): Step[] {
  const { id, description = null } = entry;
  const step = { kind: 'agent', name: id, place: ['agents', index] } satisfies Partial<Step>;
  const agent = agents.get(id);
  if (!agent) return [{ ...step, action: 'create', run: () => createWithKey(owner, entry) }];
  if (agent.status === 'halted')
    return [{ ...step, action: 'hold', why: 'It is halted for good. Use another id.' }];

  const steps: Step[] = [];
  // A file that is silent on approval leaves it alone, since an owner may have tightened it by hand.
  const wanted = { description, approval: entry.approval ?? agent.approval };
  if ((agent.description ?? '') !== (description ?? '') || agent.approval !== wanted.approval) {
    const run = (): Promise<object> => owner.untilComplete('updateAgent', { id, ...wanted }).then(() => ({}));
    steps.push({ ...step, action: 'update', run });
  }
  if (agent.status === 'suspended') {
    const run = (): Promise<object> => owner.untilComplete('resumeAgent', { id }).then(() => ({}));
    steps.push(
      reopen
        ? { ...step, action: 'resume', run }
        : { ...step, action: 'hold', why: `An owner suspended it. ${TO_REOPEN}` },
    );
  }
  return steps.length > 0 ? steps : [{ ...step, action: 'keep' }];
}

/** Pruning suspends, because a halt could not be undone by putting a line back. */
export function planAgents(planning: Planning): Step[] {
  const { owner, manifest, agents, prune } = planning;
  if (!manifest.agents) return [];
  const listed = new Set(manifest.agents.map(({ id }) => id));
  const unlisted = [...agents.values()].filter(
    ({ id, status, spawnedBy }) => prune && status === 'active' && spawnedBy === null && !listed.has(id),
  );
  return [
    ...manifest.agents.flatMap((entry, index) => stepsFor(planning, entry, index)),
    ...unlisted.map(({ id }): Step => ({
      kind: 'agent',
      name: id,
      action: 'suspend',
      run: () => owner.untilComplete('suspendAgent', { id, reason: PRUNED }).then(() => ({})),
    })),
  ];
}
