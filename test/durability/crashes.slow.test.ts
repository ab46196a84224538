import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { SECRETS } from '../support/server.ts';

const CRASHES = 20;
const SENDERS = 4;

async function freePort() {
  const probe = createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address() as { port: number };
  await once(probe.close(), 'close');
  return port;
}

/** The server as `npm start` runs it, in a process group of its own. */
async function crashableServer() {
  const [port, folder] = [await freePort(), mkdtempSync(join(tmpdir(), 'leasehold-crash-'))];
  const url = `http://127.0.0.1:${port}`;
  const isUp = () =>
    fetch(`${url}/health`).then(
      ({ ok }) => ok,
      () => false,
    );
  let child: ChildProcess | undefined;

  async function kill() {
    if (child) process.kill(-child.pid!, 'SIGKILL');
    child = undefined;
    await vi.waitUntil(async () => !(await isUp()), { timeout: 60_000 });
  }
  async function start() {
    const env = { ...process.env, ...SECRETS, AGENT_RATE_LIMIT: '100000' };
    child = spawn(
      process.execPath,
      [resolve('dist/cli.js'), 'dev', '--port', String(port), '--data', 'data'],
      { cwd: folder, env, detached: true, stdio: 'ignore' },
    );
    await vi.waitUntil(isUp, { timeout: 120_000 });
  }
  onTestFinished(async () => {
    await kill();
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
  });
  await start();
  return { start, kill, as: (credential: string) => createClient({ url, credential, retries: 0 }) };
}

test(
  `kill -9 ${CRASHES} times under load loses no accepted message and revives nothing`,
  { timeout: 900_000 },
  async () => {
    const { start, kill, as } = await crashableServer();
    const owner = as((await as(SECRETS.ADMIN_KEY).createWorkspace({ name: 'crashes' })).ownerKey);
    const [alice, bob] = [
      as((await owner.createAgent({ id: 'alice' })).key),
      as((await owner.createAgent({ id: 'bob' })).key),
    ];
    await owner.createGrant({
      subject: 'alice',
      capabilities: [{ resource: 'messages/bob', actions: ['send'] }],
    });
    const turn = as((await alice.openTurn({ ttlSeconds: 3600 })).token);
    const device = as((await bob.registerDevice()).token);
    const { id: sessionId } = await owner.openSession({ from: 'alice', to: 'bob' });

    const accepted = new Map<string, number>();
    const received = new Set<string>();
    const revoked: { sessionId: string; token: string }[] = [];
    async function receive() {
      const { items } = await device.receive({ max: 100, waitSeconds: 1, ackSeconds: 1 });
      for (const message of items) {
        expect([message.sessionId, message.payload]).toEqual([sessionId, message.messageId]);
        received.add(message.messageId);
      }
      if (items.length > 0)
        await device.ack({ acks: items.map(({ messageId }) => ({ sessionId, messageId, outcome: 'done' })) });
    }

    for (let crash = 0; crash < CRASHES; crash++) {
      // Each round takes back a key, and a session with parked mail, just before the kill.
      const doomed = await owner.createAgent({ id: `doomed${crash}` });
      await owner.createGrant({
        subject: doomed.id,
        capabilities: [{ resource: 'messages/bob', actions: ['send'] }],
      });
      const { token } = await as(doomed.key).openTurn({ ttlSeconds: 3600 });
      await owner.updateAgent({ id: 'bob', approval: 'owner' });
      const parked = await as(token).send({ to: 'bob', payload: 'never' });

      const untilItDies = async (work: (n: number) => Promise<unknown>) => {
        for (let n = 0; ; n++) await work(n);
      };
      const send = (sender: number) => async (n: number) => {
        const id = `${crash}-${sender}-${n}`;
        accepted.set(id, (await turn.send({ sessionId, id, payload: id })).seq);
      };
      const load = Promise.allSettled([
        ...Array.from({ length: SENDERS }, (_, sender) => untilItDies(send(sender))),
        untilItDies(receive),
      ]);
      const before = accepted.size;
      await vi.waitUntil(() => accepted.size >= before + 10, { timeout: 60_000, interval: 5 });
      await sleep((crash * 37) % 150);

      const answers = await Promise.all([
        owner.revokeSession({ id: parked.sessionId }),
        owner.revokeKey({ id: doomed.keyId }),
      ]);
      await kill();
      expect(answers).toMatchObject([{ complete: true, stopped: 1 }, { complete: true }]);
      revoked.push({ sessionId: parked.sessionId, token });
      for (const outcome of await load) expect(outcome).toMatchObject({ reason: { code: 'unavailable' } });
      await start();
    }

    await vi.waitUntil(
      async () => (await receive(), (await owner.getSession({ id: sessionId })).backlog === 0),
      { timeout: 300_000, interval: 1 },
    );
    expect([...accepted.keys()].filter((id) => !received.has(id))).toEqual([]);
    expect(new Set(accepted.values()).size).toBe(accepted.size);
    for (const each of revoked) {
      await expect(owner.approveSession({ id: each.sessionId })).rejects.toMatchObject({
        code: 'route_lease_revoked',
      });
      await expect(as(each.token).getReach()).rejects.toMatchObject({ code: 'turn_ended' });
      expect((await owner.listDeliveries({ sessionId: each.sessionId })).items).toMatchObject([
        { state: 'revoked', attempts: 0 },
      ]);
    }
  },
);
