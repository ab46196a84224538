import { expect, test } from 'vitest';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { Login } from '../../../durable-objects/login/login.ts';
import { refusal, result } from '../../mcp/caller.ts';
import { says } from '../../mcp/scripted.ts';
import { eventually } from '../../mcp/setting.ts';
import { hasStorage, intercept, skip } from '../../support/faults.ts';
import { as, http, refused } from '../../support/world.ts';
import { gate } from '../../transport/support.ts';
import { comeBack, leave, MACHINE, protectedSetting } from './setting.ts';

test('a link asks first, works once, and binds the sign-in to the browser that used it', async () => {
  const { link, issuer, echo, up, logged, login } = await protectedSetting({
    oauth: { grant: 'authorization_code', scope: '<b>notes' },
  });
  expect(refusal(await echo(), 'upstream_unauthorized').details).toMatchObject({ cause: 'signed_out' });
  expect(await hasStorage(await login())).toBe(false);
  const [replaced, url] = [await link(), await link()];
  expect((await http(replaced)).status).toBe(404);
  expect(await (await http(url)).text()).toContain('&lt;b&gt;notes');
  const left = await leave(url);
  expect(left.headers.get('set-cookie')).toMatch(/HttpOnly; SameSite=Lax/);
  expect([(await http(url)).status, (await leave(url)).status]).toEqual([404, 404]);
  const name = left.headers.get('set-cookie')!.split('=')[0];
  for (const cookie of ['', `${name}=none`, `${name}=${'0'.repeat(32)}`])
    expect((await comeBack(left, undefined, cookie)).status).toBe(404);
  expect(issuer.heard('authorization_code')).toEqual([]);

  expect([(await comeBack(left)).status, (await comeBack(left)).status]).toEqual([200, 404]);
  expect(issuer.heard('authorization_code')).toMatchObject([{ code: 'the-code', resource: up.url }]);
  result(await echo());
  expect(await logged('upstream.sign_in')).toMatchObject([
    { resource: 'tools/up', details: { issuer: issuer.url } },
  ]);
});

test('a callback without a cookie finishes nothing, even before any browser has left', async () => {
  const { link, issuer } = await protectedSetting();
  const state = new URL(await link()).searchParams.get('ticket');
  const name = `leasehold_${state!.split('.')[1]}`;
  for (const cookie of ['', `${name}=none`, `${name}=undefined`])
    expect((await http(`/oauth/callback?code=x&state=${state}`, { headers: { cookie } })).status).toBe(404);
  for (const path of ['/oauth/callback', '/oauth/upstream?ticket=x', `/oauth/callback?state=${state}0`])
    expect((await http(path)).status).toBe(404);
  expect(issuer.heard('authorization_code')).toEqual([]);
});

test('a link cannot be used from another site, or after ten minutes', async () => {
  const { link } = await protectedSetting();
  const url = await link();
  expect((await leave(url, 'https://elsewhere.example')).status).toBe(400);
  skip(599_000);
  const left = await leave(url);
  expect(left.status).toBe(303);
  skip(2000);
  expect((await comeBack(left)).status).toBe(404);
});

test('a denial, or an answer of another issuer, signs nobody in and is not quoted', async () => {
  const { link, issuer } = await protectedSetting();
  const denied = await comeBack(await leave(await link()), {
    error: 'access_denied',
    error_description: 'call us',
  });
  expect(await denied.text()).toMatch(/^(?![^]*call us)[^]*did not allow the sign-in/);
  const mixed = await comeBack(await leave(await link()), { code: 'x', iss: 'https://elsewhere.example' });
  expect(await mixed.text()).toContain('from another issuer');
  expect(issuer.heard('authorization_code')).toEqual([]);
});

test('a sign-in whose key was revoked meanwhile keeps no token', async () => {
  const { w, issuer, echo } = await protectedSetting();
  const { key, keyId } = await w.createOwnerKey({ id: w.id });
  const left = await leave((await as(key).authorizeUpstream({ name: 'up' })).url);
  await w.revokeKey({ id: keyId });
  expect((await comeBack(left)).status).toBe(401);
  expect([issuer.heard('authorization_code').length, issuer.access.size, issuer.refresh.size]).toEqual([
    1, 0, 0,
  ]);
  refusal(await echo(), 'upstream_unauthorized');
});

test('a new sign-in is used at once, though the old token still works', async () => {
  const { signIn, echo, up, issuer } = await protectedSetting();
  for (const count of [1, 2]) {
    skip(10);
    await signIn();
    result(await echo());
    expect(issuer.access.size).toBe(count);
    expect(up.log.at(-1)!.headers.authorization).toBe(`Bearer ${[...issuer.access].at(-1)}`);
  }
});

