// An upstream that keeps sessions has one for each caller, until something ends it.
import { decodeJwt } from 'jose';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { ring, skip, sql } from '../support/faults.ts';
import { as, turnOf } from '../support/world.ts';
import { beside, claimsOf, departed, mayCall, refusal, result } from './caller.ts';
import { says } from './scripted.ts';
import { eventually, mcp, oldMcp, type Setting, setting } from './setting.ts';

const MINUTE_MS = 60_000;
const status = (code: number) => new Response(null, { status: code });

/** Its tool `count` counts the calls of each session. */
async function counting(settings = {}) {
  const scene = await setting({ keepsSessions: true, ...settings });
  const { up } = scene;
  up.tools.count = (_params, { session }) => says(String(++up.sessions.get(session!)!.count));
  const count = async (client: Pick<typeof scene.client, 'call'> = scene.client) =>
    Number(result(await client.call('up__count')).content[0].text);
  const saidSince = (start: number) => up.log.slice(start).map(({ method }) => method);
  return { ...scene, count, saidSince };
}

const ended = ({ up, objectOf }: Setting) =>
  eventually(async () => {
    await ring(objectOf());
    expect([up.sessions.size, await sql(objectOf(), 'SELECT 1 FROM upstream_sessions')]).toEqual([0, []]);
  });

describe('a session', () => {
  test('is reused at the cost of one request a call, also after a restart', async () => {
    const { up, count, restart, saidSince } = await counting();
    await count();
    const start = up.log.length;
    expect(await count()).toBe(2);
    await restart();
    expect([await count(), saidSince(start)]).toEqual([3, ['tools/call', 'tools/call']]);
  });

  test('belongs to a run, to a bare key, or to one MCP session of that key', async () => {
    const { w, agent, count } = await counting();
    const [turn, connected] = [await turnOf(agent), await oldMcp(agent)];
    const callers = [
      mcp(agent),
      mcp(as((await w.createAgentKey({ id: 'planner' })).key)),
      connected,
      await oldMcp(agent),
      mcp(turn),
      mcp(await turnOf(agent)),
      mcp(await turnOf(await w.agent('clerk', mayCall('up')), { parentId: turn.id })),
    ];
    for (const expected of [1, 2]) for (const caller of callers) expect(await count(caller)).toBe(expected);
    expect(await count(mcp(await turnOf(agent, { parentId: turn.id })))).toBe(3);
  });

  test("is of no use to another key that sends its caller's id", async () => {
    const { w, up, agent, count, object } = await counting();
    const [own, other] = [
      await oldMcp(agent),
      await oldMcp(as((await w.createAgentKey({ id: 'planner' })).key)),
    ];
    other.headers['mcp-session-id'] = own.headers['mcp-session-id']!;
    expect([await count(own), await count(other)]).toEqual([1, 1]);
    await other.end();
    await ring(object);
    expect([up.sessions.size, await count(own)]).toEqual([1, 2]);
  });

  test("is the key's for a client that sends no id back, or a malformed one", async () => {
    const { agent, count } = await counting();
    const client = await oldMcp(agent);
    delete client.headers['mcp-session-id'];
    expect(await count(client)).toBe(1);
    for (const [index, id] of ['', 'made-up', `${'0'.repeat(32)}.e30x`].entries()) {
      client.headers['mcp-session-id'] = id;
      expect(await count(client)).toBe(index + 2);
    }
  });

  test('is opened once by concurrent first calls', async () => {
    const { up, client, count } = await counting();
    await client.names();
    const start = up.heard('initialize').length;
    const counts = await Promise.all(Array.from({ length: 8 }, () => count()));
    expect([counts.toSorted(), up.heard('initialize').length - start]).toEqual([[1, 2, 3, 4, 5, 6, 7, 8], 1]);
  });

  test('that cannot be opened costs nothing, and the next call opens it', async () => {
    const { up, count, spender } = await counting();
    await count();
    const clerk = await spender();
    up.before = (method) => method === 'initialize' && status(503);
    refusal(await mcp(clerk).call('up__count'), 'upstream_unavailable');
    up.before = undefined;
    expect([await clerk.spent(), await count(mcp(clerk))]).toEqual([0, 1]);
  });

  test('may list tools that no other caller is shown', async () => {
    const { up, agent, client, count } = await counting();
    const { 'tools/list': list } = up.methods;
    up.methods['tools/list'] = (params, heard) => ({
      tools: list!(params, heard).tools.filter(
        ({ name }: any) => name !== 'wipe' || up.sessions.get(heard.session!)!.count > 0,
      ),
    });
    await count();
    expect(await client.names()).toContain('up__wipe');
    result(await client.call('up__wipe'));
    refusal(await mcp(await turnOf(agent)).call('up__wipe'), 'not_found');
  });

  test('says who calls, from its handshake to its end, if the upstream asks', async () => {
    const scene = await counting({ identify: true });
    const { w, up, agent, count } = scene;
    const turn = await turnOf(agent);
    await count(mcp(turn));
    await w.haltAgent({ id: 'planner' });
    await ended(scene);
    const who = { aud: up.url, workspaceId: w.id, agent: 'planner', traceId: turn.traceId };
    expect(up.log.map(({ headers }) => decodeJwt(headers['leasehold-caller']!))).toMatchObject(
      up.log.map(({ method }) => ({ ...who, ...(method === 'tools/call' && { grantId: agent.grantId }) })),
    );
  });
});

