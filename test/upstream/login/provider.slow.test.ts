import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { shell } from '../../cli/terminal.ts';
import { mayCall, refusal, result } from '../../mcp/caller.ts';
import { eventually, workspaceOn } from '../../mcp/gateway.ts';
import { serve } from '../../support/server.ts';
import { protectedUpstream } from './protected.ts';
import { KNOWN } from './provider.mjs';

const server = await serve();
afterAll(() => server.stop());

async function setting() {
  const owner = await workspaceOn(server);
  const client = owner.mcp(await owner.agent('planner', mayCall('notes')));
  const echo = () => client.call('notes__echo', { text: 'hello' });
  const cli = shell({ LEASEHOLD_URL: server.url, LEASEHOLD_KEY: owner.token });
  return { owner, echo, ...cli, ...(await protectedUpstream(server.url)) };
}

/** Presses Continue, and follows every redirect with its cookies. Answers the last page. */
async function follow(link: string) {
  const jar = new Map<string, string>();
  let response = await fetch(link, { method: 'POST', headers: { origin: server.url }, redirect: 'manual' });
  while (response.headers.has('location')) {
    for (const line of response.headers.getSetCookie()) jar.set(line.split('=')[0]!, line.split(';')[0]!);
    const next = new URL(response.headers.get('location')!, response.url);
    response = await fetch(next, { headers: { cookie: [...jar.values()].join('; ') }, redirect: 'manual' });
  }
  return response.text();
}

test.each([
  ['a client that registers itself', {}],
  ['a client that the issuer knows', KNOWN],
])('%s signs in, refreshes once, is signed out, and is revoked', async (_, client) => {
  const { owner, echo, provider, up } = await setting();
  await owner.putUpstream({ name: 'notes', url: up.url, oauth: { grant: 'authorization_code', ...client } });
  const signIn = async () =>
    expect(await follow((await owner.authorizeUpstream({ name: 'notes' })).url)).toContain('can use it now');
  await signIn();
  for (let round = 0; round < 2; round++) {
    await provider.expire();
    (await Promise.all(Array.from({ length: 20 }, echo))).forEach(result);
  }
  expect(provider.grants.map(({ type }) => type)).toEqual([
    'authorization_code',
    'refresh_token',
    'refresh_token',
  ]);

  await provider.endGrant();
  await provider.expire();
  expect(refusal(await echo(), 'upstream_unauthorized').details.cause).toBe('signed_out');
  await signIn();
  result(await echo());
  expect(await provider.hasLiveTokens()).toBe(true);
  await owner.deleteUpstream({ name: 'notes' });
  await eventually(async () => expect(await provider.hasLiveTokens()).toBe(false));
});

test('the command line registers an upstream, gives its link, and stops signing in', async () => {
  const { text, json, echo, provider, up } = await setting();
  expect(await text(`upstreams put notes ${up.url} --grant authorization_code --pin`)).toContain(
    'To sign in: leasehold upstreams authorize notes',
  );
  await follow(/^http\S+$/m.exec(await text('upstreams authorize notes'))![0]);
  result(await echo());
  expect(await text('upstreams show notes')).toMatch(/authorization_code/);
  expect(await json(`upstreams put notes ${up.url}`)).toMatchObject({ offer: { status: 'ok' } });
  expect(await json(`upstreams put notes ${up.url} --no-oauth`)).toMatchObject({ oauth: null });
  await eventually(async () => expect(await provider.hasLiveTokens()).toBe(false));
});

test("apply takes a machine's secret from the environment, never prints it, and settles", async () => {
  const { text, attempt, cwd, owner, echo, provider, up } = await setting();
  const oauth = { grant: 'client_credentials', clientId: KNOWN.clientId, clientSecret: '${NOTES_SECRET}' };
  writeFileSync(join(cwd, 'w.json'), JSON.stringify({ upstreams: [{ name: 'notes', url: up.url, oauth }] }));
  expect((await attempt('apply w.json')).stderr).toContain('oauth.clientSecret: NOTES_SECRET is not set');
  await text('apply w.json', { env: { NOTES_SECRET: 'wrong' } });
  expect(refusal(await echo(), 'upstream_unauthorized').details.cause).toBe('client_rejected');

  expect(
    await text('apply w.json --update-headers', { env: { NOTES_SECRET: KNOWN.clientSecret } }),
  ).not.toContain(KNOWN.clientSecret);
  for (let calls = 0; calls < 3; calls++) result(await echo());
  expect(provider.grants).toMatchObject([{ type: 'client_credentials', scope: 'notes' }]);
  const { updatedAt } = await owner.getUpstream({ name: 'notes' });
  await text('apply w.json');
  expect(await owner.getUpstream({ name: 'notes' })).toMatchObject({ updatedAt });
});
