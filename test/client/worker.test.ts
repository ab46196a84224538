// The client inside workerd, as another Worker would use it through a service binding's fetch.
import { exports } from 'cloudflare:workers';
import { expect, it, vi } from 'vitest';
import { createClient } from '../../src/client/index.ts';
import { ring, skip, stubOf } from '../support/faults.ts';
import { env, ORIGIN, workspace } from '../support/world.ts';

const binding = (exports as unknown as { default: Fetcher }).default;
const clientOf = ({ token }: { token: string }) =>
  createClient({ url: ORIGIN, credential: token, fetch: (url, init) => binding.fetch(url, init) });

it('listens on a socket, replies, and aborts a handler on a revoke', async () => {
  const owner = await workspace();
  const { alice, bob, sessionId } = await owner.pair();
  const signals: AbortSignal[] = [];
  const listener = clientOf(bob).listen(async ({ payload }, { signal }) => {
    if (payload !== 'hold') return { echo: payload };
    signals.push(signal);
    return new Promise((resolve) => signal.addEventListener('abort', resolve));
  });
  await listener.ready;
  expect(listener.status).toBe('socket');

  const answer = await clientOf(alice).withTurn('echo', (turn) =>
    turn.request({ sessionId, payload: 'hello', waitSeconds: 60 }),
  );
  expect(answer.reply).toEqual({ payload: { echo: 'hello' } });

  await alice.send({ sessionId, payload: 'hold' });
  await vi.waitFor(() => expect(signals).toHaveLength(1), { timeout: 60_000 });
  await clientOf(owner).untilComplete('revokeSession', { id: sessionId });
  await vi.waitFor(() => expect(signals[0]!.reason?.code).toBe('route_lease_revoked'), { timeout: 60_000 });
  await listener.stop();
  expect(listener.status).toBe('closed');
});

it('replies for a handler that has outlasted even the record of its turn', async () => {
  const owner = await workspace();
  const { alice, bob, sessionId } = await owner.pair();
  const listener = clientOf(bob).listen(
    async (_, context) => {
      await context.turn();
      skip(1_800_000);
      await ring(stubOf(env.AGENT, owner.id, 'bob'));
      return 'late';
    },
    { ackSeconds: 3600, pingSeconds: 3600 },
  );
  const { messageId } = await alice.send({ sessionId, payload: 1 });
  const delivery = await vi.waitUntil(
    () => alice.getDelivery({ sessionId, messageId }).then((each) => each.finishedAt !== null && each),
    { timeout: 60_000 },
  );
  await listener.stop();
  expect(delivery).toMatchObject({ reason: null, reply: { payload: 'late' } });
});

it('carries files as bytes', async () => {
  const owner = clientOf(await workspace());
  const content = Uint8Array.of(0, 255, 128);
  const { sha256 } = await owner.putFile({ path: 'data/é.bin', content });
  expect(await owner.getFile({ path: 'data/é.bin' })).toMatchObject({ content, sha256 });
});
