import fc from 'fast-check';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { Inbox } from '../../../durable-objects/inbox/inbox.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { alarmOf, intercept, ring, sql } from '../../support/faults.ts';
import { ack, as, deviceOf, refused, sendTo, take, workspace, type Workspace } from '../../support/world.ts';
import {
  breakMethod,
  connect,
  eventually,
  gate,
  HOUR,
  idOf,
  inboxStub,
  meter,
  pass,
  payloads,
  restart,
  SECOND,
  sendMany,
  sessionStub,
  stopClock,
  upTo,
} from '../../transport/support.ts';
import { anyFrame, hugeFrames } from './frames.ts';

beforeEach(stopClock);

const flagged = (w: Workspace, count: number) =>
  eventually(async () =>
    expect(await sql(inboxStub(w), 'SELECT id FROM sessions WHERE flagged_ms')).toHaveLength(count),
  );

describe('a poll', () => {
  test('takes equal shares from the sessions that have mail, and takes turns among them', async () => {
    const w = await workspace();
    const { turn, device, sessionId: busy } = await w.pair();
    const open = async () => (await w.openSession({ from: 'alice', to: 'bob' })).id;
    const ids = [busy, await open(), await open()];
    for (const id of ids) await sendMany(turn, id, id === busy ? 100 : 5);
    await flagged(w, 3);
    const sources = async (max: number) =>
      (await device.receive({ max })).items.map((item) => item.sessionId);

    expect((await sources(9)).sort()).toEqual([...ids, ...ids, ...ids].sort());
    expect([...(await sources(1)), ...(await sources(1)), ...(await sources(1))].sort()).toEqual(
      [...ids].sort(),
    );
    expect(await sources(50)).toHaveLength(50);
  });

  test('that waits for some senders is left asleep by the others', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const carol = await w.agent('carol', sendTo('bob'));
    const [waits, looks] = [meter(Inbox, 'waitForMail'), meter(Inbox, 'receive')];
    const polling = device.receive({ senders: ['carol'], waitSeconds: 60 });
    await eventually(() => expect(waits).toHaveLength(1));
    await turn.send({ sessionId, payload: 'from alice' });
    await flagged(w, 1);
    await carol.send({ to: 'bob', payload: 'from carol' });
    expect(payloads((await polling).items)).toEqual(['from carol']);
    expect(looks).toHaveLength(2);
  });

  test('answers with at most 4 MiB, and leaves the rest for the next', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const messages = upTo(10).map(() => ({ payload: 'x'.repeat(LIMITS.payloadBytes - 2) }));
    for (const _ of upTo(2)) await turn.sendBatch({ sessionId, messages });
    const first = await device.receive({ max: 100, waitSeconds: 60 });
    expect(JSON.stringify(first).length).toBeLessThanOrEqual(LIMITS.receiveBytes);
    expect((await take(device, 20 - first.items.length)).at(-1)).toMatchObject({ seq: 20, attempt: 1 });
  });

  test('is served around a session that fails, which is asked again later', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const other = await w.openSession({ from: 'alice', to: 'bob' });
    await turn.send({ sessionId, payload: 'late' });
    await turn.send({ sessionId: other.id, payload: 'prompt' });
    await flagged(w, 2);
    const fault = breakMethod(Session, 'dispatch', sessionStub(w, sessionId));
    expect(payloads((await device.receive()).items)).toEqual(['prompt']);
    expect(fault).toHaveBeenCalledTimes(2);
    fault.mockRestore();
    await pass(SECOND);
    expect(payloads((await device.receive()).items)).toEqual(['late']);
  });

  test('whose key is revoked while it gathers gets nothing, and the mail is offered again at once', async () => {
    const w = await workspace();
    const { turn, bob, device, sessionId } = await w.pair();
    const successor = await deviceOf(as((await w.createAgentKey({ id: 'bob' })).key));
    await turn.send({ sessionId, payload: 1 });
    const pull = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
    const polling = refused(device.receive({ waitSeconds: 60 }), 'invalid_credential');
    await pull.reached();
    await w.revokeKey({ id: bob.keyId });
    pull.open();
    await polling;
    await ring(inboxStub(w));
    expect(await take(successor, 1)).toMatchObject([{ payload: 1, attempt: 2 }]);
  });
});

