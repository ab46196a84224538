import { runDurableObjectAlarm } from 'cloudflare:test';
import { describe, expect, test } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { Inbox } from '../../../durable-objects/inbox/inbox.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import type { SessionTerms } from '../../../src/transport/lease.ts';
import { alarmOf, hasStorage, intercept, ring, sql } from '../../support/faults.ts';
import {
  ack,
  as,
  can,
  deviceOf,
  env,
  refused,
  sendTo,
  take,
  turnOf,
  workspace,
} from '../../support/world.ts';
import {
  breakMethod,
  connect,
  directoryStub,
  eventsOf,
  gate,
  stopClock,
  HOUR,
  idOf,
  inboxStub,
  inMs,
  meter,
  pass,
  payloads,
  restart,
  SECOND,
  sendMany,
  sessionStub,
  stateOf,
  upTo,
} from '../../transport/support.ts';

async function parked() {
  stopClock();
  const w = await workspace();
  const bob = await w.agent('bob');
  const alice = await w.agent('alice', sendTo('bob'));
  const receipt = await alice.send({ to: 'bob', payload: 'parked' });
  expect(receipt.parked).toBe(true);
  return { w, alice, bob, message: idOf(receipt), id: receipt.sessionId };
}

describe('a parked message', () => {
  test.each([
    'activate alarm revoke',
    'activate revoke alarm',
    'alarm activate revoke',
    'alarm revoke activate',
    'revoke activate alarm',
    'revoke alarm activate',
  ])('is never dispatched once revoked: %s', async (order) => {
    const { w, bob, message, id } = await parked();
    const steps: Record<string, () => Promise<unknown>> = {
      activate: () => deviceOf(bob),
      alarm: () => pass(2 * SECOND, sessionStub(w, id), inboxStub(w)),
      revoke: async () =>
        expect(await w.revokeSession({ id })).toMatchObject({ complete: true, stopped: 1, exposed: 0 }),
    };
    for (const step of order.split(' ')) await steps[step]!();

    expect((await bob.receive()).items).toEqual([]);
    expect(await w.getDelivery(message)).toMatchObject({
      state: 'revoked',
      attempts: 0,
      firstDispatchedAt: null,
    });
  });

  test('is not dispatched to a socket whose pull was already on its way', async () => {
    const { w, bob, message, id } = await parked();
    const pull = gate(Session, 'dispatch', sessionStub(w, id), 'before');
    const socket = await connect((await deviceOf(bob)).token);
    await pull.reached();
    expect(await w.revokeSession({ id })).toMatchObject({ complete: true, stopped: 1 });
    pull.open();

    const other = await w.openSession({ from: 'bob', to: 'bob' });
    await w.grant('bob', [sendTo('bob')]);
    await bob.send({ sessionId: other.id, payload: 'later' });
    expect(payloads(await socket.messages(1))).toEqual(['later']);
    expect(await w.getDelivery(message)).toMatchObject({ state: 'revoked', attempts: 0 });
  });

  test('goes out in order to the first receive of a device that appears', async () => {
    const { w, alice, bob, message, id } = await parked();
    await alice.send({ to: 'bob', payload: 'second' });
    expect(await w.getDelivery(message)).toMatchObject({ state: 'queued', parked: true });

    expect(payloads((await bob.receive()).items)).toEqual(['parked', 'second']);
    expect(await w.getSession({ id })).toMatchObject({
      status: 'active',
      route: { device: 'default', epoch: 1 },
    });
  });

  test('goes out by alarm if its session could not be told of the device', async () => {
    const { w, bob, id } = await parked();
    const fault = breakMethod(Session, 'learnRoute', sessionStub(w, id));
    const device = await deviceOf(bob);
    expect(device.complete).toBe(false);
    fault.mockRestore();

    await pass(2 * SECOND, inboxStub(w));
    expect(payloads(await take(device, 1))).toEqual(['parked']);
  });
});

