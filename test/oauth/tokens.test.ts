// From the code to the connection's end.
import { describe, expect, test, vi } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { Authority } from '../../durable-objects/authority/authority.ts';
import { Inbox } from '../../durable-objects/inbox/inbox.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { mintToken, readToken } from '../../src/crypto/oauth-tokens.ts';
import { intercept, ring, skip, stubOf } from '../support/faults.ts';
import { as, env, http, ORIGIN, refused, workspace } from '../support/world.ts';
import { answerOf, ping, registered } from './client.ts';

const DAY_MS = 86_400_000;
const DEAD = { status: 400, error: 'invalid_grant' };

async function setting() {
  const [w, client] = [await workspace(), await registered()];
  const connections = async () => (await w.listKeys({ connection: true })).items;
  return { w, client, connections, alice: await w.agent('alice') };
}

/** The first call of a method commits, and its answer is lost. */
function loseOneAnswer(name: 'addConnection' | 'refreshConnection') {
  const spy = intercept(Authority, name, async (proceed) => {
    await proceed();
    spy.mockRestore();
    throw Object.assign(new Error('lost'), { retryable: true });
  });
}

describe('a code', () => {
  test("makes a shared key with its maker's device, only once it is redeemed", async () => {
    const { w, client, connections } = await setting();
    const { key } = await w.createAgentKey({ id: 'alice', device: 'laptop' });
    const code = await client.code({ token: key });
    expect(await connections()).toEqual([]);
    expect(await client.redeem(code)).toMatchObject({ token_type: 'Bearer', expires_in: 3600 });
    const connection = {
      client: 'Desk Chat',
      host: 'chat.example',
      endpoint: `${ORIGIN}/mcp`,
      endedBy: null,
    };
    expect(await connections()).toMatchObject([
      { agent: 'alice', device: 'laptop', runId: expect.any(String), connection },
    ]);
    expect((await w.listKeys({ agent: 'alice', connection: false })).items).toHaveLength(2);
  });

  test('needs its verifier, its client and its redirect, and lasts a minute', async () => {
    const { client, alice } = await setting();
    const [code, late] = [await client.code(alice), await client.code(alice)];
    const client_id = (await registered({ client_name: 'Other' })).id;
    for (const fields of [
      { code_verifier: 'x'.repeat(43) },
      { client_id },
      { redirect_uri: 'https://chat.example/' },
    ])
      expect(await client.redeem(code, fields)).toMatchObject(DEAD);
    expect((await client.redeem(code, { code_verifier: undefined })).error).toBe('invalid_request');
    expect(await ping(await client.redeem(code))).toBe(200);
    skip(60_000);
    expect(await client.redeem(late)).toMatchObject(DEAD);
  });

  test('works once, and a second use ends what the first made', async () => {
    const { client, alice, connections } = await setting();
    const code = await client.code(alice);
    const tokens = await client.redeem(code);
    expect(await client.redeem(code)).toMatchObject(DEAD);
    expect(await ping(tokens)).toBe(401);
    expect(await connections()).toMatchObject([{ status: 'revoked', connection: { endedBy: 'reuse' } }]);
  });

  test('cannot be made with the signing secret alone', async () => {
    const { w, client, alice } = await setting();
    const claims = readToken(env, 'code', await client.code(alice))!;
    expect(await client.redeem(mintToken(env, 'code', { ...claims, madeWith: w.keyId }))).toMatchObject(DEAD);
    expect((await client.redeem(mintToken(env, 'code', claims))).status).toBe(200);
  });

  test('dies with the key that consented', async () => {
    const { w, client, alice } = await setting();
    const code = await client.code(alice);
    await w.untilComplete('revokeKey', { id: alice.keyId });
    expect(await client.redeem(code)).toMatchObject(DEAD);
  });

  test('is refused to a key that has made too many connections, even ended ones', async () => {
    const { client, alice } = await setting();
    vi.spyOn(LIMITS as { connectionsPerKey: number }, 'connectionsPerKey', 'get').mockReturnValue(1);
    await client.revoke((await client.signIn(alice)).access_token);
    await refused(alice.allowSignIn({ url: client.url() }), 'limit_reached');
    skip(30 * DAY_MS);
    await client.signIn(alice);
  });

  test('meets a limit that is apart from that on keys', async () => {
    const { w, client, alice } = await setting();
    const limits = LIMITS as { connectionsPerAgent: number; keysPerHolder: number };
    vi.spyOn(limits, 'connectionsPerAgent', 'get').mockReturnValue(2);
    vi.spyOn(limits, 'keysPerHolder', 'get').mockReturnValue(2);
    const code = await client.code(alice);
    const [first] = [await client.signIn(alice), await client.signIn(alice)];
    await refused(alice.allowSignIn({ url: client.url() }), 'limit_reached');
    expect(await client.redeem(code)).toMatchObject(DEAD);
    await w.createAgentKey({ id: 'alice' });
    await client.revoke(first.access_token);
    await client.signIn(alice);
  });
});

