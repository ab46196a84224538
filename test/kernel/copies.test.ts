// An agent's object keeps copies, so that a stock client's requests pass no object of the whole workspace.
import { expect, test } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { Authority } from '../../durable-objects/authority/authority.ts';
import { Session } from '../../durable-objects/session/session.ts';
import { Directory } from '../../durable-objects/directory/directory.ts';
import { Files } from '../../durable-objects/files/files.ts';
import { beside, mayCall, refusal, result } from '../mcp/caller.ts';
import { eventually, mcp, setting, upstreamOf } from '../mcp/setting.ts';
import { intercept, skip, stubOf } from '../support/faults.ts';
import { as, env, refused, sendTo, turnOf } from '../support/world.ts';
import { gate } from '../transport/support.ts';

/** Every call that these objects can be asked on the way of a send or a tool call. */
const WATCHED: [any, string[]][] = [
  [Agent, ['admitKey', 'admitTurn', 'beginCall', 'finishCall', 'refuseCall', 'remember']],
  [Session, ['send', 'report']],
  [
    Authority,
    [
      'admit',
      'authenticate',
      'confirm',
      'readUpstreams',
      'findUpstreamCopy',
      'findList',
      'listPins',
      'reachOf',
      'noteUpstream',
    ],
  ],
  [Directory, ['open']],
  [Files, ['prove']],
];

async function callsOf(request: () => Promise<unknown>) {
  const calls: string[] = [];
  const spies = WATCHED.flatMap(([Class, names]) =>
    names.map((name) =>
      intercept<any, string>(Class, name, (proceed) => (calls.push(`${Class.name}.${name}`), proceed())),
    ),
  );
  await request().finally(() => spies.forEach((spy) => spy.mockRestore()));
  return calls;
}

/** Repeats a request until it is served from copies, and answers the calls that it then makes. */
const warm = (request: () => Promise<unknown>) =>
  eventually(async () => {
    const calls = await callsOf(request);
    expect(calls.filter((call) => !/^(Agent|Session|Files)/.test(call))).toEqual([]);
    return calls;
  });

async function sender(settings?: Parameters<typeof setting>[0]) {
  const scene = await setting(settings);
  const alice = await scene.w.agent('alice', sendTo('reviewer'), mayCall('up'));
  return {
    ...scene,
    alice,
    authority: stubOf(env.AUTHORITY, scene.w.id),
    send: (who = as(alice.token)) => who.send({ to: 'reviewer', payload: 1 }),
    call: (who: { token: string } = alice) => mcp(who).call('up__echo'),
  };
}

test.for([false, true])(
  "a warm send or tool call takes these steps, none at a workspace's objects (pinned: %s)",
  async (pin) => {
    const { alice, send, call } = await sender({ pin });
    const turn = await turnOf(alice);
    const rest = ['Agent.beginCall', 'Agent.finishCall'];
    expect(await warm(send)).toEqual(['Agent.admitKey', 'Session.send']);
    expect(await warm(() => call().then(result))).toEqual(['Agent.admitKey', ...rest]);
    expect(await warm(() => call(turn).then(result))).toEqual(['Agent.admitTurn', ...rest]);
  },
);

test.for([
  ['revoke', 'no_matching_grant'],
  ['narrow', 'no_matching_grant'],
  ['ceiling', 'outside_ceiling'],
] as const)('once a %s is complete, the copy allows nothing', async ([how, code]) => {
  const { w, alice, send } = await sender();
  await warm(send);
  const [id, capabilities] = [alice.grantId, [mayCall('up')]];
  const takeBack = {
    revoke: () => w.revokeGrant({ id }),
    narrow: () => w.narrowGrant({ id, capabilities }),
    ceiling: () => w.setCeiling({ capabilities }),
  };
  expect((await takeBack[how]()).complete).toBe(true);
  await refused(send(), code);
});

test("a shared key's copy goes with its run", async () => {
  const { w, send } = await sender();
  const { key, keyId, runId } = await w.createAgentKey({ id: 'alice', sharedRun: true });
  await warm(() => send(as(key)));
  await w.stopRun({ id: runId! });
  await refused(as(key).send({ to: 'planner', payload: 1 }), 'run_stopped');
  await w.restartKey({ id: keyId });
  await send(as(key));
});

test('a new grant needs no push', async () => {
  const { w, alice, send } = await sender();
  await warm(send);
  const { id } = await w.grant('alice', [sendTo('planner')]);
  expect((await alice.send({ to: 'planner', payload: 1 })).grantId).toBe(id);
});

test('a take-back that cannot reach the copy is not complete, and the copy runs out in ten seconds', async () => {
  const { w, alice, send } = await sender();
  await warm(send);
  intercept(Agent, 'withdraw', () => Promise.reject(new Error('cut off')));
  expect((await w.revokeGrant({ id: alice.grantId })).complete).toBe(false);
  skip(10_000);
  await refused(send(), 'no_matching_grant');
  expect((await w.revokeGrant({ id: alice.grantId })).complete).toBe(false);
});

test('a copy that was read before a take-back, and arrives after it, is discarded', async () => {
  const { w, alice, send, authority } = await sender();
  await send();
  // The agent's object asks first, and the Worker second.
  const fill = gate(Authority, 'admit', authority, 'after');
  await send();
  await fill.reached();
  await w.revokeGrant({ id: alice.grantId });
  fill.open();
  await scheduler.wait(100);
  await refused(send(), 'no_matching_grant');
});

test("a spawned agent's copy ends when its time is up", async () => {
  const { w, alice, call } = await sender();
  await w.grant('alice', [{ resource: 'agents', actions: ['spawn'] }]);
  const kid = as((await alice.createAgent({ id: 'kid', ttlSeconds: 60 })).key);
  await w.grant('alice.kid', [mayCall('up')]);
  skip(55_000);
  await warm(() => call(kid).then(result));
  skip(5000);
  expect((await call(kid)).error).toMatchObject({ code: 'invalid_credential' });
});

test('a call uses the headers that were last put, and none goes to a moved upstream', async () => {
  const { w, up, call } = await sender();
  await warm(() => call().then(result));
  await w.putUpstream({ name: 'up', url: up.url, headers: { 'x-key': 'rotated' } });
  result(await call());
  expect(up.log.at(-1)!.headers['x-key']).toBe('rotated');
  await warm(() => call().then(result));
  const [moved, heard] = [await upstreamOf(w, 'up'), up.log.length];
  result(await call());
  expect([moved.heard('tools/call').length, up.log.length]).toEqual([1, heard]);
});

test('an agent that was not yet granted an upstream has no copy to miss its removal', async () => {
  const { w, up, call } = await sender();
  result(await call());
  const bob = await w.agent('bob');
  for (let tries = 0; tries < 4; tries++) refusal(await call(bob), 'no_matching_grant');
  await w.deleteUpstream({ name: 'up' });
  await w.grant('bob', [mayCall('up')]);
  expect([beside(await call(bob))['leasehold/error']?.code, up.heard('tools/call').length]).toEqual([
    'not_found',
    1,
  ]);
});