describe('an ending', () => {
  const UNFINISHED = [
    'dispatched',
    'device_acked',
    'runtime_pending',
    'queued_busy',
    'runtime_unavailable',
    'queued',
  ];
  const ACKS = [undefined, 'received', 'started', 'busy', 'unavailable'] as const;
  const LIFE_MS = 600 * SECOND;

  /** One delivery in each unfinished state, then one that is done. */
  async function inEveryState(way: string) {
    stopClock();
    const w = await workspace();
    const bob = await w.agent('bob', can('messages/alice', 'reply'));
    const alice = await w.agent('alice', sendTo('bob'));
    const device = await deviceOf(bob);
    const collaboration = await w.createCollaboration({
      name: 'launch',
      expiresAt: inMs(way === 'collaboration expiry' ? LIFE_MS : HOUR),
    });
    const expiresAt = way === 'expiry' ? inMs(LIFE_MS) : undefined;
    const { id } = await w.openSession({
      from: 'alice',
      to: 'bob',
      collaborationId: collaboration.id,
      expiresAt,
    });
    await sendMany(alice, id, 6);
    const [done, ...out] = await take(device, 6, { ackSeconds: 3600 });
    await ack(device, [done!], 'done');
    for (const [n, outcome] of ACKS.entries())
      if (outcome) await ack(device, [out[n]!], outcome, { delaySeconds: 3600 });
    const unfinished = [...out, await alice.send({ sessionId: id, payload: 'waiting' })];
    const stored = async () =>
      (await sql(sessionStub(w, id), 'SELECT state FROM deliveries ORDER BY seq')).map((row) => row.state);
    expect(await stored()).toEqual(['runtime_acked', ...UNFINISHED]);
    return { w, alice, bob, id, collaboration, unfinished, stored };
  }

  type Scene = Awaited<ReturnType<typeof inEveryState>>;
  const WAYS: [string, string, string, (scene: Scene) => unknown][] = [
    ['a revoke', 'revoked', 'route_lease_revoked', ({ w, id }) => w.revokeSession({ id })],
    ['a close by the sender', 'closed', 'route_lease_closed', ({ alice, id }) => alice.closeSession({ id })],
    ['a close by the recipient', 'closed', 'route_lease_closed', ({ bob, id }) => bob.closeSession({ id })],
    ['expiry', 'expired', 'route_lease_expired', () => pass(LIFE_MS)],
    ['a move', 'moved', 'route_moved', ({ bob }) => deviceOf(bob, { device: 'other', move: true })],
    ['a halt of the sender', 'revoked', 'route_lease_revoked', ({ w }) => w.haltAgent({ id: 'alice' })],
    ['a halt of the recipient', 'revoked', 'route_lease_revoked', ({ w }) => w.haltAgent({ id: 'bob' })],
    [
      'collaboration revoke',
      'revoked',
      'collaboration_ended',
      ({ w, collaboration }) => w.revokeCollaboration({ id: collaboration.id }),
    ],
    ['collaboration expiry', 'expired', 'collaboration_ended', () => pass(LIFE_MS)],
  ];

  test.each(WAYS)('by %s revokes every unfinished state for good', async (way, status, code, end) => {
    const scene = await inEveryState(way);
    const { w, alice, bob, id, unfinished, stored } = scene;
    const final = ['runtime_acked', ...UNFINISHED.map(() => 'revoked')];
    await end(scene);

    // No alarm has rung, so the rows are as they were, and reads show the ending all the same.
    expect(await stored()).toEqual(['runtime_acked', ...UNFINISHED]);
    const { items } = await w.listDeliveries({ sessionId: id, state: 'revoked' });
    expect(items).toMatchObject(UNFINISHED.map(() => ({ state: 'revoked', reason: code })));
    expect((await w.listDeliveries({ sessionId: id, state: 'queued' })).items).toEqual([]);
    if (way !== 'a halt of the sender')
      await refused(alice.send({ sessionId: id, payload: 1 }), code as never);

    if (way !== 'a halt of the recipient') {
      const device = await deviceOf(bob, { move: true });
      expect((await device.receive()).items).toEqual([]);
      await refused(bob.reply({ ...idOf(unfinished[0]!), payload: 1 }), code as never);
      for (const outcome of ['done', 'started', 'received', 'busy', 'unavailable', 'failed'] as const) {
        expect(await ack(device, unfinished, outcome)).toMatchObject(
          unfinished.map(() => ({ state: 'revoked', error: { code } })),
        );
      }
    }
    await pass(2 * HOUR, sessionStub(w, id), inboxStub(w), directoryStub(w));
    await restart(sessionStub(w, id));
    expect(await stored()).toEqual(final);
    expect(await w.getSession({ id })).toMatchObject({
      status,
      backlog: 0,
      tally: { stopped: 1, exposed: 5, delivered: 1 },
    });
  });

  test('counts each accepted message once, under concurrent sends and receives', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const [accepted, seen, finished] = [new Set<string>(), new Set<string>(), new Set<string>()];
    let revoking: ReturnType<typeof w.revokeSession> | undefined;
    let isOver = false;

    const sender = async () => {
      for (;;) {
        const receipt = await turn.send({ sessionId, payload: 0 }).catch((error) => error);
        if (!receipt.messageId) return expect(receipt.code).toBe('route_lease_revoked');
        accepted.add(receipt.messageId);
      }
    };
    const receiver = async () => {
      while (!isOver) {
        const { items } = await device.receive({ max: 2, ackSeconds: 3600 });
        for (const { messageId } of items) {
          expect(seen).not.toContain(messageId);
          seen.add(messageId);
        }
        const [first] = items.length > 0 ? await ack(device, items.slice(0, 1), 'done') : [];
        if (first && !first.error) finished.add(first.messageId);
        if (finished.size >= 10)
          revoking ??= w.revokeSession({ id: sessionId }).finally(() => (isOver = true));
      }
    };
    await Promise.all([...upTo(6).map(sender), ...upTo(3).map(receiver)]);

    const { items } = await w.listDeliveries({ sessionId, limit: 1000 });
    const left = items.filter((item) => item.firstDispatchedAt).map((item) => item.messageId);
    expect(new Set(items.map((item) => item.messageId))).toEqual(accepted);
    expect(left).toEqual(expect.arrayContaining([...seen]));
    expect(await revoking).toMatchObject({
      complete: true,
      stopped: accepted.size - left.length,
      exposed: left.length - finished.size,
      delivered: finished.size,
    });
  });

  test('keeps from a slow receive the mail that the receive had already gathered', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    await turn.send({ sessionId, payload: 1 });
    const pull = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
    const receiving = device.receive({ waitSeconds: 1 });
    await pull.reached();
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ complete: true, exposed: 1 });
    pull.open();
    expect((await receiving).items).toEqual([]);
  });

  test('is not complete until the inbox has been told', async () => {
    stopClock();
    const w = await workspace();
    const { turn, sessionId } = await w.pair();
    const fault = breakMethod(Inbox, 'sessionEnded', inboxStub(w));
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ complete: false });
    await refused(turn.send({ sessionId, payload: 1 }), 'route_lease_revoked');
    fault.mockRestore();
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ complete: true });
  });

  test('that overtakes the opening leaves a session that was never live', async () => {
    stopClock();
    const w = await workspace();
    const { turn } = await w.pair();
    const lost: SessionTerms[] = [];
    const fault = intercept(Session, 'sync', (_proceed, _instance, [charter]) => void lost.push(charter));
    const { id } = await w.openSession({ from: 'alice', to: 'bob' });
    await refused(turn.send({ sessionId: id, payload: 1 }), 'unavailable');
    fault.mockRestore();
    expect(await w.revokeSession({ id })).toMatchObject({ complete: true });

    await (sessionStub(w, id) as any).sync(lost.find((charter) => charter.id === id));
    await refused(turn.send({ sessionId: id, payload: 1 }), 'route_lease_revoked');
  });

  test('that overtakes the registration leaves nothing registered in the inbox', async () => {
    const w = await workspace();
    const { sessionId } = await w.pair();
    await w.revokeSession({ id: sessionId });
    await (inboxStub(w) as any).register(sessionId, 'alice');
    expect(await sql(inboxStub(w), 'SELECT id FROM sessions')).toEqual([]);
  });

  test('is recorded under the route, with every step before it and no payload', async () => {
    stopClock();
    const w = await workspace();
    const { turn, device, sessionId, alice } = await w.pair();
    const message = await turn.send({ sessionId, payload: 'confidential' });
    await ack(device, await take(device, 1), 'started');
    await w.revokeSession({ id: sessionId });
    await w.getDelivery(idOf(message));
    const error = await refused(
      turn.request({ sessionId, payload: 'confidential' }),
      'message_request_not_accepted',
    );
    expect(error.details.cause).toBe('route_lease_revoked');

    const events = await eventsOf(sessionStub(w, sessionId));
    expect(events).toMatchObject([
      { type: 'session.activate' },
      { type: 'message.send', outcome: 'allowed', agent: 'alice', grantId: alice.grantId },
      { type: 'message.dispatch', traceId: turn.traceId },
      { type: 'message.ack', agent: 'bob' },
      { type: 'session.end', outcome: 'ended', details: { exposed: 1 } },
      { type: 'message.revoke', outcome: 'ended', messageId: message.messageId },
      { type: 'message.send', outcome: 'refused', kind: 'route', code: 'route_lease_revoked' },
    ]);
    expect(JSON.stringify(events)).not.toContain('confidential');
  });
});

