import { runDurableObjectAlarm } from 'cloudflare:test';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { Session } from '../../../durable-objects/session/session.ts';
import { BATCH } from '../../../durable-objects/storage/batches.ts';
import { Database } from '../../../durable-objects/storage/database.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { alarmOf, intercept, sql } from '../../support/faults.ts';
import { ack, deviceOf, refused, take, workspace } from '../../support/world.ts';
import {
  DAY,
  directoryStub,
  eventually,
  stopClock,
  HOUR,
  idOf,
  inboxStub,
  meter,
  pass,
  payloads,
  SECOND,
  sendMany,
  sessionStub,
  upTo,
} from '../../transport/support.ts';

beforeEach(stopClock);

async function scene() {
  const w = await workspace();
  const pair = await w.pair();
  const { turn, device, sessionId } = pair;
  const stub = sessionStub(w, sessionId);
  /** Sends one message and takes it. */
  async function dispatched(ackSeconds = 30) {
    const message = idOf(await turn.send({ sessionId, payload: 'work' }));
    await take(device, 1, { ackSeconds });
    return message;
  }
  /** How long the session's only delivery waits from now, after which it is taken again. */
  async function redelivered() {
    const [row] = await sql(stub, 'SELECT due_ms FROM deliveries');
    const waitMs = (row!.due_ms as number) - Date.now();
    await pass(waitMs, stub);
    const [message] = await take(device, 1);
    return { waitMs, attempt: message!.attempt };
  }
  return { w, ...pair, stub, dispatched, redelivered };
}

type Scene = Awaited<ReturnType<typeof scene>>;

describe('redelivery', () => {
  test('of what got no ack at all goes on past the attempt limit, and backs off up to five minutes', async () => {
    const { w, stub, dispatched, redelivered } = await scene();
    const message = await dispatched();
    for (const [n, seconds] of [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300].entries()) {
      await pass(30 * SECOND, stub);
      expect(await redelivered()).toEqual({ attempt: n + 2, waitMs: seconds * SECOND });
    }
    expect(await w.getDelivery(message)).toMatchObject({ state: 'dispatched', attempts: 12 });
  });

  test.each(['received', 'started', 'unavailable'] as const)(
    'stops after five attempts that ended in "%s"',
    async (outcome) => {
      const { w, device, stub, dispatched } = await scene();
      const message = await dispatched();
      for (let attempt = 1; attempt <= LIMITS.attempts; attempt++) {
        if (attempt > 1) expect(await take(device, 1)).toMatchObject([{ attempt }]);
        await ack(device, [message], outcome);
        await pass(30 * SECOND, stub);
        await pass(30 * SECOND, stub);
      }
      expect(await w.getDelivery(message)).toMatchObject({
        state: 'failed',
        reason: 'attempt_limit',
        attempts: 5,
      });
      expect((await device.receive()).items).toEqual([]);
    },
  );

  test('after "busy" waits as long as asked, and never meets the limit', async () => {
    const { device, stub, dispatched, redelivered } = await scene();
    const message = await dispatched();
    for (const attempt of [2, 3, 4, 5, 6, 7]) {
      expect(await ack(device, [message], 'busy', { delaySeconds: 600 })).toMatchObject([
        { state: 'queued_busy' },
      ]);
      await pass(500 * SECOND, stub);
      expect((await device.receive()).items).toEqual([]);
      expect(await redelivered()).toEqual({ attempt, waitMs: 100 * SECOND });
    }
  });
});