describe('no wake-up is lost', () => {
  test('when a notice overtakes the answer that said there was no more', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    await turn.send({ sessionId, payload: 1 });
    await flagged(w, 1);
    const pull = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
    const polling = device.receive({ max: 1 });
    await pull.reached();
    await turn.send({ sessionId, payload: 2 });
    await eventually(async () =>
      expect(await sql(inboxStub(w), 'SELECT notice FROM sessions')).toEqual([{ notice: 2 }]),
    );
    pull.open();
    expect(payloads((await polling).items)).toEqual([1]);
    expect(payloads((await device.receive()).items)).toEqual([2]);
  });

  test.each(['an ack', 'a reply', 'a missed deadline'])('when %s frees a slot', async (how) => {
    const w = await workspace();
    const { turn, bob, device, sessionId } = await w.pair();
    await sendMany(turn, sessionId, 101);
    const [first] = await take(device, 1, { ackSeconds: 10 });
    await take(device, 99, { ackSeconds: 3600 });
    expect((await device.receive()).items).toEqual([]);

    if (how === 'an ack') await ack(device, [first!], 'done');
    if (how === 'a reply') await bob.reply({ ...idOf(first!), payload: 0 });
    await pass(how === 'a missed deadline' ? 10 * SECOND : 0, sessionStub(w, sessionId));
    expect(payloads((await device.receive()).items)).toEqual([100]);
  });

  test('when a push breaks off: a flag beside a socket keeps an alarm', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const socket = await connect(device.token);
    await pass(10 * SECOND, inboxStub(w));
    expect(await alarmOf(inboxStub(w))).toBeNull();
    const fault = breakMethod(Session, 'dispatch', sessionStub(w, sessionId));
    await turn.send({ sessionId, payload: 1 });
    await eventually(async () =>
      expect(await sql(inboxStub(w), 'SELECT failures FROM sessions')).toEqual([{ failures: 1 }]),
    );
    fault.mockRestore();
    await pass(10 * SECOND, inboxStub(w));
    expect(payloads(await socket.messages(1))).toEqual([1]);
  });
});

describe('a device', () => {
  test('that reconnects under its names keeps its route, its mail and its other tokens', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    await sendMany(turn, sessionId, 2);
    const out = await take(device, 1);
    const again = await deviceOf(as((await w.createAgentKey({ id: 'bob' })).key));
    expect(again.route).toEqual(device.route);
    expect(await ack(again, out, 'done')).toMatchObject([{ state: 'runtime_acked' }]);
    expect(payloads(await take(device, 1))).toEqual([1]);
  });

  test('under other names must ask to move, and a bound key cannot be another', async () => {
    const w = await workspace();
    const { bob, sessionId } = await w.pair();
    await refused(bob.registerDevice({ device: 'b' }), 'conflict');
    await refused(bob.registerDevice({ runtime: 'b' }), 'conflict');
    const bound = as((await w.createAgentKey({ id: 'bob', device: 'b' })).key);
    await refused(bound.receive(), 'conflict');
    await refused(bound.registerDevice({ device: 'c', move: true }), 'conflict');
    expect(await w.getSession({ id: sessionId })).toMatchObject({ status: 'active' });

    expect((await bound.registerDevice({ move: true })).route).toEqual({
      device: 'b',
      runtime: 'default',
      epoch: 2,
    });
    expect(await bound.receive()).toEqual({ items: [] });
    await refused(bob.receive(), 'conflict');
  });

  test("that moves from A to B and back gives B none of A's mail, and revives nothing", async () => {
    const w = await workspace();
    const { turn, bob, device: a, sessionId } = await w.pair();
    const forA = idOf(await turn.send({ to: 'bob', payload: 'for A' }));
    const b = await deviceOf(bob, { device: 'b', move: true });
    await refused(a.receive(), 'invalid_credential');
    await refused(turn.send({ sessionId, payload: 0 }), 'route_moved');
    await turn.send({ to: 'bob', payload: 'for B' });
    expect(payloads((await b.receive({ waitSeconds: 60 })).items)).toEqual(['for B']);

    const back = await deviceOf(bob, { move: true });
    expect(back).toMatchObject({ complete: true, route: { device: 'default', epoch: 3 } });
    await refused(a.receive(), 'invalid_credential');
    await pass(HOUR);
    expect((await back.receive()).items).toEqual([]);
    expect(await w.getDelivery(forA)).toMatchObject({ state: 'revoked', reason: 'route_moved', attempts: 0 });
  });

  test('gets nothing from a session that has not heard of the move, which is not complete until it has', async () => {
    const w = await workspace();
    const { turn, bob, sessionId } = await w.pair();
    const message = idOf(await turn.send({ sessionId, payload: 'for A' }));
    await flagged(w, 1);
    const fault = breakMethod(Session, 'learnRoute', sessionStub(w, sessionId));
    const b = await deviceOf(bob, { device: 'b', move: true });
    expect(b.complete).toBe(false);
    expect((await b.receive()).items).toEqual([]);
    expect(await w.getDelivery(message)).toMatchObject({ state: 'revoked', attempts: 0 });
    expect((await deviceOf(bob, { device: 'b' })).complete).toBe(false);
    fault.mockRestore();
    expect((await deviceOf(bob, { device: 'b' })).complete).toBe(true);
  });

  test('that moves while a session is registering is the one that the session freezes', async () => {
    const w = await workspace();
    const { bob } = await w.pair();
    const registration = gate(Inbox, 'register', inboxStub(w), 'after');
    const opening = w.openSession({ from: 'alice', to: 'bob' });
    await registration.reached();
    await deviceOf(bob, { device: 'b', move: true });
    registration.open();
    expect(await opening).toMatchObject({ status: 'active', route: { device: 'b', epoch: 2 } });
  });

  test.each(['revoked', 'suspended', 'halted'])(
    'is not registered by a request admitted before its caller was %s',
    async (how) => {
      const w = await workspace();
      const bob = await w.agent('bob');
      const registration = gate(Inbox, 'registerDevice', inboxStub(w), 'before');
      const late = refused(
        bob.registerDevice(),
        how === 'suspended' ? 'agent_suspended' : 'invalid_credential',
      );
      await registration.reached();
      if (how === 'revoked') await w.revokeKey({ id: bob.keyId });
      else await (how === 'halted' ? w.haltAgent : w.suspendAgent)({ id: 'bob' });
      registration.open();
      await late;
      expect(await sql(inboxStub(w), 'SELECT hash FROM tokens')).toEqual([]);
    },
  );
});