describe('a send', () => {
  test.each(['before', 'after'])(
    'aborted just %s its commit and then retried makes one delivery',
    async (when) => {
      stopClock();
      const w = await workspace();
      const { turn, device, sessionId } = await w.pair();
      const stub = () => sessionStub(w, sessionId);
      await pass(2 * SECOND, stub());
      await runDurableObjectAlarm(stub());
      const idleAlarm = await alarmOf(stub());
      const deafInbox = breakMethod(Inbox, 'notice', inboxStub(w));
      const crash = intercept(Session, 'send', async (proceed, instance) => {
        proceed();
        if (when === 'after') await stateOf(instance).storage.sync();
        stateOf(instance).abort('crashed');
      });
      const message = { sessionId, id: 'once', payload: 1 };
      await refused(turn.send(message), 'unavailable');
      crash.mockRestore();

      // The row and its alarm stand or fall together.
      expect(await sql(stub(), 'SELECT seq FROM deliveries')).toHaveLength(when === 'after' ? 1 : 0);
      expect((await alarmOf(stub()))! < idleAlarm!).toBe(when === 'after');

      expect((await turn.send(message)).duplicate).toBe(when === 'after' ? true : undefined);
      expect(await alarmOf(stub())).toBeLessThanOrEqual(Date.now() + SECOND);
      deafInbox.mockRestore();
      await pass(5 * SECOND, stub());
      expect(await take(device, 1)).toMatchObject([{ messageId: 'once', seq: 1, attempt: 1 }]);
      expect((await w.listDeliveries({ sessionId })).items).toHaveLength(1);
    },
  );

  test('waits for two objects, writes in one, and costs the same rows whatever the backlog', async () => {
    stopClock();
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const called: string[] = [];
    const counting = Object.entries(env).flatMap(([name, binding]) => {
      const getByName = (object: string) => (called.push(name), binding.getByName(object));
      return binding.getByName ? [[name, { getByName }]] : [];
    });
    const overrides = Object.fromEntries(counting);
    const [admissions, writes] = [meter(Agent, 'admitTurn'), meter(Session, 'send')];
    const measure = async (address: object) => {
      called.length = 0;
      await as(turn.token, { overrides }).send({ ...address, payload: 0 });
      expect(called).toEqual(['AGENT', 'SESSION']);
      expect(admissions.at(-1)!.written).toBe(0);
      return writes.at(-1)!;
    };

    for (const payload of upTo(3)) await turn.send({ to: 'bob', payload });
    const withFew = await measure({ sessionId });
    expect(withFew.written).toBeGreaterThan(0);
    await sendMany(turn, sessionId, 2000);
    expect(await measure({ sessionId })).toEqual(withFew);
    expect(await measure({ to: 'bob' })).toEqual(withFew);

    called.length = 0;
    await as(device.token, { overrides }).receive();
    expect(called).toEqual(['INBOX']);
  });

  test('that repeats an id gets the first receipt, even after the ending, unless its payload differs', async () => {
    const w = await workspace();
    const { turn, sessionId } = await w.pair();
    const first = await turn.send({ sessionId, id: 'a', payload: { x: 1, y: 2 } });
    const again = { sessionId, id: 'a', payload: { y: 2, x: 1 } };
    expect(await turn.send(again)).toEqual({ ...first, duplicate: true });
    await refused(turn.send({ ...again, payload: 2 }), 'conflict');

    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ stopped: 1 });
    expect(await turn.send(again)).toEqual({ ...first, duplicate: true });
    await refused(turn.send({ ...again, payload: 2 }), 'route_lease_revoked');
    await refused(
      turn.sendBatch({ sessionId, messages: [{ id: 'a', payload: again.payload }, { payload: 3 }] }),
      'route_lease_revoked',
    );
  });

  test('of a batch takes all or none', async () => {
    const w = await workspace();
    const { turn, sessionId } = await w.pair();
    await turn.send({ sessionId, id: 'a', payload: 1 });
    const batch = (...messages: [string, number][]) =>
      turn.sendBatch({ sessionId, messages: messages.map(([id, payload]) => ({ id, payload })) });
    await refused(batch(['b', 2], ['a', 9]), 'conflict');
    await refused(batch(['b', 2], ['b', 2]), 'invalid_request');
    expect((await batch(['c', 3], ['a', 1])).items).toMatchObject([{ seq: 2 }, { seq: 1, duplicate: true }]);
  });

  test("on another's session, or one that was never opened, finds nothing and stores nothing", async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const carol = await turnOf(await w.agent('carol', sendTo('bob')));
    await refused(carol.send({ sessionId, payload: 1 }), 'not_found');
    await refused(carol.listDeliveries({ sessionId }), 'not_found');

    const unknown = (await (await workspace()).pair()).sessionId;
    await refused(turn.send({ sessionId: unknown, payload: 1 }), 'not_found');
    await refused(w.revokeSession({ id: unknown }), 'not_found');
    expect(await ack(device, [{ sessionId: unknown, messageId: 'a' }], 'done')).toMatchObject([
      { state: null, error: { code: 'not_found' } },
    ]);
    await ring(sessionStub(w, unknown));
    expect(await hasStorage(sessionStub(w, unknown))).toBe(false);
  });
});
