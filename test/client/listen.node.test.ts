import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { Busy, Failed } from '../../src/client/index.ts';
import { AckBatcher } from '../../src/client/listen/acks.ts';
import { serve, sharedServer } from '../support/server.ts';
import { eventually, latch, reasonOf, stage } from './stage.ts';

const server = await sharedServer();

/** A handler that notes each message, and holds on to it until released. */
function holding(result?: unknown) {
  const release = latch();
  const started = latch<AbortSignal>();
  const seen: string[] = [];
  const handler = async ({ messageId }: { messageId: string }, { signal }: { signal: AbortSignal }) => {
    seen.push(messageId);
    started.open(signal);
    await release;
    return result;
  };
  return { handler, seen, started, release: release.open };
}

describe.each([
  ['auto', 'socket'],
  ['poll', 'poll'],
] as const)('with the transport %s', (transport, status) => {
  it('acks or replies from what the handler does', async () => {
    const { listen, send, finished, errors } = await stage(server);
    const listener = listen(
      ({ payload, attempt }) => {
        if (payload === 'fails') throw new Failed('not\u0000mine' + '!'.repeat(2000));
        if (payload === 'busy' && attempt === 1) throw new Busy(0);
        if (payload === 'throws' && attempt === 1) throw new Error('a secret of this process');
        return { replies: { sum: 3 }, null: null, huge: 'x'.repeat(300_000), nan: NaN }[payload as string];
      },
      { transport },
    );
    await listener.ready;
    expect(listener.status).toBe(status);
    const ids = ['done', 'replies', 'null', 'fails', 'busy', 'throws', 'huge', 'nan'];
    await send(...ids);
    expect(await Promise.all(ids.map(finished))).toMatchObject([
      { state: 'runtime_acked', reply: null },
      { state: 'runtime_acked', reply: { payload: { sum: 3 } } },
      { state: 'runtime_acked', reply: { payload: null } },
      { state: 'failed', reason: 'not mine'.padEnd(1000, '!') },
      { state: 'runtime_acked', attempts: 2 },
      { state: 'runtime_acked', attempts: 2, reason: null },
      { state: 'failed', reason: 'reply_refused: too_large' },
      { state: 'failed', reason: 'reply_refused: invalid_request' },
    ]);
    expect(errors.map((error) => error.code ?? error.message).sort()).toEqual([
      'a secret of this process',
      'invalid_request',
      'too_large',
    ]);
  });

  it('aborts a handler whose session is revoked, starts no other of it, and goes on with the rest', async () => {
    const { owner, planner, worker, sessionId, listen, send, delivery } = await stage(server);
    const other = await owner.openSession({ from: 'planner', to: 'worker' });
    const { handler, seen, started, release } = holding('too late');
    // The long deadline shows that the news does not wait for a renewal.
    listen(handler, { transport, concurrency: 1, ackSeconds: 3600 });
    await send('running', 'waiting');
    const signal = await started;
    await owner.revokeSession({ id: sessionId });
    expect(await reasonOf(signal)).toMatchObject({ code: 'route_lease_revoked' });
    await expect(worker.reply({ sessionId, messageId: 'running', payload: 1 })).rejects.toMatchObject({
      code: 'route_lease_revoked',
    });
    release();
    const answer = await planner.request({ sessionId: other.id, id: 'other', payload: 1, waitSeconds: 60 });
    expect(answer.reply).toEqual({ payload: 'too late' });
    expect(seen).toEqual(['running', 'other']);
    expect(await delivery('running')).toMatchObject({ state: 'revoked', reply: null });
  });

  it('aborts its handlers and ends when its key is revoked', async () => {
    const { owner, worker, listen, send, errors } = await stage(server);
    const { handler, started } = holding();
    const listener = listen(handler, { transport, concurrency: 1 });
    await send('running');
    const signal = await started;
    await owner.revokeKey({ id: worker.keyId });
    await expect(listener.closed).rejects.toMatchObject({ code: 'invalid_credential' });
    expect(signal.reason).toMatchObject({ code: 'invalid_credential' });
    expect([listener.status, errors.length]).toEqual(['closed', 1]);
  });

  it('keeps a result through a suspension, and runs nothing twice', async () => {
    const { owner, listen, send, finished, errors } = await stage(server);
    const { handler, seen, started, release } = holding('kept');
    const listener = listen(handler, { transport, ackSeconds: 2 });
    await send('before');
    const signal = await started;
    await owner.untilComplete('suspendAgent', { id: 'worker' });
    await eventually(() => expect(listener.status).toBe('suspended'));
    release();
    await send('during');
    await eventually(() => expect(errors.length).toBeGreaterThan(1));
    await owner.resumeAgent({ id: 'worker' });
    for (const id of ['before', 'during']) expect((await finished(id)).reply).toEqual({ payload: 'kept' });
    expect([seen, signal.aborted]).toEqual([['before', 'during'], false]);
  });
});