describe('a session that the upstream has lost', () => {
  test.for([
    [404, ['tools/call', 'initialize', 'notifications/initialized', 'tools/call']],
    [400, ['tools/call', 'ping', 'initialize', 'notifications/initialized', 'tools/call']],
  ] as const)('is renewed after a %i, and the call is charged once', async ([goneStatus, said]) => {
    const { up, count, spender, saidSince } = await counting();
    const clerk = await spender();
    await count(mcp(clerk));
    Object.assign(up, { goneStatus }).sessions.clear();
    const start = up.log.length;
    expect(result(await mcp(clerk).call('up__count'))).toMatchObject({
      ...says('1'),
      _meta: { 'leasehold/session': 'renewed' },
    });
    expect([saidSince(start), await clerk.spent()]).toEqual([said, 2]);
    expect(beside(await mcp(clerk).call('up__count'))).not.toHaveProperty('leasehold/session');
  });

  test('is renewed once for concurrent calls', async () => {
    const { up, count } = await counting();
    await count();
    up.sessions.clear();
    expect((await Promise.all([count(), count(), count()])).toSorted()).toEqual([1, 2, 3]);
  });

  test('is not renewed for ever', async () => {
    const { up, client, count } = await counting();
    await count();
    up.tools.count = () => status(404);
    expect(claimsOf(await client.call('up__count'))).toMatchObject({ outcome: 'refused', cost: 0 });
    expect(up.heard('tools/call')).toHaveLength(3);
  });

  test('is not renewed for a call that was taken back meanwhile', async () => {
    const { w, up, client, count, saidSince } = await counting();
    await count();
    up.tools.count = async () => (await w.deleteUpstream({ name: 'up' }), status(404));
    const start = up.log.length;
    expect(beside(await client.call('up__count'))['leasehold/error'].code).toBe('not_found');
    expect(saidSince(start)).not.toContain('initialize');
  });

  test.for([
    ['a 400 on a session that still answers a ping', () => status(400), refusal],
    ['a 500', () => status(500), departed],
    ['a dropped connection', () => Promise.reject(new Error('dropped')), departed],
  ] as const)('is not what %s means, so the call is not sent again', async ([, answer, check]) => {
    const { up, client } = await counting();
    up.tools.count = answer;
    check(await client.call('up__count'), 'upstream_unavailable');
    expect(up.heard('tools/call')).toHaveLength(1);
  });
});