describe('an ack', () => {
  test('of "started" extends the deadline each time, and once late is refused', async () => {
    const { device, dispatched } = await scene();
    const message = await dispatched(600);
    for (const _ of upTo(3)) {
      await pass(400 * SECOND);
      expect(await ack(device, [message], 'started')).toEqual([{ ...message, state: 'runtime_pending' }]);
    }
    await pass(600 * SECOND);
    expect(await ack(device, [message], 'started')).toMatchObject([
      { state: 'queued', error: { code: 'conflict' } },
    ]);
  });

  test('of "done" is taken late, and nothing after it changes the outcome', async () => {
    const { device, stub, dispatched } = await scene();
    const message = await dispatched();
    await pass(60 * SECOND, stub);
    for (const outcome of ['done', 'done', 'failed', 'busy', 'received'] as const)
      expect(await ack(device, [message], outcome)).toEqual([{ ...message, state: 'runtime_acked' }]);
    expect(await ack(device, [message], 'started')).toMatchObject([{ error: { code: 'conflict' } }]);
    await pass(HOUR, stub);
    expect((await device.receive()).items).toEqual([]);
  });

  test('for an earlier attempt cannot disturb the present one, but can finish it', async () => {
    const { device, dispatched, redelivered } = await scene();
    const message = await dispatched();
    await ack(device, [message], 'busy', { delaySeconds: 60 });
    await redelivered();
    for (const outcome of ['started', 'busy', 'failed'] as const)
      expect(await ack(device, [message], outcome, { attempt: 1 })).toMatchObject([
        { state: 'dispatched', error: { code: 'conflict' } },
      ]);
    expect(await ack(device, [message], 'done', { attempt: 1 })).toMatchObject([{ state: 'runtime_acked' }]);
  });

  test('is good only from the recipient, and only for what has left', async () => {
    const { w, turn, alice, device, sessionId, dispatched } = await scene();
    const out = await dispatched();
    const waiting = await turn.send({ sessionId, payload: 2 });
    const unknown = { state: null, error: { code: 'not_found' } };
    expect(await ack(await deviceOf(alice), [out], 'done')).toMatchObject([unknown]);
    expect(
      await ack(device, [waiting, out, { sessionId: 'nonsense', messageId: 'a' }], 'failed', {
        reason: 'no disk',
      }),
    ).toMatchObject([unknown, { state: 'failed' }, unknown]);
    expect(await w.getDelivery(out)).toMatchObject({ reason: 'no disk' });
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ stopped: 1, exposed: 0, delivered: 1 });
  });
});

describe('time', () => {
  test('fails a message at its own expiry, though no alarm has rung', async () => {
    const { w, turn, device, sessionId } = await scene();
    const message = idOf(await turn.send({ sessionId, payload: 'stale', ttlSeconds: 60 }));
    await turn.send({ sessionId, payload: 'fresh' });
    await pass(60 * SECOND);
    expect(payloads(await take(device, 1))).toEqual(['fresh']);
    expect(await w.getDelivery(message)).toMatchObject({ state: 'failed', reason: 'expired', attempts: 0 });
  });

  test('removes what is finished after 7 days, and an unread reply after 30', async () => {
    const { w, alice, bob, device, sessionId, stub, dispatched } = await scene();
    const [done, read, unread] = [await dispatched(), await dispatched(), await dispatched()];
    await ack(device, [done], 'done');
    for (const message of [read, unread]) await bob.reply({ ...message, payload: 'answer' });
    await alice.getDelivery(read);
    const kept = async () => (await w.listDeliveries({ sessionId })).items.map((item) => item.seq);

    await pass(7 * DAY - HOUR, stub);
    expect(await kept()).toEqual([1, 2, 3]);
    await pass(HOUR, stub);
    expect(await kept()).toEqual([3]);
    await pass(23 * DAY - HOUR, stub);
    expect(await kept()).toEqual([3]);
    await pass(HOUR, stub);
    expect(await kept()).toEqual([]);
    expect(await sql(stub, 'SELECT seq FROM replies')).toEqual([]);
  });
});