describe('an access token', () => {
  test('lasts an hour', async () => {
    const { client, alice } = await setting();
    const tokens = await client.signIn(alice);
    skip(3_500_000);
    expect(await ping(tokens)).toBe(200);
    skip(100_000);
    expect([await ping(tokens), await ping(await client.refresh(tokens))]).toEqual([401, 200]);
  });

  test('works at its endpoint and below, and a refresh can only narrow that', async () => {
    const { client, alice } = await setting();
    const resource = `${ORIGIN}/mcp/Up/`;
    const [wide, narrow] = [await client.signIn(alice), await client.signIn(alice, { resource })];
    const places = ['/mcp', '/mcp/up', '/mcp/upper', 'http://localhost/mcp/up'];
    const at = (tokens: any) => Promise.all(places.map((place) => ping(tokens, place)));
    expect(await at(wide)).toEqual([200, 200, 200, 401]);
    for (const tokens of [narrow, await client.refresh(narrow), await client.refresh(wide, { resource })])
      expect(await at(tokens)).toEqual([401, 200, 401, 401]);
    expect((await client.refresh(narrow, { resource: `${ORIGIN}/mcp` })).error).toBe('invalid_target');
    await refused(as(wide.access_token).registerDevice({}), 'invalid_credential');
  });

  test('is the only token that works there', async () => {
    const { client, alice } = await setting();
    const tokens = await client.signIn(alice);
    expect(await ping({ access_token: tokens.refresh_token })).toBe(401);
    expect(await ping({ access_token: tokens.refresh_token.replace('refresh', 'access') })).toBe(401);
    expect(await client.refresh({ refresh_token: tokens.access_token })).toMatchObject(DEAD);
  });
});

test('a token that is found in a log leads to its connection', async () => {
  const { w, client, alice, connections } = await setting();
  const { access_token, refresh_token } = await client.signIn(alice);
  for (const key of [access_token, refresh_token])
    expect([await w.identifyKey({ key })]).toEqual(await connections());
});

describe('a refresh', () => {
  test('gives racing requests one successor', async () => {
    const { client, alice } = await setting();
    const first = await client.signIn(alice);
    const answers = await Promise.all([1, 2, 3, 4].map(() => client.refresh(first)));
    expect(new Set(answers.map(({ refresh_token }) => refresh_token)).size).toBe(1);
    expect(await ping(await client.refresh(answers[0]))).toBe(200);
  });

  test('keeps a connection for 30 days more', async () => {
    const { client, alice, connections } = await setting();
    let tokens = await client.signIn(alice);
    for (const _ of [1, 2]) {
      skip(29 * DAY_MS);
      expect(await ping((tokens = await client.refresh(tokens)))).toBe(200);
    }
    skip(30 * DAY_MS);
    expect(await client.refresh(tokens)).toMatchObject(DEAD);
    expect(await connections()).toMatchObject([{ status: 'expired' }]);
  });

  test.for(['before it commits', 'before it is answered'])(
    'never outlives a revoke that comes %s',
    async (when) => {
      const { w, client, alice, connections } = await setting();
      const tokens = await client.signIn(alice);
      const { id } = (await connections())[0]!;
      let step = 'asked';
      intercept(Authority, 'refreshConnection', async (proceed) => {
        const early = when === 'before it is answered' && (await proceed());
        step = 'held';
        while (step !== 'revoked') await scheduler.wait(5);
        return early || proceed();
      });
      const racing = client.refresh(tokens);
      await vi.waitUntil(() => step === 'held', { timeout: 20_000 });
      await w.untilComplete('revokeKey', { id }).finally(() => (step = 'revoked'));
      const answer = await racing;
      expect(answer.status).toBe(when === 'before it commits' ? 400 : 200);
      for (const each of answer.error ? [tokens] : [tokens, answer]) {
        expect(await ping(each)).toBe(401);
        expect(await client.refresh(each)).toMatchObject(DEAD);
      }
    },
  );

  test('goes on through a suspension, which refuses its tokens', async () => {
    const { w, client, alice } = await setting();
    const first = await client.signIn(alice);
    await w.untilComplete('suspendAgent', { id: 'alice' });
    const second = await client.refresh(first);
    expect(await ping(second)).toBe(403);
    await w.untilComplete('resumeAgent', { id: 'alice' });
    expect(await ping(second)).toBe(200);
  });

  test('survives a lost answer, as a code does, and an outage is not a dead token', async () => {
    const { client, alice, connections } = await setting();
    loseOneAnswer('addConnection');
    const first = await client.signIn(alice);
    loseOneAnswer('refreshConnection');
    const second = await client.refresh(first);
    expect([await ping(second), (await connections()).length]).toEqual([200, 1]);
    const outage = intercept(Agent, 'admitKey', () => Promise.reject(new Error('private words')));
    for (const answer of [await client.refresh(second), await client.revoke(second.refresh_token)]) {
      expect(answer).toMatchObject({ status: 503, error: 'temporarily_unavailable' });
      expect(answer.error_description).not.toContain('private words');
    }
    outage.mockRestore();
    expect((await client.refresh(second)).status).toBe(200);
  });

  test('carries a connection over a change of the signing secret, and otherwise has the client register again', async () => {
    const { client, alice } = await setting();
    const tokens = await client.signIn(alice);
    const changed = { SIGNING_SECRET: 'another-signing-secret-of-32-characters' };
    expect((await client.refresh(tokens, {}, changed)).error).toBe('invalid_client');
    const moved = await client.refresh(
      tokens,
      {},
      { ...changed, SIGNING_SECRET_PREVIOUS: env.SIGNING_SECRET },
    );
    expect((await client.refresh(moved, {}, changed)).status).toBe(200);
  });
});

