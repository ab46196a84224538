import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { serve } from '../support/server.ts';

/** How many calls went through, and the code that stopped them. */
async function fill(add: (count: number) => Promise<unknown>) {
  for (let count = 0; count < 100; count++) {
    const code = await add(count).then(
      () => undefined,
      (error) => error.code,
    );
    if (code) return { count, code };
    await sleep(100);
  }
}

test('OBJECT_GB sets where real objects stop growing, and what filled them can be taken back', async () => {
  // 1.6 MiB for each object.
  const server = await serve({ bindings: { OBJECT_GB: '0.002' } });
  onTestFinished(() => server.stop());
  const owner = await server.workspace();
  const alice = server.as((await owner.createAgent({ id: 'alice' })).key);
  await owner.createAgent({ id: 'bob' });
  await owner.createGrant({ subject: 'alice', capabilities: [{ resource: 'messages', actions: ['send'] }] });
  const { id } = await owner.openSession({ from: 'alice', to: 'bob' });

  const write = (count: number) => owner.putFile({ path: `big/${count}`, content: randomBytes(200_000) });
  expect(await fill(write)).toEqual({ count: expect.closeTo(8, -0.7), code: 'limit_reached' });
  await owner.untilComplete('forget', { path: 'big' });
  await write(0);

  const sent = await fill(() => alice.send({ to: 'bob', payload: 'x'.repeat(200_000) }, { retries: 0 }));
  expect(sent?.code).toBe('backlog_full');
  expect(await owner.revokeSession({ id })).toMatchObject({ complete: true, stopped: sent?.count });
});