test('a call in the middle of a new sign-in does not keep the old token in use', async () => {
  const { signIn, echo, up, issuer, authority, w } = await protectedSetting();
  await signIn();
  skip(10);
  const signedInAt = async () => (await w.getUpstream({ name: 'up' })).oauth!.signedInAt;
  const before = await signedInAt();
  const noting = gate(Authority, 'noteSignIn', authority, 'after');
  const signingIn = signIn();
  await eventually(async () => expect(await signedInAt()).not.toBe(before));
  const asked = intercept(Login, 'getToken', (proceed) => proceed());
  const calling = echo();
  await eventually(() => expect(asked).toHaveBeenCalled());
  noting.open();
  await Promise.all([signingIn, calling]);
  result(await echo());
  expect(up.log.at(-1)!.headers.authorization).toBe(`Bearer ${[...issuer.access].at(-1)}`);
});

test("an issuer is found though the first place where it is sought has a long page of 'not found'", async () => {
  const { signIn, issuer } = await protectedSetting();
  issuer.before = () => issuer.log.length === 1 && new Response('x'.repeat(200_000), { status: 404 });
  const openId = { jwks_uri: `${issuer.url}/keys`, subject_types_supported: ['public'] };
  Object.assign(issuer.metadata, openId, { id_token_signing_alg_values_supported: ['RS256'] });
  await signIn();
  expect(issuer.heard('metadata')).toHaveLength(2);
});

test.each([
  ['issuer_address', { authorization_endpoint: 'ftp://127.0.0.1/authorize' }],
  ['issuer_address', { token_endpoint: 'ftp://127.0.0.1/token' }],
  ['issuer_address', { registration_endpoint: 'ftp://127.0.0.1/register' }],
  ['no_pkce', { code_challenge_methods_supported: undefined }],
  ['no_registration', { registration_endpoint: undefined }],
  ['no_issuer', { issuer: 'https://elsewhere.example' }],
  ['no_issuer', { token_endpoint: 7 }],
  ['issuer_malformed', { padding: 'x'.repeat(70_000) }],
])('there is no link for an issuer with %s (case %#)', async (cause, change) => {
  const { link, issuer } = await protectedSetting();
  Object.assign(issuer.metadata, change);
  expect((await refused(link(), 'upstream_unavailable')).details).toMatchObject({ cause });
});

test("there is no link for another server's resource, or by a redirect", async () => {
  const { link, issuer, described, up } = await protectedSetting();
  described.resource = 'https://elsewhere.example/mcp';
  expect((await refused(link(), 'upstream_unavailable')).details).toMatchObject({ cause: 'other_resource' });
  described.resource = 'not a URL';
  await refused(link(), 'upstream_unavailable');
  described.resource = up.url;
  issuer.before = (step) => step === 'metadata' && Response.redirect(`${issuer.url}/moved`, 307);
  await refused(link(), 'upstream_unavailable');
  expect(issuer.heard('moved')).toEqual([]);
});

test('over HTTPS, a metadata document stands in for a registration, and the cookie is for that host alone', async () => {
  const { w, issuer } = await protectedSetting();
  issuer.metadata.client_id_metadata_document_supported = true;
  const asked = await http('https://leasehold.example/v1/upstreams/up/authorize', {
    method: 'POST',
    token: w.token,
  });
  const left = await leave((await asked.json<any>()).url);
  const client_id = new URL(left.headers.get('location')!).searchParams.get('client_id')!;
  expect(await (await http(client_id)).json()).toMatchObject({
    client_id,
    redirect_uris: ['https://leasehold.example/oauth/callback'],
  });
  expect(left.headers.get('set-cookie')).toMatch(/^__Host-.*Secure/);
  expect((await comeBack(left)).status).toBe(200);
  expect(issuer.heard('register')).toEqual([]);
});

test.each([{ grant: 'authorization_code' } as const, MACHINE])(
  'a pin accepts what is offered at the first sign-in by $grant, and no more',
  async (oauth) => {
    const { signIn, up, client, put } = await protectedSetting({ pin: true, oauth });
    if (oauth !== MACHINE) await put({ trust: 'trusted' }).then(signIn);
    up.tools.later = () => says('');
    await (oauth === MACHINE ? put({ pin: true, oauth }) : signIn());
    expect(await client.names()).toEqual(expect.arrayContaining(['up__echo']));
    refusal(await client.call('up__later'), 'tool_changed');
  },
);

test('settings that cannot work are refused by their field, and kept headers never move', async () => {
  const { put, w, up, link } = await protectedSetting({ oauth: MACHINE, headers: { 'x-key': 'kept' } });
  const message = async (more: object) => (await refused(put(more), 'invalid_request')).message;
  expect(await message({ oauth: { grant: 'client_credentials', clientId: 'x' } })).toContain(
    'oauth.clientSecret',
  );
  expect(await message({ oauth: { grant: 'authorization_code', clientSecret: 'x' } })).toContain(
    'oauth.clientId',
  );
  expect(await message({ headers: { Authorization: 'x' } })).toContain('while oauth is set');
  expect(await message({ keepHeaders: true, url: `${up.url}/new` })).toContain('given again');
  await refused(link(), 'conflict');
  expect(await put({ keepHeaders: true })).toMatchObject({
    headerNames: ['x-key'],
    oauth: { hasSecret: true },
  });
  expect((await w.listUpstreamTools({ name: 'up' })).status).toBe('ok');
  expect(up.log.at(-1)!.headers['x-key']).toBe('kept');
});
