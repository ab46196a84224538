import { listDurableObjectIds } from 'cloudflare:test';
import { describe, expect, test, vi } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { Authority } from '../../durable-objects/authority/authority.ts';
import { Directory } from '../../durable-objects/directory/directory.ts';
import { Inbox } from '../../durable-objects/inbox/inbox.ts';
import { hasStorage, intercept, sql, stubOf } from '../support/faults.ts';
import { as, can, deviceOf, env, http, refused, sendTo, take, turnOf, workspace } from '../support/world.ts';

const NAMESPACES = [
  'REGISTRY',
  'AUTHORITY',
  'AGENT',
  'FILES',
  'SESSION',
  'INBOX',
  'DIRECTORY',
  'LEDGER',
  'LOGIN',
] as const;

test('a made-up credential touches no object', async () => {
  const w = await workspace();
  const { turn, alice, device } = await w.pair();
  const untouchable = { getByName: vi.fn() } as unknown as DurableObjectNamespace;
  const overrides = Object.fromEntries(NAMESPACES.map((name) => [name, untouchable]));
  const madeUp = [w, turn, alice, device].flatMap(({ token }) => [
    token.slice(0, -1) + (token.endsWith('0') ? '1' : '0'),
    token.replace(/\.[a-z]*\./, '.carol.'),
    token.replace(/^lh_[a-z]+/, token.startsWith('lh_owner') ? 'lh_agent' : 'lh_owner'),
    token.replace(w.id, `ws_${'0'.repeat(32)}`),
    `${token}0`,
  ]);
  for (const token of [...madeUp, 'lh_turn_', env.ADMIN_KEY!.slice(1), env.SIGNING_SECRET!]) {
    await refused(as(token, { overrides }).listGrants(), 'invalid_credential');
  }
  expect(untouchable.getByName).not.toHaveBeenCalled();
});

test('a made-up id creates no storage', async () => {
  const w = await workspace();
  const { turn, alice, device } = await w.pair();
  await w.grant('alice', [can('messages', 'send')]);
  const hex = 'a'.repeat(32);
  const [sessionId, turnId] = [`ses_${hex}`, `turn_nobody_${hex}`];
  const calls = [
    turn.send({ sessionId, payload: 1 }),
    alice.send({ to: 'nobody', payload: 1 }),
    w.revokeSession({ id: sessionId }),
    w.getDelivery({ sessionId, messageId: 'm' }),
    w.closeTurn({ id: turnId }),
    w.haltAgent({ id: 'nobody' }),
    w.openSession({ from: 'alice', to: 'nobody' }),
    as(env.ADMIN_KEY!).createOwnerKey({ id: `ws_${hex}` }),
  ];
  await Promise.all(calls.map((call) => refused(call, 'not_found')));
  await refused(alice.openTurn({ parentId: turnId }), 'lineage_unprovable');
  expect((await device.ack({ acks: [{ sessionId, messageId: 'm', outcome: 'done' }] })).items).toMatchObject([
    { error: { code: 'not_found' } },
  ]);
  expect((await w.listTurns({ agent: 'nobody' })).items).toEqual([]);

  const named = [
    stubOf(env.SESSION, w.id, sessionId),
    stubOf(env.AGENT, w.id, 'nobody'),
    stubOf(env.INBOX, w.id, 'nobody'),
    stubOf(env.AUTHORITY, `ws_${hex}`),
  ];
  expect(await Promise.all(named.map(hasStorage))).toEqual([false, false, false, false]);
  expect(await hasStorage(stubOf(env.AGENT, w.id, 'alice'))).toBe(true);
});

test('no object stores a credential, or any part of its secret', async () => {
  // The runtime lists the objects of every earlier test too. Of those, this workspace touches only the registry.
  const lists = NAMESPACES.filter((name) => name !== 'REGISTRY').map((name) =>
    listDurableObjectIds(env[name]),
  );
  const earlier = new Set((await Promise.all(lists)).flat().map(String));
  const w = await workspace();
  const { turn, alice, bob, device, sessionId } = await w.pair();
  await turn.send({ sessionId, payload: 1 });
  await take(device, 1);
  let dump = '';
  for (const name of NAMESPACES) {
    for (const id of await listDurableObjectIds(env[name])) {
      if (earlier.has(String(id))) continue;
      const stub = env[name].get(id);
      for (const table of await sql(
        stub,
        "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB '_cf_*'",
      )) {
        dump += JSON.stringify(await sql(stub, `SELECT * FROM ${table.name}`));
      }
    }
  }
  expect(dump).toContain(turn.id);
  for (const { token } of [w, turn, alice, bob, device]) expect(dump).not.toContain(token.split('.').at(-2));
});

