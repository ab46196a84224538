import { describe, expect, test } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { Directory } from '../../../durable-objects/directory/directory.ts';
import { Session } from '../../../durable-objects/session/session.ts';
import { intercept, sql, stubOf } from '../../support/faults.ts';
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
import { eventually, idOf } from '../../transport/support.ts';
import { causedBy, chain, SPAWN, stop } from './support.ts';

describe('a turn', () => {
  test('joins the run of its pause before that of its parent, and of its cause before that of its spawner', async () => {
    const w = await workspace();
    const { alice, bob, first, second } = await chain(w);
    const other = await turnOf(alice);
    const kid = as((await second.createAgent({ id: 'kid' })).key);
    await w.grant('alice', [sendTo('bob/kid')]);
    const kids = await deviceOf(kid);
    const sender = await turnOf(alice);
    await sender.send({ to: 'bob.kid', payload: 1 });
    expect((await kid.openTurn()).traceId).toBe(first.traceId);
    expect((await kid.openTurn(causedBy((await take(kids, 1))[0]!))).traceId).toBe(sender.traceId);
    const { pauseId } = await second.pauseTurn({ id: second.id });
    expect((await bob.openTurn({ resume: pauseId, parentId: other.id })).traceId).toBe(first.traceId);
  });

  test('needs a cause that its own agent was handed, and nothing beside it', async () => {
    const w = await workspace();
    const { alice, bob, carol, first, handed } = await chain(w);
    const queued = await first.send({ to: 'bob', payload: 2 });
    await refused(bob.openTurn(causedBy(queued)), 'lineage_unprovable');
    for (const who of [alice, carol]) await refused(who.openTurn(causedBy(handed)), 'lineage_unprovable');
    for (const sessionId of ['nonsense', `ses_${'0'.repeat(32)}`])
      await refused(bob.openTurn(causedBy({ ...handed, sessionId })), 'lineage_unprovable');
    await refused(bob.openTurn({ ...causedBy(handed), parentId: first.id }), 'invalid_request');
    await w.revokeSession({ id: handed.sessionId });
    await refused(bob.openTurn(causedBy(handed)), 'route_lease_revoked');
  });

  test('may answer a cause that answered a cause, for longer than any ancestry may be', async () => {
    const w = await workspace();
    const agents = [await w.agent('alice', sendTo('bob')), await w.agent('bob', sendTo('alice'))];
    const devices = [await deviceOf(agents[0]!), await deviceOf(agents[1]!)];
    let turn = await turnOf(agents[0]!);
    const { traceId } = turn;
    for (let hop = 1; hop <= 20; hop++) {
      const [agent, device] = [agents[hop % 2]!, devices[hop % 2]!];
      await turn.send({ to: agent.id, payload: hop });
      const mail = await take(device, 1);
      await ack(device, mail, 'done');
      turn = await turnOf(agent, causedBy(mail[0]!));
    }
    expect(await stop(w, { traceId })).toMatchObject({ turns: 21, delivered: 20, reached: [] });
  });
});

test("a root turn's send calls its agent and its session, and a bare key's the authority too", async () => {
  const w = await workspace();
  const { alice, turn, sessionId } = await w.pair();
  await turn.send({ sessionId, payload: 0 });
  const heard: string[] = [];
  const watched = {
    Agent: [Agent, 'admitTurn', 'admitKey'],
    Authority: [Authority, 'admit', 'authenticate', 'findRuns'],
    Directory: [Directory, 'open'],
    Session: [Session, 'send'],
  };
  for (const [Class, ...names] of Object.values<any[]>(watched))
    for (const name of names) intercept(Class, name, (proceed) => (heard.push(name), proceed()));
  await turn.send({ sessionId, payload: 1 });
  await alice.send({ sessionId, payload: 2 });
  expect(heard).toEqual(['admitTurn', 'send', 'admitKey', 'admit', 'send']);
  expect(await sql(stubOf(env.AUTHORITY, w.id), 'SELECT * FROM joins')).toEqual([]);
});

describe("a run's id", () => {
  test('is known in its own workspace only, and only as it was made', async () => {
    const [w, elsewhere] = [await workspace(), await workspace()];
    await elsewhere.agent('alice');
    const { traceId } = await turnOf(await w.agent('alice'));
    expect(traceId).toMatch(/^[0-9a-f]{32}$/);
    const mistyped = [0, 12, 31].map(
      (at) => traceId.slice(0, at) + (traceId[at] === '0' ? '1' : '0') + traceId.slice(at + 1),
    );
    for (const id of [...mistyped, traceId.slice(1), 'x']) {
      await refused(w.stopRun({ id }), 'not_found');
      await refused(w.stopRun({ id, dryRun: true }), 'not_found');
      await refused(w.getRun({ id }), 'not_found');
    }
    await refused(elsewhere.stopRun({ id: traceId }), 'not_found');
  });

  test('leads to an agent that was made before agents had tags', async () => {
    const w = await workspace();
    const turn = await turnOf(await w.agent('alice'));
    await sql(stubOf(env.AUTHORITY, w.id), 'UPDATE agents SET tag = NULL');
    expect(await stop(w, turn)).toMatchObject({ run: { agent: 'alice', status: 'stopped' }, turns: 1 });
  });
});

describe('the record of runs', () => {
  test("lists a bare key's run once a turn has joined it, under the agent that began it", async () => {
    const w = await workspace();
    const { alice, bob, device, sessionId, turn } = await w.pair();
    for (const payload of [1, 2]) await alice.send({ sessionId, payload });
    const [message] = await take(device, 2);
    await Promise.all([bob.openTurn(causedBy(message!)), bob.openTurn(causedBy(message!))]);
    await eventually(async () =>
      expect((await w.listRuns()).items).toMatchObject([
        { id: message!.traceId, agent: 'alice', status: 'open' },
        { id: turn.traceId, purpose: turn.purpose },
      ]),
    );
    expect((await w.listRuns({ agent: 'bob' })).items).toEqual([]);
  });

  test('shows what each agent touched, and who was only messaged', async () => {
    const w = await workspace();
    await w.putFile({ path: 'a.txt', content: 'needle' });
    await w.putFile({ path: 'b.txt', content: 'needle' });
    const device = await deviceOf(await w.agent('bob'));
    const turn = await turnOf(await w.agent('alice', can('files', '*'), sendTo('bob'), SPAWN));
    await turn.search({ query: 'needle' });
    await turn.putFile({ path: 'c.txt', content: 'x' });
    await turn.createAgent({ id: 'kid' });
    await turn.sendBatch({ to: 'bob', messages: [{ payload: 1 }, { payload: 2 }] });
    await ack(device, (await take(device, 2)).map(idOf), 'done');
    await refused(turn.getFile({ path: 'missing.txt' }), 'not_found');
    const touched = { read: ['a.txt', 'b.txt'], wrote: ['c.txt'], called: [] };
    await eventually(async () => {
      const run = await w.getRun({ id: turn.traceId });
      expect(run).toMatchObject({
        ...touched,
        partial: false,
        agents: [
          { id: 'alice', turns: 1, ...touched },
          { id: 'alice.kid', turns: 0 },
        ],
      });
      expect(run.edges).toEqual([
        { from: 'alice', to: 'alice.kid', kind: 'spawn', count: 1 },
        { from: 'alice', to: 'bob', kind: 'message', count: 2 },
      ]);
    });
  });
});
