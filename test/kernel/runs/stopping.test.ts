import { describe, expect, test } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { Directory } from '../../../durable-objects/directory/directory.ts';
import { Inbox } from '../../../durable-objects/inbox/inbox.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { beside, result } from '../../mcp/caller.ts';
import { mcp, setting } from '../../mcp/setting.ts';
import { intercept, stubOf } from '../../support/faults.ts';
import { ack, as, can, env, refused, take, turnOf, workspace } from '../../support/world.ts';
import {
  breakMethod,
  connect,
  directoryStub,
  eventually,
  gate,
  idOf,
  inboxStub,
  meter,
  payloads,
  sendMany,
  sessionStub,
  upTo,
} from '../../transport/support.ts';
import { causedBy, chain, RECALLED, stop } from './support.ts';

describe('a stop', () => {
  test('reaches an agent that joined, and says the same as its dry run and its repeat', async () => {
    const w = await workspace();
    const { carols, first, second } = await chain(w);
    await second.send({ to: 'carol', payload: 1 });
    await take(carols, 1, { ackSeconds: 3600 });
    const queued = await second.send({ to: 'carol', payload: 2 });
    const kid = as((await second.createAgent({ id: 'kid' })).key);
    await w.grant('bob.kid', [can('messages/carol', 'send')]);
    const kidsMail = await (await turnOf(kid)).send({ to: 'carol', payload: 3 });
    const figures = {
      complete: true,
      turns: 3,
      stopped: 2,
      exposed: 2,
      halted: ['bob.kid'],
      reached: ['carol'],
    };

    expect(await w.stopRun({ id: first.traceId, dryRun: true })).toMatchObject({
      ...figures,
      run: { status: 'open' },
    });
    await second.getReach();
    for (const dryRun of [false, false, true])
      expect(await w.stopRun({ id: first.traceId, dryRun })).toMatchObject({
        ...figures,
        run: { status: 'stopped' },
      });
    expect((await refused(second.getReach(), 'turn_ended')).details).toEqual({ cause: 'run_stopped' });
    for (const message of [queued, kidsMail])
      expect(await w.getDelivery(idOf(message))).toMatchObject(RECALLED);
    expect((await w.getSession({ id: queued.sessionId })).backlog).toBe(0);
  });

  test('refuses the acks and the reply of a recalled message, and tells the socket', async () => {
    const w = await workspace();
    const { alice, bob, device, sessionId, turn } = await w.pair();
    const socket = await connect(device.token);
    await sendMany(turn, sessionId, 2);
    await alice.send({ sessionId, payload: 'other' });
    const [done, running, other] = await socket.messages(3);
    await ack(device, [done], 'done');
    await stop(w, turn);
    expect(await socket.until('recalled')).toEqual([
      { type: 'recalled', sessionId, messageIds: [running.messageId], code: 'message_recalled' },
    ]);
    const acked = await ack(device, [running, other], 'started');
    expect(acked.map(({ error }) => error?.code)).toEqual(['message_recalled', undefined]);
    for (const message of [done, running])
      await refused(bob.reply({ ...idOf(message), payload: 1 }), 'message_recalled');
    await bob.reply({ ...idOf(other), payload: 1 });
  });

  test('frees the places that its messages had in flight, and recalls more than a batch', async () => {
    const w = await workspace();
    const { alice, device, sessionId, turn } = await w.pair();
    await sendMany(turn, sessionId, 1200);
    await take(device, 100, { ackSeconds: 3600 });
    await sendMany(await turnOf(alice), sessionId, 3);
    expect(await stop(w, turn)).toMatchObject({ complete: true, stopped: 1100, exposed: 100 });
    expect(payloads(await take(device, 3))).toEqual(upTo(3));
  });

  test("reads no row of other runs' mail", async () => {
    const w = await workspace();
    const { alice, sessionId } = await w.pair();
    const costs = meter(Session, 'stopRun');
    const turn = await turnOf(alice);
    await sendMany(await turnOf(alice), sessionId, 1000);
    await sendMany(turn, sessionId, 5);
    await stop(w, turn);
    expect(costs[0]!.read).toBeLessThan(100);
  });

  test("cancels the run's task and takes back its call, and leaves those of another run", async () => {
    const { w, up, agent } = await setting();
    const turns = [await turnOf(agent), await turnOf(agent)];
    const tasks = [];
    for (const turn of turns) tasks.push(result(await mcp(turn).call('up__job')));
    const object = stubOf(env.AGENT, w.id, 'planner');
    const answering = gate(Agent, 'finishCall', object, 'before');
    const call = mcp(turns[0]!).call('up__echo');
    await answering.reached();
    expect(await stop(w, turns[0]!)).toMatchObject({ calls: 1, tasks: 1 });
    answering.open();
    expect(beside(await call)['leasehold/error']).toMatchObject({
      code: 'run_stopped',
      details: { departed: true },
    });
    await eventually(async () =>
      expect(await w.getTask({ id: tasks[0].taskId })).toMatchObject({
        reason: 'run_stopped',
        cancelConfirmed: true,
      }),
    );
    expect(up.heard('tasks/cancel')).toHaveLength(1);
    expect(result(await mcp(turns[1]!).poll(tasks[1])).status).toBe('working');
  });

  test.for(['an agent', 'the directory', 'a session', 'an inbox'])(
    'is not complete while %s has not heard',
    async (which) => {
      const w = await workspace();
      const { first, handed } = await chain(w);
      const broken = {
        'an agent': () => breakMethod(Agent, 'stopRun', stubOf(env.AGENT, w.id, 'bob')),
        'the directory': () => breakMethod(Directory, 'stopRun', directoryStub(w)),
        'a session': () => breakMethod(Session, 'stopRun', sessionStub(w, handed.sessionId)),
        'an inbox': () => breakMethod(Inbox, 'messagesRecalled', inboxStub(w)),
      }[which]!();
      expect(await stop(w, first)).toMatchObject({ complete: false });
      broken.mockRestore();
      expect(await w.untilComplete('stopRun', { id: first.traceId })).toMatchObject({ turns: 2, exposed: 1 });
    },
  );

  test('keeps its figures when the answers that carried them are lost', async () => {
    const w = await workspace();
    const { first } = await chain(w);
    const spies = [Agent, Session].map((Class: any) =>
      intercept(Class, 'stopRun', async (proceed) => (await proceed(), null)),
    );
    expect(await stop(w, first)).toMatchObject({ complete: false });
    for (const spy of spies) spy.mockRestore();
    expect(await w.untilComplete('stopRun', { id: first.traceId })).toMatchObject({ turns: 2, exposed: 1 });
  });
});

