import { runInDurableObject } from 'cloudflare:test';
import { expect, test } from 'vitest';
import { Login } from '../../../durable-objects/login/login.ts';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { claimsOf, refusal, result } from '../../mcp/caller.ts';
import { question } from '../../mcp/scripted.ts';
import { eventually, oldMcp } from '../../mcp/setting.ts';
import { hasStorage, intercept, ring, skip, sql, stubOf } from '../../support/faults.ts';
import { as, env } from '../../support/world.ts';
import { CLIENT, MACHINE, protectedSetting, scriptedIssuer } from './setting.ts';

const down = () => new Response('a secret of the issuer', { status: 503 });

test('racing calls refresh once, a warm call asks no object, and nothing is stored in the clear', async () => {
  const { signIn, echo, issuer, login, authority, up } = await protectedSetting({
    oauth: { grant: 'authorization_code', ...CLIENT },
  });
  await signIn();
  issuer.access.clear();
  (await Promise.all(Array.from({ length: 8 }, echo))).forEach(result);
  expect([issuer.heard('refresh_token').length, up.heard('tools/call').length]).toEqual([1, 8]);

  const asked = intercept(Login, 'getToken', (proceed) => proceed());
  result(await echo());
  expect(asked).not.toHaveBeenCalled();
  const stored = [
    await sql(await login(), 'SELECT * FROM cells'),
    await sql(authority, 'SELECT * FROM upstreams'),
  ];
  expect(JSON.stringify(stored)).toContain('signed in');
  expect(JSON.stringify(stored)).not.toMatch(/token-|the-client-secret/);

  await runInDurableObject(await login(), (_, state) => state.abort('a restart')).catch(() => undefined);
  issuer.access.clear();
  result(await echo());
});

test('a token is renewed early, and serves to its end while the issuer is down', async () => {
  const { signIn, echo, issuer } = await protectedSetting();
  await signIn();
  skip(550_000);
  result(await echo());
  expect(issuer.heard('refresh_token')).toHaveLength(1);
  issuer.before = down;
  skip(550_000);
  result(await echo());
  skip(60_000);
  const answer = await echo();
  expect(refusal(answer, 'upstream_unavailable').details).toMatchObject({ cause: 'issuer_unreachable' });
  expect(claimsOf(answer).cost).toBe(0);
  expect(JSON.stringify(answer)).not.toContain('a secret');
});

test('only invalid_grant needs an owner', async () => {
  const { signIn, echo, issuer, w } = await protectedSetting();
  await signIn();
  const faults = [
    down,
    () => new Response('<html>'),
    () => Response.json({ error: 'invalid_client' }, { status: 401 }),
    () => Promise.reject(new Error('lost')),
  ];
  issuer.access.clear();
  for (const fault of faults) {
    issuer.before = fault;
    expect((await echo()).result.isError).toBe(true);
  }
  issuer.before = undefined;
  result(await echo());

  issuer.access.clear();
  issuer.refresh.clear();
  refusal(await echo(), 'upstream_unauthorized');
  issuer.log.length = 0;
  expect(await w.listUpstreamTools({ name: 'up' })).toMatchObject({
    status: 'unauthorized',
    problem: expect.stringContaining('Sign in'),
  });
  expect(issuer.log).toEqual([]);
  await signIn();
  result(await echo());
  expect((await w.getUpstream({ name: 'up' })).failing).toBeNull();
});

test('a call that is taken back while it waits for a token never leaves', async () => {
  const { signIn, echo, issuer, up, w, agent } = await protectedSetting();
  await signIn();
  result(await echo());
  // The prompt stop is put out of the way, so that only the gate is left.
  intercept(Agent, 'watchRequest', () => ({ ok: true, value: null }));
  skip(601_000);
  issuer.before = () => w.revokeKey({ id: agent.keyId });
  const answer = await echo();
  expect(claimsOf(answer)).toMatchObject({ outcome: 'refused', cost: 0 });
  expect(up.heard('tools/call')).toHaveLength(1);
});

test("nor does a client's answer to the upstream's question", async () => {
  const { issuer, up, w, agent, begin } = await protectedSetting({ oauth: MACHINE, keepsSessions: true });
  intercept(Agent, 'watchRequest', () => ({ ok: true, value: null }));
  const client = await oldMcp(agent, { elicitation: {} });
  const call = await begin(() => client.call('up__slow'));
  call.send({ id: 'asked', ...question() });
  const { id } = await eventually(() => client.heard[0] ?? expect.unreachable());
  issuer.access.clear();
  issuer.before = (step) => step === 'client_credentials' && w.revokeKey({ id: agent.keyId });
  await client.post({ id, result: { action: 'accept', content: { text: 'yes' } } });
  expect(issuer.heard('client_credentials')).toHaveLength(2);
  expect(up.log.filter((heard) => heard.id === 'asked')).toEqual([]);
  call.finish('done');
  await call.answer;
});

