import { runInDurableObject } from 'cloudflare:test';
import { expect, test } from 'vitest';
import type { Inbox } from '../../../durable-objects/inbox/inbox.ts';
import { workspace } from '../../support/world.ts';
import { connect, eventually, inboxStub } from '../../transport/support.ts';

test('the sockets of a deleted inbox close without a fault', async () => {
  const w = await workspace();
  const bob = await w.agent('bob');
  await connect((await bob.registerDevice({})).token);
  await runInDurableObject(inboxStub(w), async (instance, state) => {
    const [inbox, [socket]] = [instance as Inbox, state.getWebSockets()];
    await eventually(async () => expect(await inbox.deleteForGood()).toEqual({ ok: true, value: true }));
    expect(() => inbox.webSocketClose(socket!)).not.toThrow();
  });
});