describe('a session is ended', () => {
  const WAYS: Record<string, (scene: Setting, client: Awaited<ReturnType<typeof oldMcp>>) => unknown> = {
    "by its key's revocation": ({ w, agent }) => w.revokeKey({ id: agent.keyId }),
    'by a halt': ({ w }) => w.haltAgent({ id: 'planner' }),
    "by the revocation of the agent's last grant for it": ({ w, agent }) =>
      w.revokeGrant({ id: agent.grantId }),
    'by a ceiling that leaves it out': ({ w }) => w.setCeiling({ capabilities: [mayCall('other')] }),
    "with its caller's own": (_scene, client) => client.end(),
    'by a removal that cancels': ({ w }) => w.deleteUpstream({ name: 'up', cancel: true }),
    'after 30 idle minutes': () => skip(30 * MINUTE_MS),
  };

  test.for(Object.keys(WAYS))('%s', async (way) => {
    const scene = await counting();
    const client = await oldMcp(scene.agent);
    await scene.count(client);
    await ring(scene.object);
    expect(scene.up.sessions.size).toBe(1);
    await WAYS[way]!(scene, client);
    await ended(scene);
  });

  test('when its grant expires', async () => {
    const { up, count, spender, objectOf } = await counting();
    await count(
      mcp(await spender(undefined, { expiresAt: new Date(Date.now() + 10 * MINUTE_MS).toISOString() })),
    );
    await ring(objectOf('clerk'));
    expect(up.sessions.size).toBe(1);
    skip(10 * MINUTE_MS);
    await ring(objectOf('clerk'));
    expect(up.sessions.size).toBe(0);
  });

  test.for(["by its key's revocation", 'by a halt'])('%s during its handshake', async (way) => {
    const scene = await counting();
    const { up } = scene;
    const client = await oldMcp(scene.agent);
    await client.rpc('tools/list');
    let isTakenBack = false;
    up.before = (method) =>
      method === 'notifications/initialized' && eventually(() => expect(isTakenBack).toBe(true));
    const answer = client.call('up__count');
    await eventually(() => expect(up.sessions.size).toBe(1));
    await WAYS[way]!(scene, client);
    isTakenBack = true;
    expect([claimsOf(await answer).outcome, up.heard('tools/call')]).toEqual(['refused', []]);
    await ended(scene);
  });

  test('again and again, until the upstream answers', async () => {
    const scene = await counting();
    const { w, up, count, object } = scene;
    await count();
    up.before = () => status(503);
    await w.haltAgent({ id: 'planner' });
    await ring(object);
    expect([up.log.at(-1)!.method, up.sessions.size]).toEqual(['DELETE', 1]);
    up.before = undefined;
    skip(10 * MINUTE_MS);
    await ended(scene);
  });

  test('to make room, if it is the one idle longest', async () => {
    const { up, agent, count, object } = await counting();
    const [first, second] = [await oldMcp(agent), await oldMcp(agent)];
    for (const client of [first, second, first]) {
      await count(client);
      skip(1000);
    }
    await sql(
      object,
      `WITH RECURSIVE copies (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM copies WHERE i < ?)
       INSERT INTO upstream_sessions SELECT i, ?, NULL, (SELECT session FROM upstream_sessions) FROM copies`,
      LIMITS.upstreamSessionsPerAgent - 2,
      Date.now(),
    );
    await count();
    await ring(object);
    expect([up.sessions.size, await count(first), await count(second)]).toEqual([2, 3, 1]);
  });

  test('not by a suspension, the end of one grant of two, or an hour in use', async () => {
    const { w, agent, count, object } = await counting();
    await w.grant('planner', [mayCall('up/count')]);
    await count();
    await w.suspendAgent({ id: 'planner' });
    await w.revokeGrant({ id: agent.grantId });
    await ring(object);
    await w.resumeAgent({ id: 'planner' });
    for (const expected of [2, 3, 4]) {
      skip(20 * MINUTE_MS);
      await ring(object);
      expect(await count()).toBe(expected);
    }
  });

  test.for(['removed', 'moved'])('in silence if its upstream is just %s', async (change) => {
    const { w, up, count, object, saidSince } = await counting();
    await count();
    const start = up.log.length;
    await (change === 'removed'
      ? w.deleteUpstream({ name: 'up' })
      : w.putUpstream({ name: 'up', url: `${up.url}/new` }));
    expect(await sql(object, 'SELECT 1 FROM upstream_sessions')).toEqual([]);
    skip(60 * MINUTE_MS);
    await ring(object);
    expect(saidSince(start)).toEqual([]);
  });
});