describe('a request that was admitted before a stop', () => {
  type Setting = Awaited<ReturnType<typeof chain>> & { w: Awaited<ReturnType<typeof workspace>> };

  /** Holds a call on its way to an object until the stop is complete. */
  async function overtaken(
    s: Setting,
    [Class, name, stub]: [any, string, DurableObjectStub],
    act: () => Promise<unknown>,
    meanwhile?: () => Promise<unknown>,
  ) {
    const held = gate(Class, name, stub, 'before');
    const outcome = refused(act(), 'run_stopped');
    await held.reached();
    expect(await stop(s.w, s.first)).toMatchObject({ complete: true });
    await meanwhile?.();
    held.open();
    await outcome;
  }
  const setUp = async () => {
    const w = await workspace();
    return { w, ...(await chain(w)) };
  };

  test('opens no turn', async () => {
    const s = await setUp();
    await overtaken(s, [Agent, 'openTurn', stubOf(env.AGENT, s.w.id, 'carol')], () =>
      s.carol.openTurn({ parentId: s.second.id }),
    );
  });

  test('joins no agent to the run', async () => {
    const s = await setUp();
    await overtaken(s, [Authority, 'admit', stubOf(env.AUTHORITY, s.w.id)], () =>
      s.carol.openTurn({ parentId: s.second.id }),
    );
  });

  test('spawns no agent', async () => {
    const s = await setUp();
    await overtaken(s, [Authority, 'enrol', stubOf(env.AUTHORITY, s.w.id)], () =>
      s.second.createAgent({ id: 'kid' }),
    );
  });

  test('opens no session', async () => {
    const s = await setUp();
    await overtaken(s, [Directory, 'open', directoryStub(s.w)], () => s.second.openSession({ to: 'carol' }));
  });

  test('sends nothing', async () => {
    const s = await setUp();
    await overtaken(s, [Session, 'send', sessionStub(s.w, s.handed.sessionId)], () =>
      s.first.send({ to: 'bob', payload: 1 }),
    );
  });

  test('sends nothing on a session that another run has opened since', async () => {
    const s = await setUp();
    const held = gate(Agent, 'admitTurn', stubOf(env.AGENT, s.w.id, 'bob'), 'after');
    const outcome = refused(s.second.send({ to: 'carol', payload: 'late' }), 'run_stopped');
    await held.reached();
    await stop(s.w, s.first);
    await s.bob.send({ to: 'carol', payload: 'other' });
    held.open();
    await outcome;
  });

  test("replies to no other run's message", async () => {
    const s = await setUp();
    await s.alice.send({ to: 'bob', payload: 'other' });
    const [other] = await take(s.bobs, 1);
    await overtaken(s, [Session, 'reply', sessionStub(s.w, other!.sessionId)], () =>
      s.second.reply({ ...idOf(other!), payload: 1 }),
    );
    expect((await s.bob.openTurn(causedBy(other!))).traceId).toBe(other!.traceId);
  });

  test('begins no call, even with a key that lives on', async () => {
    const { w, up } = await setting();
    const { key, runId } = await w.createAgentKey({ id: 'planner', sharedRun: true });
    const client = mcp({ token: key });
    result(await client.call('up__echo'));
    const held = gate(Agent, 'beginCall', stubOf(env.AGENT, w.id, 'planner'), 'before');
    const call = client.call('up__echo');
    await held.reached();
    await w.stopRun({ id: runId! });
    held.open();
    expect(beside(await call)['leasehold/error']).toMatchObject({ code: 'run_stopped' });
    expect(up.heard('tools/call')).toHaveLength(1);
  });
});

describe('recalling one message', () => {
  test('is for its sender or an owner, and only while it is unfinished', async () => {
    const w = await workspace();
    const { bob, device, sessionId, turn } = await w.pair();
    await sendMany(turn, sessionId, 3);
    const [failed, running] = await take(device, 2, { ackSeconds: 3600 });
    await ack(device, [failed!], 'failed', { reason: 'message_recalled' });
    await refused(turn.recallMessage(idOf(failed!)), 'conflict');
    await refused(bob.recallMessage(idOf(running!)), 'not_found');
    for (const who of [turn, w])
      expect(await who.recallMessage(idOf(running!))).toMatchObject({
        delivery: RECALLED,
        exposed: 1,
        complete: true,
      });
    await refused(bob.reply({ ...idOf(running!), payload: 1 }), 'message_recalled');
    expect(payloads(await take(device, 1))).toEqual([2]);
  });

  test('refuses the request that waits on it', async () => {
    const w = await workspace();
    const { device, sessionId, turn } = await w.pair();
    const waiting = refused(turn.request({ sessionId, payload: 1, waitSeconds: 60 }), 'message_recalled');
    await w.recallMessage(idOf((await take(device, 1))[0]!));
    await waiting;
  });
});
