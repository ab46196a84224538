// A repeated tool call is judged on its last admission, and admitted as it goes on record. No caller may be able to tell.
import { expect, test, vi } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { beside, mayCall, refusal, result } from '../mcp/caller.ts';
import { eventually, mcp, oldMcp, setting, upstreamOf } from '../mcp/setting.ts';
import { recordCalls } from '../support/calls.ts';
import { intercept } from '../support/faults.ts';
import { can, turnOf } from '../support/world.ts';
import { eventsOf, gate, pass, stopClock } from '../transport/support.ts';

const ECHO = { name: 'up__echo', arguments: {} };

/** The methods that a request calls on objects, in order. Other workspaces' alarms may ship and report meanwhile. */
async function callsOf(request: () => Promise<unknown>) {
  const { calls, stop } = recordCalls();
  await request().finally(stop);
  return calls.map(({ method }) => method).filter((method) => !['append', 'takeReport'].includes(method));
}

const warm = (request: () => Promise<unknown>) =>
  eventually(async () =>
    expect(await callsOf(() => request().then(result))).toEqual(['admitAndBeginCall', 'arrive']),
  );

async function scene(settings?: Parameters<typeof setting>[0]) {
  stopClock();
  const given = await setting(settings);
  const { up, client, object } = given;
  const call = () => client.call('up__echo');
  await warm(call);
  return {
    ...given,
    call,
    /** Counts what the upstream hears, and gives the agent's events, from now on. */
    async mark() {
      const [heard, events] = [up.log.length, (await eventsOf(object)).length];
      return {
        heard: () => up.log.length - heard,
        events: async () => (await eventsOf(object)).slice(events),
      };
    },
  };
}

test.for([{}, { pin: true }, { keepsSessions: true }])(
  'a repeated call waits for two object calls, by key or turn, from either kind of client: %j',
  async (settings) => {
    const { agent } = await scene(settings);
    const [turn, old] = [await turnOf(agent), await oldMcp(agent)];
    await warm(() => mcp(turn).call('up__echo'));
    await warm(() => old.call('up__echo'));
  },
);

test('a revoked key gets a 401 from either kind of client, even for a message that MCP would turn away', async () => {
  const { w, mark } = await scene();
  const requests = {
    modern: (key: any) => mcp(key).post('tools/call', ECHO),
    old: (_: unknown, old: any) => old.post({ id: 9, method: 'tools/call', params: ECHO }),
    malformed: (key: any) => mcp(key).post('tools/call', ECHO, { 'mcp-name': 'another' }),
    'old and malformed': (_: unknown, old: any) =>
      old.post({ id: 9, method: 'tools/call', params: { ...ECHO, task: 1 } }),
  };
  for (const [kind, request] of Object.entries(requests)) {
    const { key: token, keyId } = await w.createAgentKey({ id: 'planner' });
    const old = await oldMcp({ token });
    await warm(() => mcp({ token }).call('up__echo'));
    await w.revokeKey({ id: keyId });
    const { heard, events } = await mark();
    expect([kind, (await request({ token }, old)).status]).toEqual([kind, 401]);
    expect(heard()).toBe(0);
    expect(await events()).toMatchObject([{ outcome: 'refused', code: 'invalid_credential' }]);
  }
});

test('a 401 that comes after the answer was begun ends that answer', async () => {
  const { w, agent, client, object } = await scene();
  await w.revokeKey({ id: agent.keyId });
  const held = gate(Agent, 'admitAndBeginCall', object, 'before');
  const [started, ended] = [vi.spyOn(globalThis, 'setInterval'), vi.spyOn(globalThis, 'clearInterval')];
  const answer = client.post('tools/call', ECHO);
  await held.reached();
  const keepAlive = await eventually(() => {
    const index = started.mock.calls.findIndex(([, ms]) => ms === 250);
    return started.mock.results[index]!.value;
  });
  held.open();
  expect((await answer).status).toBe(401);
  await vi.waitFor(() => expect(ended.mock.calls.flat().includes(keepAlive)).toBe(true), { timeout: 10_000 });
});

test('a live key still hears why MCP turned its message away', async () => {
  const { client, mark } = await scene();
  const { heard, events } = await mark();
  expect((await client.post('tools/call', ECHO, { 'mcp-name': 'another' })).status).toBe(400);
  expect([heard(), await events()]).toEqual([0, []]);
});

