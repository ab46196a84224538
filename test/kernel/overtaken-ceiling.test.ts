import { expect, test } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { stubOf } from '../support/faults.ts';
import { can, env, workspace } from '../support/world.ts';
import { eventually, gate } from '../transport/support.ts';

test('a lowered ceiling that is raised again before it answers names no time at which a turn still goes on', async () => {
  const w = await workspace();
  const { alice } = await w.pair();
  const { expiresAt } = await alice.openTurn({ ttlSeconds: 3000 });
  const held = gate(Agent, 'withdraw', stubOf(env.AGENT, w.id, 'alice'), 'after');
  const lowering = w.setCeiling({ capabilities: [can('files', 'read')] });
  await held.reached();
  const raising = w.setCeiling({ capabilities: null });
  await eventually(async () => expect((await w.getCeiling()).capabilities).toBeNull());
  held.open();
  const [lowered] = await Promise.all([lowering, raising]);
  expect(lowered.complete).toBe(true);
  expect(Date.parse(lowered.effectiveBy)).toBeGreaterThanOrEqual(Date.parse(expiresAt));
});
