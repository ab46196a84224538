import { expect, test } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { stubOf } from '../support/faults.ts';
import { can, env, workspace } from '../support/world.ts';
import { eventually, gate } from '../transport/support.ts';

const LOW = [can('files', 'read')];

test.for([
  ['raised', [null]],
  ['raised and lowered again', [null, LOW]],
] as const)(
  'a lowered ceiling that is %s before it answers names no time at which a turn still goes on',
  async ([, later]) => {
    const w = await workspace();
    const { alice } = await w.pair();
    const { expiresAt } = await alice.openTurn({ ttlSeconds: 3000 });
    const held = gate(Agent, 'withdraw', stubOf(env.AGENT, w.id, 'alice'), 'after');
    const changes = [w.setCeiling({ capabilities: LOW })];
    await held.reached();
    for (const capabilities of later) {
      changes.push(w.setCeiling({ capabilities }));
      await eventually(async () => expect(await w.getCeiling()).toMatchObject({ capabilities }));
    }
    held.open();
    const [lowered] = await Promise.all(changes);
    expect(lowered.complete).toBe(true);
    expect(Date.parse(lowered.effectiveBy)).toBeGreaterThanOrEqual(Date.parse(expiresAt));
  },
);