it('runs no handler until its start is confirmed, even if it never hears of the revoke', async () => {
  const { owner, planner, worker, sessionId, listen, send, relayed } = await stage(server);
  const answers: any[] = [];
  const revokeAtTheGate = async (url: string, init: RequestInit) => {
    if (!url.endsWith('/ack')) return fetch(url, init);
    await owner.revokeSession({ id: sessionId });
    const response = await fetch(url, init);
    answers.push({
      asked: JSON.parse(init.body as string).acks,
      ...((await response.clone().json()) as object),
    });
    return response;
  };
  const { handler, seen } = holding();
  const listener = listen(
    handler,
    { transport: 'poll', concurrency: 1 },
    relayed(worker, { fetch: revokeAtTheGate }),
  );
  await send('exposed');
  await eventually(() => expect(answers).toHaveLength(1));
  // With room for one, the next message is handled only once the first is out of the way.
  const other = await owner.openSession({ from: 'planner', to: 'worker' });
  await planner.send({ sessionId: other.id, id: 'next', payload: 1 });
  await eventually(() => expect(seen).toEqual(['next']));
  expect(answers[0]).toMatchObject({
    asked: [{ messageId: 'exposed', outcome: 'started', attempt: 1 }],
    items: [{ error: { code: 'route_lease_revoked' } }],
  });
  await listener.stop({ graceSeconds: 0 });
});

it('bounds concurrency, starts in order, and hands back what its buffer cannot hold', async () => {
  const { listen, send, delivery, finished } = await stage(server);
  const { handler, seen, release } = holding();
  await listen(handler, { concurrency: 2, buffer: 3 }).ready;
  await send('a', 'b', 'c', 'd', 'e', 'overflow');
  await eventually(async () => expect((await delivery('overflow')).state).toBe('queued_busy'));
  await eventually(() => expect(seen).toEqual(['a', 'b']));
  release();
  expect((await finished('overflow')).state).toBe('runtime_acked');
  expect(seen).toEqual(['a', 'b', 'c', 'd', 'e', 'overflow']);
});

it('keeps the deadlines of running and of waiting messages alive', async () => {
  const { listen, send, delivery, finished } = await stage(server);
  const { handler, started, release } = holding();
  await listen(handler, { concurrency: 1, ackSeconds: 5 }).ready;
  await send('running', 'waiting');
  await started;
  await sleep(6500);
  expect(await delivery('running')).toMatchObject({ state: 'runtime_pending', attempts: 1 });
  expect(await delivery('waiting')).toMatchObject({ state: 'device_acked', attempts: 1 });
  release();
  expect(await finished('waiting')).toMatchObject({ state: 'runtime_acked', attempts: 1 });
});

it('drains a backlog once each, on the WebSocket class that it is given', async () => {
  const { owner, worker, sessionId, listen, send, relayed } = await stage(server);
  const ids = Array.from({ length: 150 }, (_, index) => `m${index}`);
  for (let from = 0; from < ids.length; from += 100) await send(...ids.slice(from, from + 100));
  let frames = 0;
  class Counted extends WebSocket {
    override send(text: string) {
      frames++;
      super.send(text);
    }
  }
  const seen: string[] = [];
  listen(
    ({ messageId }) => void seen.push(messageId),
    { concurrency: 50 },
    relayed(worker, { WebSocket: Counted }),
  );
  await eventually(async () => expect((await owner.getSession({ id: sessionId })).tally.delivered).toBe(150));
  expect(seen.toSorted()).toEqual(ids.toSorted());
  expect(frames).toBeGreaterThan(0);
});