test('each route names the kinds of credential that it takes', async () => {
  const w = await workspace();
  const { turn, alice, device } = await w.pair();
  const accepted = async (call: Promise<unknown>) =>
    (await refused(call, 'wrong_credential')).details.accepted;
  expect(await accepted(w.listWorkspaces())).toEqual(['admin']);
  expect(await accepted(as(env.ADMIN_KEY!).listAgents())).toEqual(['owner']);
  expect(await accepted(alice.listAgents())).toEqual(['owner']);
  expect(await accepted(turn.openTurn())).toEqual(['agent']);
  expect(await accepted(device.getReach())).toEqual(['agent', 'turn']);
  expect(await accepted(turn.receive())).toEqual(['agent', 'device']);
});

describe('keys', () => {
  test('an owner key is rotated by making another, and the last one cannot be revoked', async () => {
    const w = await workspace();
    await refused(w.revokeKey({ id: w.keyId }), 'conflict');
    await refused((await workspace()).createOwnerKey({ id: w.id }), 'not_found');
    const next = as((await as(env.ADMIN_KEY!).createOwnerKey({ id: w.id, label: 'recovered' })).key);
    expect(await next.revokeKey({ id: w.keyId })).toMatchObject({
      complete: true,
      key: { status: 'revoked' },
    });
    await refused(w.listAgents(), 'invalid_credential');
    expect((await next.listKeys({ kind: 'owner' })).items).toMatchObject([
      { id: w.keyId },
      { label: 'recovered', lastUsedAt: expect.any(String) },
    ]);
    expect((await as(env.ADMIN_KEY!).listWorkspaces()).items.map(({ id }) => id)).toContain(w.id);
  });

  test('revoking an agent key ends what it opened, spares the other key, and lists what it made', async () => {
    const w = await workspace();
    const [top] = [await w.agent('top', can('agents', 'spawn')), await w.agent('bob')];
    const root = await w.grant('top', [sendTo('bob')], { delegationDepth: 1 });
    const other = as((await w.createAgentKey({ id: 'top' })).key);
    const [turn, device, spared] = [await turnOf(top), await deviceOf(top), await turnOf(other)];
    const kid = await turn.createAgent({
      id: 'kid',
      grants: [{ parentId: root.id, capabilities: [sendTo('bob')] }],
    });

    expect(await w.revokeKey({ id: top.keyId })).toMatchObject({
      complete: true,
      agents: ['top.kid'],
      grants: [kid.grants[0]!.id],
    });
    await refused(top.openTurn(), 'invalid_credential');
    await refused(turn.getReach(), 'turn_ended');
    await refused(device.receive(), 'invalid_credential');
    for (const who of [spared, as(kid.key)])
      expect(await who.send({ to: 'bob', payload: 1 })).toMatchObject({ status: 'accepted' });
  });
});