describe('a request', () => {
  async function asked() {
    const world = await scene();
    const looks = intercept(Session, 'watch', (proceed) => proceed());
    const answer = world.turn.request({ sessionId: world.sessionId, payload: 'question', waitSeconds: 60 });
    answer.catch(() => undefined);
    const message = idOf((await take(world.device, 1))[0]!);
    await eventually(() => expect(looks).toHaveBeenCalled());
    return { ...world, answer, message };
  }

  test('is answered by the one reply, which may come after "done"', async () => {
    const { w, alice, bob, device, answer, message } = await asked();
    await ack(device, [message], 'done');
    await refused(alice.reply({ ...message, payload: 'own' }), 'not_found');
    await bob.reply({ ...message, payload: 42 });
    expect(await answer).toMatchObject({ reply: { payload: 42 }, state: 'runtime_acked' });
    await refused(bob.reply({ ...message, payload: 43 }), 'conflict');
    expect((await w.getDelivery(message)).reply).toEqual({});
    expect(await w.getDelivery({ ...message, include: 'payload' })).toMatchObject({
      payload: 'question',
      reply: { payload: 42 },
    });
  });

  test('ends without a reply when the delivery fails, or the time is up', async () => {
    const { turn, bob, device, sessionId, answer, message } = await asked();
    await ack(device, [message], 'failed');
    expect(await answer).toMatchObject({ reply: null, state: 'failed' });
    const unanswered = await turn.request({ sessionId, payload: 2, waitSeconds: 0.05 });
    expect(unanswered).toMatchObject({ reply: null, state: 'queued' });
    await refused(bob.reply({ ...idOf(unanswered), payload: 'early' }), 'not_found');
  });

  test("ends with the route's own code when its session does, and the handler's reply is refused", async () => {
    const { w, bob, device, sessionId, answer, message } = await asked();
    await ack(device, [message], 'started');
    await w.revokeSession({ id: sessionId });
    expect((await refused(answer, 'route_lease_revoked')).details).toMatchObject(message);
    await refused(bob.reply({ ...message, payload: 42 }), 'route_lease_revoked');
  });

  test('leaves its sender the reply after a close, and not after a revoke', async () => {
    const { w, turn, bob, sessionId, answer, message } = await asked();
    await bob.reply({ ...message, payload: 42 });
    await answer;
    await turn.closeSession({ id: sessionId });
    expect(await turn.getDelivery(message)).toMatchObject({ reply: { payload: 42 } });
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ session: { status: 'closed' } });
    expect(await turn.getDelivery(message)).toMatchObject({ reply: null });
  });
});