it('gathers acks behind a call that is under way, but not for long', async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const calls: number[] = [];
  const batcher = new AckBatcher((acks) => (calls.push(acks.length), new Promise(() => undefined)));
  const add = () => void batcher.add({ sessionId: 'session', messageId: 'message', outcome: 'done' });
  Array.from({ length: 101 }, add);
  for (let count = 0; count < 5; count++) {
    await vi.advanceTimersByTimeAsync(10);
    add();
  }
  expect(calls).toEqual([100, 1]);
  await vi.advanceTimersByTimeAsync(100);
  expect(calls).toEqual([100, 1, 5]);
});

it('polls while sockets are refused, and takes a socket once it can', async () => {
  const { listen, send, finished, relay } = await stage(server);
  relay.refusesSockets = true;
  const listener = listen(() => 'handled');
  await send('polled');
  expect((await finished('polled')).reply).toEqual({ payload: 'handled' });
  expect(listener.status).toBe('poll');
  relay.refusesSockets = false;
  await eventually(() => expect(listener.status).toBe('socket'));
});

it('notices a half-open socket, and then the revoke that it missed', async () => {
  const { owner, sessionId, listen, send, relay } = await stage(server);
  const { handler, started } = holding();
  const listener = listen(handler, { pingSeconds: 1, ackSeconds: 3600 });
  await send('running');
  const signal = await started;
  await eventually(() => expect(listener.status).toBe('socket'));
  const before = relay.count('GET /v1/inbox/socket');
  relay.freezeSockets();
  await owner.revokeSession({ id: sessionId });
  expect(await reasonOf(signal)).toMatchObject({ code: 'route_lease_revoked' });
  await eventually(() => expect(relay.count('GET /v1/inbox/socket')).toBeGreaterThan(before));
});

it('runs a handler once though the answer to its reply is lost', async () => {
  const { listen, send, finished, relay } = await stage(server);
  let runs = 0;
  relay.loseAnswerTo = 'POST /v1/sessions/';
  const listener = listen(() => ++runs);
  await send('asked');
  await eventually(() => expect(relay.count('POST /v1/sessions/')).toBe(2));
  await listener.stop();
  expect(await finished('asked')).toMatchObject({
    state: 'runtime_acked',
    reply: { payload: 1 },
    attempts: 1,
  });
});

it('outlives a restart of the server, with a handler running', async () => {
  const data = mkdtempSync(join(tmpdir(), 'leasehold-'));
  let own = await serve({ data });
  onTestFinished(async () => {
    await own.stop();
    rmSync(data, { recursive: true });
  });
  const { worker, listen, send, delivery, finished } = await stage(own);
  const { handler, seen, started, release } = holding('handled');
  const listener = listen(handler, { ackSeconds: 1 }, worker);
  await send('before');
  await started;
  await own.stop();
  await eventually(() => expect(listener.status).toBe('connecting'));
  await sleep(1000);
  own = await serve({ data, port: Number(new URL(own.url).port) });
  // The deadline passed meanwhile, so the message comes again while its handler is still at work.
  await eventually(async () => expect((await delivery('before')).attempts).toBeGreaterThan(1));
  await send('after');
  await eventually(() => expect(seen).toContain('after'));
  release();
  for (const id of ['before', 'after']) expect((await finished(id)).reply).toEqual({ payload: 'handled' });
  expect(seen).toEqual(['before', 'after']);
});