describe('a request admitted before a take-back creates nothing lasting', () => {
  type World = Awaited<ReturnType<typeof world>>;
  async function world() {
    const w = await workspace();
    const [top] = [await w.agent('top', can('agents', 'spawn')), await w.agent('bob')];
    return { w, top, root: await w.grant('top', [sendTo('bob')], { delegationDepth: 1 }) };
  }
  const creations: [string, object, string, (world: World) => Promise<unknown>][] = [
    ['turn', Agent, 'openTurn', ({ top }) => top.openTurn()],
    ['device', Inbox, 'registerDevice', ({ top }) => top.registerDevice()],
    ['agent', Authority, 'enrol', ({ top }) => top.createAgent({ id: 'kid' })],
    [
      'grant',
      Authority,
      'issue',
      ({ top, root }) =>
        top.createGrant({ parentId: root.id, subject: 'bob', capabilities: [sendTo('bob')] }),
    ],
    ['session', Directory, 'open', ({ top }) => top.openSession({ to: 'bob' })],
  ];
  const takeBacks = [
    ['its key is revoked', 'invalid_credential', ({ w, top }: World) => w.revokeKey({ id: top.keyId })],
    ['it is suspended', 'agent_suspended', ({ w }: World) => w.suspendAgent({ id: 'top' })],
    ['it is halted', 'invalid_credential', ({ w }: World) => w.haltAgent({ id: 'top' })],
  ] as const;

  for (const [what, Class, method, create] of creations) {
    test.for(takeBacks)(`no ${what} once %s`, async ([, code, takeBack]) => {
      const made = await world();
      let taken: Promise<{ complete: boolean }> | undefined;
      intercept(Class as any, method, async (proceed) => {
        await (taken ??= takeBack(made));
        return proceed();
      });
      await refused(create(made), code);
      expect(await taken).toMatchObject({ complete: true });
    });
  }
});

describe('configuration', () => {
  test('a rotation keeps old credentials good only while the previous secret is set', async () => {
    const w = await workspace();
    const SIGNING_SECRET = 'the-next-signing-secret-0123456789abcdef';
    const during = { SIGNING_SECRET, SIGNING_SECRET_PREVIOUS: env.SIGNING_SECRET };
    const { key } = await as(w.token, { overrides: during }).createOwnerKey({ id: w.id });

    await refused(as(w.token, { overrides: { SIGNING_SECRET } }).getWorkspace(), 'invalid_credential');
    expect(await as(key, { overrides: { SIGNING_SECRET } }).getWorkspace()).toMatchObject({ id: w.id });
    const keys = async (overrides: object) =>
      (await (await http('/.well-known/jwks.json', {}, overrides)).json<any>()).keys;
    expect(await keys(during)).toEqual([...(await keys({ SIGNING_SECRET })), ...(await keys({}))]);
    expect((await keys({}))[0]).not.toHaveProperty('d');
  });

  test.for([
    [{ ADMIN_KEY: undefined, SIGNING_SECRET: undefined }, ['ADMIN_KEY', 'SIGNING_SECRET']],
    [{ SIGNING_SECRET: 'short' }, ['SIGNING_SECRET']],
    [{ SIGNING_SECRET_PREVIOUS: 'short' }, ['SIGNING_SECRET_PREVIOUS']],
    [{ AGENT_RATE_LIMIT: 'plenty' }, ['AGENT_RATE_LIMIT']],
  ] as const)('a deployment with %o says what it lacks', async ([overrides, missing]) => {
    for (const path of ['/health', '/v1/workspaces', '/.well-known/jwks.json']) {
      const response = await http(path, { token: env.ADMIN_KEY }, overrides);
      expect([response.status, await response.json()]).toMatchObject([
        503,
        { error: { code: 'not_configured', details: { missing } } },
      ]);
    }
  });
});

test('the rate limit is for each agent, allows a burst, says when to retry, and is not spent by a dead credential', async () => {
  const w = await workspace();
  const { AGENT_RATE_LIMIT } = env;
  // An object reads the limit when it is made. At this rate the burst is 3, and a slow machine earns no more.
  env.AGENT_RATE_LIMIT = 0.6;
  try {
    const [alice, bob] = [await w.agent('alice'), await w.agent('bob')];
    const startMs = Date.now();
    vi.spyOn(Date, 'now').mockReturnValue(startMs);
    const [closed, turn] = [await turnOf(alice), await turnOf(alice)];
    await w.closeTurn({ id: closed.id });
    for (let n = 0; n < 5; n++) await refused(closed.getReach(), 'turn_ended');
    await turn.getReach();

    const response = await http('/v1/reach', { token: turn.token });
    expect([response.status, response.headers.get('retry-after')]).toEqual([429, '2']);
    await refused(alice.getReach(), 'rate_limited');
    expect(await bob.getReach()).toEqual({ reach: [] });
    vi.mocked(Date.now).mockReturnValue(startMs + 1700);
    expect(await turn.getReach()).toEqual({ reach: [] });
  } finally {
    env.AGENT_RATE_LIMIT = AGENT_RATE_LIMIT;
  }
});