test('a turn that has since read a forgotten file is refused', async () => {
  const { w, mark } = await scene();
  await w.putFile({ path: 'plan', content: 'Ship.' });
  const turn = await turnOf(await w.agent('reader', mayCall('up'), can('files', 'read')));
  await warm(() => mcp(turn).call('up__echo'));
  await turn.getFile({ path: 'plan' });
  await w.forget({ path: 'plan' });
  const { heard } = await mark();
  expect(beside(await mcp(turn).call('up__echo'))['leasehold/error']).toMatchObject({ kind: 'lineage' });
  expect(heard()).toBe(0);
});

test('a wrong assumption costs no object call, and its refusal is logged once', async () => {
  const { w, agent, call, mark } = await scene();
  await w.revokeGrant({ id: agent.grantId });
  const { heard, events } = await mark();
  const calls = await callsOf(async () => refusal(await call(), 'no_matching_grant'));
  expect(calls).toEqual(['admitAndBeginCall', 'admit', 'readUpstreams', 'turnAway']);
  expect(heard()).toBe(0);
  expect(await events()).toMatchObject([{ outcome: 'refused', code: 'no_matching_grant' }]);
});

test('a revoked key is refused once, though the snapshot that the Worker knows for it keeps changing', async () => {
  const { w, agent, client, call, mark } = await scene();
  await upstreamOf(w, 'other');
  await warm(call);
  // The copy lacks this grant, so calls of the two tools go by different snapshots.
  await w.grant('planner', [mayCall('other')]);
  for (const name of ['other__echo', 'up__echo', 'other__echo']) result(await client.call(name));
  await w.revokeKey({ id: agent.keyId });
  const { events } = await mark();
  expect((await client.post('tools/call', ECHO)).status).toBe(401);
  expect(await events()).toMatchObject([{ code: 'invalid_credential' }]);
});

test('a revoked key whose arguments are wrong learns nothing of the tool, and calls for no list', async () => {
  const { w, agent, up, client, call, mark } = await scene();
  up.schemas.echo = { inputSchema: { type: 'object', properties: { text: { type: 'string' } } } };
  await client.names();
  const wrong = (token: string) => mcp({ token }).post('tools/call', { ...ECHO, arguments: { text: 1 } });
  // A list that is no longer young is asked for again before it refuses anything.
  for (const olderByMs of [0, 31_000]) {
    await pass(olderByMs);
    const { key: token, keyId } = await w.createAgentKey({ id: 'planner' });
    await warm(() => mcp({ token }).call('up__echo'));
    await w.revokeKey({ id: keyId });
    const { heard, events } = await mark();
    expect((await wrong(token)).status).toBe(401);
    expect(heard()).toBe(0);
    expect(await events()).toMatchObject([{ code: 'invalid_credential' }]);
  }
  await warm(call);
  refusal(await (await wrong(agent.token)).json(), 'invalid_request');
});

test('a pinned upstream that is called without a break is still looked at', async () => {
  const { up, call } = await scene({ pin: true });
  const lists = () => up.heard('tools/list').length;
  const before = lists();
  for (let seconds = 0; seconds < 64; seconds += 2) {
    await pass(2000);
    result(await call());
  }
  await eventually(() => expect(lists()).toBe(before + 1));
});

test('a call whose first answer was lost is admitted once, and leaves once', async () => {
  const { call, mark } = await scene();
  const { heard, events } = await mark();
  const admitting = vi.spyOn(Agent.prototype, 'admitKey');
  let isFirst = true;
  intercept(Agent, 'admitAndBeginCall', (proceed) => {
    const answer = proceed();
    if (!isFirst) return answer;
    isFirst = false;
    throw Object.assign(new Error('lost'), { retryable: true });
  });
  result(await call());
  expect([admitting.mock.calls.length, heard()]).toEqual([1, 1]);
  expect((await events()).map(({ type }) => type)).toEqual(['tool.call', 'tool.answer']);
});

test('a call whose every answer was lost does not leave, and comes off the record', async () => {
  const { w, agent, call, mark } = await scene();
  const { heard } = await mark();
  intercept(Agent, 'admitAndBeginCall', (proceed) => {
    proceed();
    throw new Error('lost');
  });
  refusal(await call(), 'unavailable');
  expect(heard()).toBe(0);
  expect(await w.revokeKey({ id: agent.keyId })).toMatchObject({ calls: 0 });
});

test('nothing is assumed of an object that still runs the release before', async () => {
  const { w } = await scene();
  intercept(Agent, 'admitKey', (proceed) => {
    const answer = proceed() as any;
    delete answer.value?.isAssumable;
    return answer;
  });
  const client = mcp(await w.agent('other', mayCall('up')));
  const calls = () => callsOf(() => client.call('up__echo').then(result));
  await eventually(async () => expect(await calls()).toEqual(['admitKey', 'depart', 'arrive']));
  expect(await calls()).toEqual(['admitKey', 'depart', 'arrive']);
});