describe('a revoke', () => {
  test("of an agent's key is complete only once its connections have ended everywhere", async () => {
    const { w, client, alice, connections } = await setting();
    const [own, owners] = [await client.signIn(alice), await client.signIn(w, {}, 'alice')];
    const { id } = (await connections())[0]!;
    const outage = intercept(Inbox, 'revokeKey', (proceed, _, args) =>
      JSON.stringify(args).includes(id) ? Promise.reject(new Error('down')) : proceed(),
    );
    for (const _ of [1, 2]) expect((await w.revokeKey({ id: alice.keyId })).complete).toBe(false);
    expect([await ping(own), await ping(owners)]).toEqual([401, 200]);
    outage.mockRestore();
    await w.untilComplete('revokeKey', { id: alice.keyId });
  });

  test('by the client takes either token, can be repeated, and is logged without one', async () => {
    const { w, client, alice, connections } = await setting();
    for (const name of ['access_token', 'refresh_token']) {
      const tokens = await client.refresh(await client.signIn(alice));
      for (const _ of [1, 2]) expect((await client.revoke(tokens[name])).status).toBe(200);
      expect([await ping(tokens), (await client.refresh(tokens)).error]).toEqual([401, 'invalid_grant']);
    }
    expect((await connections()).map((key) => key.connection?.endedBy)).toEqual(['client', 'client']);
    skip(60_000);
    for (const stub of [stubOf(env.AUTHORITY, w.id), stubOf(env.AGENT, w.id, 'alice')]) await ring(stub);
    const { items } = await w.listAudit({ agent: 'alice' });
    expect(items.map(({ type }) => type)).toEqual(
      expect.arrayContaining(['connection.allow', 'key.create', 'connection.refresh', 'key.revoke']),
    );
    expect((await w.listAudit({ subject: 'alice', type: 'connection.allow' })).items).toHaveLength(2);
    expect(JSON.stringify(items)).not.toContain('lh_');
  });
});

test.for<[BodyInit, string]>([
  ['{"grant_type":"refresh_token"}', 'invalid_request'],
  [new URLSearchParams(''), 'invalid_request'],
  [new URLSearchParams('grant_type=constructor'), 'unsupported_grant_type'],
  [new URLSearchParams('grant_type=refresh_token&refresh_token=a'), 'invalid_request'],
  [
    new URLSearchParams('grant_type=refresh_token&client_id=a&refresh_token=a&refresh_token=b'),
    'invalid_request',
  ],
  [new URLSearchParams('grant_type=refresh_token&client_id=%00&refresh_token=%ff'), 'invalid_client'],
  [new URLSearchParams({ code: 'x'.repeat(LIMITS.signIn.bodyBytes) }), 'invalid_request'],
])("bad token request %# gets OAuth's own error", async ([body, error]) => {
  const answer = await answerOf(await http('/oauth/token', { method: 'POST', body }));
  expect(answer).toEqual({ status: 400, error, error_description: expect.any(String) });
});