test('a secret goes to its first issuer alone, even if it is put again, until there is a new one', async () => {
  const { echo, issuer, described, put, w } = await protectedSetting({ oauth: MACHINE });
  result(await echo());
  expect((await w.getUpstream({ name: 'up' })).oauth).toMatchObject({ secretIssuer: issuer.url });
  const second = scriptedIssuer();
  described.authorization_servers = [second.url];
  issuer.access.clear();
  for (const scope of [undefined, 'other']) {
    await put({ oauth: { ...MACHINE, scope } });
    expect(refusal(await echo(), 'upstream_unauthorized').details).toMatchObject({ cause: 'other_issuer' });
  }
  expect(second.heard('client_credentials')).toEqual([]);
  await put({ oauth: { ...MACHINE, clientSecret: 'another' } });
  await echo();
  expect(second.heard('client_credentials')[0]).toMatchObject({ client_secret: 'another' });
});

test("a person's sign-in outlasts a new secret, but not a new scope", async () => {
  const oauth = { grant: 'authorization_code', ...CLIENT } as const;
  const { signIn, echo, issuer, put, authority } = await protectedSetting({ oauth });
  await signIn();
  await put({ oauth: { ...oauth, clientSecret: 'rotated' } });
  issuer.access.clear();
  result(await echo());
  expect(issuer.heard('refresh_token')).toMatchObject([{ client_secret: 'rotated' }]);
  expect((await put({ oauth: { ...oauth, scope: 'more' } })).oauth).toMatchObject({ signedInAt: null });
  refusal(await echo(), 'upstream_unauthorized');
  await ring(authority);
  expect([issuer.access.size, issuer.refresh.size]).toEqual([0, 0]);
});

test('tokens are revoked after the cancels that are owed, which may still renew them', async () => {
  const { signIn, client, issuer, up, w, authority, object, login } = await protectedSetting();
  await signIn();
  result(await client.call('up__job'));
  const keeper = await login();
  up.before = down;
  expect(await w.deleteUpstream({ name: 'up', cancel: true })).toMatchObject({ complete: true });
  await ring(object);
  await ring(authority);
  expect(issuer.heard('revoke')).toEqual([]);

  up.before = undefined;
  issuer.before = (step) => step === 'revoke' && down();
  skip(3_600_000);
  await ring(object);
  expect((await w.listTasks()).items).toMatchObject([{ cancelConfirmed: true }]);
  expect(issuer.heard('refresh_token')).toHaveLength(1);
  await ring(authority);
  expect(await hasStorage(keeper)).toBe(true);

  issuer.before = undefined;
  skip(300_000);
  await ring(authority);
  expect([issuer.refresh.size, await hasStorage(keeper)]).toEqual([0, false]);
  expect(issuer.heard('revoke').map(({ token }) => `Bearer ${token}`)).toContain(
    up.log.at(-1)!.headers.authorization,
  );
  expect(await sql(authority, 'SELECT key FROM outbox')).toEqual([]);
});

test('a login is deleted in the end, though its issuer and its upstream never answer', async () => {
  const { client, issuer, up, w, authority, login } = await protectedSetting({ oauth: MACHINE });
  result(await client.call('up__job'));
  const keeper = await login();
  up.before = issuer.before = down;
  await w.deleteUpstream({ name: 'up', cancel: true });
  await ring(authority);
  skip(2 * 86_400_000 + 1000);
  await ring(authority);
  expect([await hasStorage(keeper), await sql(authority, 'SELECT key FROM outbox')]).toEqual([false, []]);
});

test("a 2025 server gets the token with its handshake, a listener's reply, a cancel and the session's end", async () => {
  const { agent, up, issuer, w, begin, object } = await protectedSetting({
    oauth: MACHINE,
    keepsSessions: true,
  });
  const client = await oldMcp(agent);
  const call = await begin(() => client.call('up__slow'));
  issuer.access.clear();
  call.send({ id: 'asked', method: 'roots/list' });
  await eventually(() => expect(up.log.some(({ id }) => id === 'asked')).toBe(true));
  issuer.access.clear();
  await w.deleteUpstream({ name: 'up', cancel: true });
  await call.answer;
  skip(5000);
  await ring(object);
  expect([up.heard('notifications/cancelled').length, up.sessions.size]).toEqual([1, 0]);
});

test('deleting a workspace cancels its tasks, and then revokes and deletes its tokens', async () => {
  const { signIn, client, issuer, up, w, authority, object, login } = await protectedSetting();
  await signIn();
  result(await client.call('up__job'));
  const keeper = await login();
  await eventually(async () => {
    skip(2000);
    for (const each of [object, authority, stubOf(env.DIRECTORY, w.id)]) await ring(each);
    expect(await as(env.ADMIN_KEY!).deleteWorkspace({ id: w.id, confirm: 'test' })).toMatchObject({
      complete: true,
    });
  });
  expect(up.heard('tasks/cancel')).toHaveLength(1);
  expect([issuer.access.size, issuer.refresh.size, await hasStorage(keeper)]).toEqual([0, 0, false]);
});
