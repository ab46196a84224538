import { expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '../../../src/contract/limits.ts';
import { registered } from '../../oauth/client.ts';
import { workspace } from '../../support/world.ts';
import { DAY, stopClock } from '../../transport/support.ts';
import { age, objectsOf, spawner } from './support.ts';

test("a family's connections count against one limit, ended or not, until their agent's line goes", async () => {
  const { connections } = LIMITS.keptPerFamily;
  Object.assign(LIMITS.keptPerFamily, { connections: 2 });
  onTestFinished(() => void Object.assign(LIMITS.keptPerFamily, { connections }));
  stopClock();
  const [w, client] = [await workspace(), await registered()];
  const boss = await spawner(w);
  const child = await boss.spawn('a');
  await client.revoke((await client.signIn(boss)).refresh_token);
  await client.signIn(child);
  expect(await client.redeem(await client.code(boss))).toMatchObject({
    error: 'invalid_grant',
    error_description: expect.stringContaining('already have 2 connections'),
  });
  await client.signIn(w, {}, 'boss');
  await client.signIn(await w.agent('other'));

  await w.haltAgent({ id: child.id });
  for (const days of [30, 61]) await age(days * DAY, objectsOf(w, [child.id]));
  await client.signIn(boss);
});