describe('a backlog', () => {
  test.each([101, 1000, 10_000])('of %i is dispatched in order and acknowledged', async (count) => {
    const { w, alice, device, sessionId } = await scene();
    await sendMany(alice, sessionId, count);
    const got = [];
    while (got.length < count) {
      const messages = await take(device, Math.min(100, count - got.length), { ackSeconds: 3600 });
      got.push(...payloads(messages));
      await ack(device, messages, 'done');
    }
    expect(got).toEqual(upTo(count));
    expect(await w.getSession({ id: sessionId })).toMatchObject({ backlog: 0, tally: { delivered: count } });
  });

  async function expectCascade({ w, device, sessionId, stub }: Scene, count: number) {
    await take(device, 100, { ackSeconds: 3600 });
    const costs = meter(Session, 'sync');
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ stopped: count - 100, exposed: 100 });
    expect(costs[0]!.written).toBeLessThan(15);
    expect(costs[0]!.read).toBeLessThan(50);

    const rewritten = async () =>
      (await sql(stub, "SELECT count(*) AS n FROM deliveries WHERE state = 'revoked'"))[0]!.n;
    await runDurableObjectAlarm(stub);
    expect(await rewritten()).toBe(Math.min(count, BATCH.rows));
    await pass(0, stub);
    expect(await rewritten()).toBe(count);
    await pass(8 * DAY, stub);
    expect(await sql(stub, 'SELECT seq FROM deliveries')).toEqual([]);
  }

  test.each([101, 1000])('of %i is revoked by one small write, and rewritten in batches', async (count) => {
    const world = await scene();
    await sendMany(world.alice, world.sessionId, count);
    await expectCascade(world, count);
  });

  test('is full at 10,000, has room again as they finish, and is revoked like any other', async () => {
    const world = await scene();
    const { alice, device, sessionId } = world;
    await sendMany(alice, sessionId, 9999);
    await refused(alice.sendBatch({ sessionId, messages: [{ payload: 1 }, { payload: 2 }] }), 'backlog_full');
    await alice.send({ sessionId, id: 'last', payload: 1 });
    const out = await take(device, 1, { ackSeconds: 3600 });
    expect(await refused(alice.send({ sessionId, payload: 2 }), 'backlog_full')).toMatchObject({
      retryable: true,
    });
    expect(await alice.send({ sessionId, id: 'last', payload: 1 })).toMatchObject({ duplicate: true });
    await ack(device, out, 'done');
    expect(await alice.send({ sessionId, payload: 2 })).toMatchObject({ seq: 10_001 });
    await expectCascade(world, 10_000);
  });

  test("is refused more within a second of its object's storage filling, and can still be worked off", async () => {
    const { alice, bob, device, sessionId } = await scene();
    const { messageId } = await alice.send({ sessionId, payload: 1 });
    const full = vi.spyOn(Database.prototype, 'bytes', 'get').mockReturnValue(LIMITS.sessionBytes + 1);
    await pass(SECOND);
    await refused(alice.send({ sessionId, payload: 2 }), 'backlog_full');
    const out = await take(device, 1);
    await refused(bob.reply({ sessionId, messageId, payload: 1 }), 'backlog_full');
    await ack(device, out, 'done');
    full.mockRestore();
    await pass(SECOND);
    expect(await alice.send({ sessionId, payload: 2 })).toMatchObject({ seq: 2 });
  });

  test('with a damaged row is dispatched and revoked around it', async () => {
    const { w, turn, device, sessionId, stub } = await scene();
    await sendMany(turn, sessionId, 3);
    await sql(stub, "UPDATE deliveries SET context = '{' WHERE seq = 1");
    expect(payloads(await take(device, 2))).toEqual([1, 2]);
    await w.revokeSession({ id: sessionId });
    await pass(2 * HOUR, stub);
    expect(await sql(stub, "SELECT seq FROM deliveries WHERE state = 'revoked'")).toEqual([
      { seq: 2 },
      { seq: 3 },
    ]);
    expect((await w.listDeliveries({ sessionId, state: 'revoked' })).items).toHaveLength(3);
  });

  test('is listed by page in either order, and by state', async () => {
    const { w, turn, device, sessionId } = await scene();
    await sendMany(turn, sessionId, 5);
    await ack(device, await take(device, 2), 'done');
    const seqs = async (query: object) => {
      const all = [];
      for await (const { seq } of w.paginate('listDeliveries', { sessionId, limit: 2, ...query }))
        all.push(seq);
      return all;
    };
    expect(await seqs({})).toEqual([1, 2, 3, 4, 5]);
    expect(await seqs({ order: 'desc' })).toEqual([5, 4, 3, 2, 1]);
    expect(await seqs({ order: 'desc', state: 'queued' })).toEqual([5, 4, 3]);
    expect(await seqs({ state: 'runtime_acked' })).toEqual([1, 2]);
  });
});

describe('going quiet', () => {
  const CASES: [string, number, (world: Scene) => Promise<unknown>][] = [
    ['an unused session', 30, () => Promise.resolve()],
    ['a drained session', 7, async ({ device, dispatched }) => ack(device, [await dispatched()], 'done')],
    ['a session whose device is offline', 4, ({ dispatched }) => dispatched()],
    ['a held session', 4, ({ w, dispatched }) => dispatched().then(() => w.suspendAgent({ id: 'bob' }))],
    [
      'an ended session',
      7,
      ({ w, sessionId, dispatched }) => dispatched().then(() => w.revokeSession({ id: sessionId })),
    ],
  ];

  test.each(CASES)('%s sleeps until its deadline in %i days, and at last for good', async (_, days, act) => {
    const world = await scene();
    await act(world);
    const { w, stub } = world;
    const others = [inboxStub(w), directoryStub(w)];
    for (const _ of upTo(4)) await pass(60 * SECOND, stub, ...others);
    expect(((await alarmOf(stub))! - Date.now()) / DAY).toBeCloseTo(days, 1);
    expect(await alarmOf(inboxStub(w))).toBeNull();
    // An ended session is the directory's to clean up.
    expect((await alarmOf(directoryStub(w))) ?? Infinity).toBeGreaterThan(Date.now() + 29 * DAY);

    for (const _ of upTo(10)) await pass(15 * DAY, stub, ...others);
    for (const object of [stub, ...others]) expect(await alarmOf(object)).toBeNull();
  });
});
