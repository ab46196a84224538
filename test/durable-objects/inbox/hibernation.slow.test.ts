import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { serve } from '../../support/server.ts';

/** The runtime hibernates an object after ten idle seconds. */
const IDLE_MS = 14_000;

/** The real bundle, with an inbox that tells its sockets when it is constructed. Only a wake-up finds any. */
function tellingBundle() {
  const source = readFileSync(new URL('../../../dist/worker.js', import.meta.url), 'utf8');
  const telling = source.replace(
    /(\w+)\.setWebSocketAutoResponse\(/,
    `$1.getWebSockets().forEach((ws) => ws.send('{"type":"woke"}')), $&`,
  );
  expect(telling).not.toBe(source);
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  mkdirSync(join(folder, 'dashboard'));
  writeFileSync(join(folder, 'worker.js'), telling);
  return pathToFileURL(join(folder, 'worker.js'));
}

test('an idle inbox hibernates under its socket, sleeps through pings, and wakes to push, ack and revoke', async () => {
  const server = await serve({ bundle: tellingBundle() });
  onTestFinished(() => server.stop());
  const owner = await server.workspace();
  const sender = server.as((await owner.createAgent({ id: 'planner' })).key);
  const { token } = await server.as((await owner.createAgent({ id: 'reviewer' })).key).registerDevice();
  await owner.createGrant({
    subject: 'planner',
    capabilities: [{ resource: 'messages/reviewer', actions: ['send'] }],
  });

  // As a browser would, with the token as a subprotocol.
  const socket = new WebSocket(`${server.url.replace('http', 'ws')}/v1/inbox/socket?ackSeconds=600`, [
    'leasehold',
    token,
  ]);
  onTestFinished(() => socket.terminate());
  const frames: any[] = [];
  socket.on('message', (data) =>
    frames.push(String(data) === 'pong' ? { type: 'pong' } : JSON.parse(String(data))),
  );
  await once(socket, 'open');
  expect(socket.protocol).toBe('leasehold');
  /** The frames since the last call, up to one of this type. */
  async function through(type: string) {
    await vi.waitFor(() => expect(frames.at(-1)?.type).toBe(type), { timeout: 60_000 });
    return frames.splice(0);
  }
  async function exchange() {
    const { sessionId, messageId } = await sender.send({ to: 'reviewer', payload: 'work' });
    const pushed = await through('message');
    expect(pushed.at(-1).message).toMatchObject({ messageId, attempt: 1 });
    socket.send(JSON.stringify({ type: 'ack', acks: [{ sessionId, messageId, outcome: 'done' }] }));
    expect((await through('acked')).at(-1).items).toMatchObject([{ state: 'runtime_acked' }]);
    return { sessionId, woke: pushed.some((frame) => frame.type === 'woke') };
  }

  const { sessionId } = await exchange();
  // A busy machine takes longer to go idle, so the wait grows until the inbox has slept.
  let woke = false;
  for (let waits = 1; !woke && waits <= 3; waits++) {
    await sleep(waits * IDLE_MS);
    frames.length = 0;
    socket.send('ping');
    expect(await through('pong')).toEqual([{ type: 'pong' }]);
    ({ woke } = await exchange());
  }
  expect(woke).toBe(true);
  await owner.revokeSession({ id: sessionId });
  expect((await through('revoked')).at(-1)).toMatchObject({ sessionId });
});