it('ends when the agent moves, and does not take it back', async () => {
  const { listen, relay } = await stage(server);
  const first = listen(() => undefined, { device: 'laptop' });
  await first.ready;
  await expect(listen(() => undefined, { device: 'server' }).ready).rejects.toMatchObject({
    code: 'conflict',
  });
  await listen(() => undefined, { device: 'server', move: true }).ready;
  await expect(first.closed).rejects.toMatchObject({ code: 'invalid_credential' });
  expect(relay.count('POST /v1/devices')).toBe(3);
});

it('keeps a reply that a quota refuses, and writes it once there is room', async () => {
  const { owner, worker, listen, send, finished, errors } = await stage(server);
  await owner.narrowGrant({ id: worker.grantId, constraints: { quota: { uses: 1, seconds: 1 } } });
  await send('one', 'two');
  listen(({ payload }) => payload);
  for (const id of ['one', 'two'])
    expect(await finished(id)).toMatchObject({ attempts: 1, reply: { payload: id } });
  expect(errors.filter(({ code }) => code !== 'quota_exceeded')).toEqual([]);
});

it('listens with a device token, which cannot reply', async () => {
  const { worker, listen, send, finished, relayed } = await stage(server);
  listen(({ payload }) => (payload === 'asks' ? 1 : undefined), {}, relayed(await worker.registerDevice()));
  await send('tells', 'asks');
  expect((await finished('tells')).state).toBe('runtime_acked');
  expect((await finished('asks')).reason).toBe('reply_refused: wrong_credential');
});

it('gives a bare socket to whoever would rather speak the frames', async () => {
  const { worker, send } = await stage(server);
  await send('raw');
  const socket = (await worker.openSocket()) as WebSocket;
  onTestFinished(() => socket.close());
  const [frame] = await once(socket, 'message');
  expect(JSON.parse(String(frame))).toMatchObject({ type: 'message', message: { payload: 'raw' } });
});

describe('stopping', () => {
  it('finishes what is running, and leaves the rest to another replica', async () => {
    const { listen, send, finished } = await stage(server);
    const { handler, seen, started, release } = holding('first');
    const listener = listen(handler, { concurrency: 1, ackSeconds: 3600 });
    await listener.ready;
    await send('running', 'waiting');
    await started;
    const stopped = listener.stop({ graceSeconds: 120 });
    listen(() => 'second');
    expect((await finished('waiting')).reply).toEqual({ payload: 'second' });
    expect(listener.status).not.toBe('closed');
    release();
    await stopped;
    expect((await finished('running')).reply).toEqual({ payload: 'first' });
    expect(seen).toEqual(['running']);
  });

  it('aborts and hands back a handler that outstays its grace, and drops its result', async () => {
    const { listen, send, finished } = await stage(server);
    const { handler, started, release } = holding('first');
    const listener = listen(handler, { ackSeconds: 3600 });
    await send('running');
    const signal = await started;
    await listener.stop({ graceSeconds: 0.1 });
    expect(signal.reason).toMatchObject({ name: 'AbortError' });
    release();
    listen(() => 'second');
    expect((await finished('running')).reply).toEqual({ payload: 'second' });
  });

  it("does not wait for a poll's answer that neither ends nor fails", async () => {
    const { worker, listen, relayed, errors } = await stage(server);
    const reading = latch();
    const stuck = new ReadableStream({ pull: () => reading.open() }, { highWaterMark: 0 });
    const client = relayed(await worker.registerDevice(), { fetch: async () => new Response(stuck) });
    const listener = listen(() => undefined, { transport: 'poll' }, client);
    await reading;
    await listener.stop();
    expect([listener.status, errors]).toEqual(['closed', []]);
  });

  it('stops on a signal, even one that has fired already', async () => {
    const { listen, relay } = await stage(server);
    await listen(() => undefined, { signal: AbortSignal.abort() }).closed;
    expect(relay.requests).toEqual([]);
  });
});

it('refuses bad options at once, by name', () => {
  const client = server.as('unused');
  for (const options of [{ concurrency: 0 }, { ackSeconds: 0 }, { transport: 'smoke' }, { concurency: 2 }])
    expect(() => client.listen(() => undefined, options as object)).toThrow(Object.keys(options)[0]);
  expect(() => new Busy(-1)).toThrow(RangeError);
});
