// The release, built from git, is replaced by today's build while its own client is at work.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import type * as Today from '../../src/client/index.ts';
import { mayCall, receiptOf, result } from '../mcp/caller.ts';
import { SECRETS } from '../support/server.ts';
import { crashableServer, lastingUpstream } from './crashable.ts';
import { buildRelease } from './release.ts';

const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 120_000, interval: 100 });

test(
  'an upgrade with mail waiting, a task open and a socket connected loses nothing',
  { timeout: 600_000 },
  async (context) => {
    const release = buildRelease(context);
    const released: typeof Today = await import(pathToFileURL(join(release, 'dist/client.js')).href);
    const [server, upstream] = [await crashableServer(), await lastingUpstream()];
    const as = (credential: string) => released.createClient({ url: server.url, credential });
    await server.start(release);
    await expect(server.as(SECRETS.ADMIN_KEY).listApprovals()).rejects.toMatchObject({ code: 'not_found' });

    const { ownerKey } = await as(SECRETS.ADMIN_KEY).createWorkspace({ name: 'upgrade' });
    const owner = as(ownerKey);
    const keyOf = async (id: string) => (await owner.createAgent({ id })).key;
    const [alice, online, away] = [await keyOf('alice'), await keyOf('online'), await keyOf('away')];
    await owner.putUpstream({ name: 'up', url: upstream.url });
    await owner.createGrant({
      subject: 'alice',
      capabilities: [{ resource: 'messages', actions: ['send'] }, mayCall('up')],
    });
    const turn = as((await as(alice).openTurn({ ttlSeconds: 3600 })).token);
    const send = (to: string, payload: string) => turn.send({ to, id: payload, payload });

    const device = as((await as(away).registerDevice()).token);
    const waiting = [await send('away', 'first'), await send('away', 'second')];
    const task = result(await server.mcp(alice).call('job'));

    const handled: unknown[] = [];
    let isUpgraded = false;
    const listener = as(online).listen(
      async ({ payload }) => {
        handled.push(payload);
        if (payload === 'during') await vi.waitUntil(() => isUpgraded, { timeout: 300_000 });
      },
      { ackSeconds: 300, onError: () => undefined },
    );
    onTestFinished(() => listener.stop({ graceSeconds: 0 }));
    await eventually(() => expect(listener.status).toBe('socket'));
    const onSocket = [await send('online', 'before'), await send('online', 'during')];
    const statesOf = (sent: typeof onSocket) =>
      Promise.all(
        sent.map(
          async ({ sessionId, messageId }) => (await turn.getDelivery({ sessionId, messageId })).state,
        ),
      );
    await eventually(async () =>
      expect(await statesOf(onSocket)).toEqual(['runtime_acked', 'runtime_pending']),
    );

    await server.kill();
    await eventually(() => expect(listener.status).not.toBe('socket'));
    await server.start();
    await eventually(() => expect(listener.status).toBe('socket'));
    isUpgraded = true;

    onSocket.push(await send('online', 'after'));
    await eventually(async () =>
      expect(await statesOf(onSocket)).toEqual(onSocket.map(() => 'runtime_acked')),
    );
    expect(handled.toSorted()).toEqual(['after', 'before', 'during']);

    waiting.push(await send('away', 'third'));
    expect(await send('away', 'first')).toMatchObject({ seq: 1, duplicate: true });
    const { items } = await device.receive({ waitSeconds: 30 });
    expect(items.map(({ payload, seq }) => [seq, payload])).toEqual([
      [1, 'first'],
      [2, 'second'],
      [3, 'third'],
    ]);

    upstream.finish('done');
    const last = result(await server.mcp(alice).poll(task));
    const trail = { receipts: [task, last].map(receiptOf), closing: last._meta['leasehold/closing'] };
    const keys = await owner.getPublicKeys();
    expect(await released.verifyReceipts(trail, keys)).toMatchObject({ ok: true, closed: true });

    await eventually(async () => {
      const logged = (await owner.listAudit({ type: 'message.send' })).items.map(
        ({ messageId }) => messageId,
      );
      expect(logged.toSorted()).toEqual(
        [...waiting, ...onSocket].map(({ messageId }) => messageId).toSorted(),
      );
    });
    const log = await fetch(`${server.url}/v1/audit/export`, {
      headers: { authorization: `Bearer ${ownerKey}` },
    });
    expect(await released.verifyAudit(await log.text(), keys)).toMatchObject({ ok: true });
  },
);