describe('a socket', () => {
  async function connected(query = '') {
    const w = await workspace();
    const pair = await w.pair();
    return { w, ...pair, socket: await connect(pair.device.token, query) };
  }

  test("carries all of an agent's sessions in order, takes acks, and is told of an ending", async () => {
    const { w, turn, sessionId, socket } = await connected();
    const carol = await w.agent('carol', sendTo('bob'));
    await sendMany(turn, sessionId, 150);
    const first = await socket.messages(100);
    expect(await socket.ack(first, 'done')).toHaveLength(100);
    expect(payloads(await socket.messages(150))).toEqual(upTo(150));
    await carol.send({ to: 'bob', payload: { text: '"}\n' } });
    const messages = await socket.messages(151);
    expect(messages[150]).toMatchObject({ sender: 'carol', payload: { text: '"}\n' } });

    await w.revokeSession({ id: sessionId });
    expect(await socket.until('revoked')).toEqual([
      { type: 'revoked', sessionId, code: 'route_lease_revoked' },
    ]);
    expect(await socket.ack(messages.slice(149), 'started')).toMatchObject([
      { state: 'revoked', error: { code: 'route_lease_revoked' } },
      { state: 'runtime_pending' },
    ]);
  });

  test('that closes gives back at once what it had not acknowledged, and only that', async () => {
    const { w, turn, device, sessionId, socket } = await connected('?ackSeconds=3600');
    await sendMany(turn, sessionId, 3);
    await socket.ack((await socket.messages(3)).slice(0, 1), 'received');
    socket.ws.close(1000);
    await eventually(async () => expect(await sql(inboxStub(w), 'SELECT socket FROM holdings')).toEqual([]));
    await ring(inboxStub(w));
    expect((await device.receive()).items).toMatchObject([
      { payload: 1, attempt: 2 },
      { payload: 2, attempt: 2 },
    ]);
  });

  test.each(['socket', 'poll'])('that a restart dropped loses nothing to the next %s', async (next) => {
    const { w, turn, device, sessionId, socket } = await connected('?ackSeconds=3600');
    await turn.send({ sessionId, payload: 1 });
    await socket.messages(1);
    await restart(inboxStub(w));
    await restart(sessionStub(w, sessionId));

    const successor = next === 'socket' ? await connect(device.token) : void (await device.receive());
    await ring(inboxStub(w));
    expect(await (successor?.messages(1) ?? take(device, 1))).toMatchObject([{ payload: 1, attempt: 2 }]);
  });

  test('that is half-open costs a message nothing, and gives way to one that works', async () => {
    const { w, turn, device, sessionId, socket: silent } = await connected();
    const message = idOf(await turn.send({ sessionId, payload: 1 }));
    for (const attempt of upTo(LIMITS.attempts + 2)) {
      await silent.messages(attempt + 1);
      if (attempt <= LIMITS.attempts)
        for (const _ of upTo(2)) await pass(60 * SECOND, sessionStub(w, sessionId));
    }
    const working = await connect(device.token);
    await silent.closed(4408);
    await ring(inboxStub(w));
    await working.ack(await working.messages(1), 'done');
    expect(await w.getDelivery(message)).toMatchObject({ state: 'runtime_acked', attempts: 8 });
  });

  test('shares the mail with its replicas, each message going to one', async () => {
    const { turn, bob, sessionId, socket } = await connected();
    const replica = await connect((await deviceOf(bob)).token);
    await sendMany(turn, sessionId, 40);
    const shares = () =>
      [socket, replica].map((each) => each.frames('message').map((frame) => frame.message.payload));
    await eventually(() =>
      expect(
        shares()
          .flat()
          .sort((a, b) => a - b),
      ).toEqual(upTo(40)),
    );
    for (const share of shares()) expect(share.length).toBeGreaterThanOrEqual(10);
  });

  test('answers each bad frame by name, and stays open', async () => {
    const { turn, sessionId, socket } = await connected();
    const frames = [
      '{',
      'null',
      new Uint8Array(3),
      '{"type":"ack","acks":[],"id":"mine"}',
      '{"type":"hello","id":7}',
      ' '.repeat(LIMITS.bodyBytes + 1),
    ];
    // One at a time, since answers to different frames may come in any order.
    for (const [index, frame] of frames.entries()) {
      socket.ws.send(frame);
      await socket.until('error', index + 1);
    }
    const errors = await socket.until('error', frames.length);
    expect(errors.map(({ error }) => error.code)).toEqual([
      ...upTo(5).map(() => 'invalid_request'),
      'too_large',
    ]);
    expect(errors.map(({ id }) => id).filter(Boolean)).toEqual(['mine']);
    expect(errors[3].error.message).toContain('acks');
    await turn.send({ sessionId, payload: 1 });
    expect(payloads(await socket.messages(1))).toEqual([1]);
  });

  test('answers any frame once and briefly, logs no fault, and still works afterwards', async () => {
    const { w, turn, sessionId, socket } = await connected('?ackSeconds=3600');
    const logged = vi.spyOn(console, 'error');
    const target = idOf(await turn.send({ sessionId, payload: 1 }));
    await socket.messages(1);
    const answers = () => [...socket.frames('error'), ...socket.frames('acked')];
    let sent = 0;
    async function tryFrame(frame: string | Uint8Array) {
      socket.ws.send(frame);
      sent++;
      await vi.waitFor(() => expect(answers()).toHaveLength(sent), { timeout: 60_000, interval: 1 });
    }

    await fc.assert(fc.asyncProperty(anyFrame(target), tryFrame), {
      seed: 9,
      numRuns: 500,
      endOnFailure: true,
    });
    for (const frame of hugeFrames({ ...target, outcome: 'received' })) await tryFrame(frame);

    const codesIn = (all: any[]) => new Set(all.flatMap(({ error }) => error?.code ?? []));
    expect(codesIn(socket.frames('error'))).toEqual(new Set(['invalid_request', 'too_large']));
    expect(codesIn(socket.frames('acked').flatMap(({ items }) => items))).toEqual(
      new Set(['not_found', 'conflict']),
    );
    expect(Math.max(...answers().map((frame) => JSON.stringify(frame).length))).toBeLessThan(20_000);
    expect(logged).not.toHaveBeenCalled();

    const next = idOf(await turn.send({ sessionId, payload: 2 }));
    await eventually(() => expect(socket.frames('message').at(-1).message).toMatchObject(next));
    await socket.ack([next], 'done');
    expect(await w.getDelivery(next)).toMatchObject({ state: 'runtime_acked' });
    expect(answers()).toHaveLength(sent + 1);
  });

  test('is closed with 4401 when its own key is revoked, its agent moves, or its agent is halted', async () => {
    const { w, bob, socket } = await connected();
    const otherKey = as((await w.createAgentKey({ id: 'bob' })).key);
    const other = await connect((await deviceOf(otherKey)).token);
    await w.revokeKey({ id: bob.keyId });
    await socket.closed(4401);
    expect(await other.ack([{ sessionId: 'none', messageId: 'none' }], 'done')).toHaveLength(1);

    const moved = await connect((await deviceOf(otherKey, { device: 'b', move: true })).token);
    await other.closed(4401);
    await w.haltAgent({ id: 'bob' });
    await moved.closed(4401);
  });

  test('is pushed nothing from a session that ended while its answer was on the way', async () => {
    const { w, turn, sessionId, socket } = await connected();
    const carol = await w.agent('carol', sendTo('bob'));
    const pull = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
    await turn.send({ sessionId, payload: 'revoked' });
    await pull.reached();
    expect(await w.revokeSession({ id: sessionId })).toMatchObject({ complete: true, exposed: 1 });
    pull.open();
    await carol.send({ to: 'bob', payload: 'later' });
    expect(payloads(await socket.messages(1))).toEqual(['later']);
  });

  test("is pushed one session's mail while another is slow to answer", async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    await turn.send({ sessionId, payload: 'slow' });
    await (await w.agent('carol', sendTo('bob'))).send({ to: 'bob', payload: 'quick' });
    await flagged(w, 2);
    const pull = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
    const socket = await connect(device.token);
    await socket.messages(1);
    pull.open();
    expect(payloads(await socket.messages(2))).toEqual(['quick', 'slow']);
  });

  test('that closes while its mail is being gathered is gathered no more', async () => {
    const w = await workspace();
    const { turn, device, sessionId } = await w.pair();
    const socket = await connect(device.token);
    const pull = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
    const releases = intercept(Session, 'release', (proceed) => proceed());
    const closes = intercept(Inbox, 'webSocketClose', (proceed) => proceed());
    await turn.send({ sessionId, payload: 1 });
    await pull.reached();
    await turn.send({ sessionId, payload: 2 });
    await eventually(async () =>
      expect(await sql(inboxStub(w), 'SELECT notice FROM sessions')).toEqual([{ notice: 2 }]),
    );
    socket.ws.close(1000);
    await eventually(() => expect(closes).toHaveBeenCalled());
    pull.open();
    await eventually(() => ring(inboxStub(w)).then(() => expect(releases).toHaveBeenCalled()));
    expect(await take(device, 2)).toMatchObject([
      { payload: 1, attempt: 2 },
      { payload: 2, attempt: 1 },
    ]);
  });

  test('is pushed nothing if its key is revoked while its mail is being gathered', async () => {
    const { w, turn, bob, sessionId, socket } = await connected();
    const successor = await deviceOf(as((await w.createAgentKey({ id: 'bob' })).key));
    const pull = gate(Session, 'dispatch', sessionStub(w, sessionId), 'after');
    const releases = intercept(Session, 'release', (proceed) => proceed());
    await turn.send({ sessionId, payload: 1 });
    await pull.reached();
    await w.revokeKey({ id: bob.keyId });
    pull.open();
    await eventually(() => ring(inboxStub(w)).then(() => expect(releases).toHaveBeenCalled()));
    expect(await take(successor, 1)).toMatchObject([{ payload: 1, attempt: 2 }]);
    expect(socket.frames('message')).toEqual([]);
  });

  test('is closed with 4403 by a suspension, and after the resume its token gets all that was held', async () => {
    const { w, turn, device, sessionId, socket } = await connected();
    await turn.send({ sessionId, payload: 1 });
    await socket.messages(1);
    await w.suspendAgent({ id: 'bob' });
    await socket.closed(4403);
    await refused(device.receive(), 'agent_suspended');
    await turn.send({ sessionId, payload: 2 });
    await ring(inboxStub(w));

    await w.resumeAgent({ id: 'bob' });
    await ring(sessionStub(w, sessionId));
    expect(payloads(await (await connect(device.token)).messages(2))).toEqual([1, 2]);
  });
});
