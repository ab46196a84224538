// From the first 401 to the code: metadata, registration, metadata documents and the consent page.
import { describe, expect, test, vi } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { can, deviceOf, env, http, ORIGIN, refused, turnOf, workspace } from '../support/world.ts';
import { clientWithId, mcp, ping, REDIRECT, register, registered, sentBack, submit } from './client.ts';

/** The page says this, and sends the browser nowhere. */
async function expectStays(response: Response, status: number, words: string) {
  expect([response.status, response.headers.get('location')]).toEqual([status, null]);
  const text = await response.text();
  expect(text).toContain(words);
  return text;
}

test.for(['/mcp', '/mcp/', '/mcp/GitHub'])(
  'a 401 from %s leads to metadata in that spelling',
  async (path) => {
    const metadata = `${ORIGIN}/.well-known/oauth-protected-resource${path}`;
    const challenge = async (token?: string) =>
      (await mcp(token, 'ping', {}, path)).headers.get('www-authenticate');
    expect(await challenge()).toBe(`Bearer resource_metadata="${metadata}"`);
    expect(await challenge('stale')).toBe(`Bearer resource_metadata="${metadata}", error="invalid_token"`);
    const described = await http(metadata, { headers: { origin: 'https://chat.example' } });
    expect(described.headers.get('access-control-allow-origin')).toBe('*');
    expect(await described.json()).toMatchObject({
      resource: ORIGIN + path,
      authorization_servers: [ORIGIN],
    });
    expect((await http(`${metadata}/a/b`)).status).toBe(404);
  },
);

describe('registering', () => {
  test('makes any client a public one, and leaves out the redirects that it may not use', async () => {
    const usable = ['http://127.0.0.1:33418', 'http://localhost/callback', 'https://vscode.dev/redirect'];
    const others = [
      'cursor://app/callback',
      'javascript:alert(1)',
      'http://localhost.example/',
      `${REDIRECT}#`,
    ];
    const client = await register({
      client_name: ' Desk\n\u202eChat ',
      redirect_uris: [...others, ...usable, 'https://chat.example@other.example/'],
      token_endpoint_auth_method: 'client_secret_post',
      grant_types: ['authorization_code', 'urn:ietf:params:oauth:grant-type:device_code'],
    });
    expect(client).toMatchObject({
      status: 201,
      client_name: 'Desk Chat',
      redirect_uris: usable,
      token_endpoint_auth_method: 'none',
    });
  });

  test.for<[unknown, string]>([
    [null, 'invalid_client_metadata'],
    [undefined, 'invalid_client_metadata'],
    [{ redirect_uris: REDIRECT }, 'invalid_client_metadata'],
    [{ redirect_uris: [REDIRECT], logo_uri: 'x'.repeat(LIMITS.signIn.bodyBytes) }, 'invalid_client_metadata'],
    [{}, 'invalid_redirect_uri'],
    [{ redirect_uris: ['http://chat.example/'] }, 'invalid_redirect_uri'],
    [{ redirect_uris: [REDIRECT + 'x'.repeat(LIMITS.signIn.clientIdChars)] }, 'invalid_redirect_uri'],
  ])('refuses bad metadata %#', async ([metadata, error]) => {
    expect(await register(metadata)).toMatchObject({ status: 400, error });
  });

  test('touches no object, and neither does anything else before a key is shown', async () => {
    const calls = [env.AUTHORITY, env.AGENT, env.REGISTRY].map((each) => vi.spyOn(each, 'getByName'));
    const client = await registered();
    expect((await http(client.url())).status).toBe(200);
    expect((await submit(client.url(), { credential: 'made up' })).status).toBe(403);
    expect((await client.redeem('made up')).error).toBe('invalid_grant');
    expect((await client.revoke('made up')).status).toBe(200);
    expect(calls.flatMap(({ mock }) => mock.calls)).toEqual([]);
    await workspace();
    expect(calls[0]).toHaveBeenCalled();
  });
});

describe('a metadata document', () => {
  const URL_ID = 'https://chat.example/client.json';
  const DOCUMENT = { client_id: URL_ID, client_name: 'Desk Chat', redirect_uris: [REDIRECT] };
  const serve = (answer: () => Response) =>
    vi.spyOn(globalThis, 'fetch').mockImplementation(async () => answer());

  test('stands for a registration, if it allows a public client', async () => {
    const methods = {
      token_endpoint_auth_method: 'private_key_jwt',
      token_endpoint_auth_methods_supported: ['none', 'private_key_jwt'],
    };
    serve(() => Response.json({ ...DOCUMENT, ...methods }));
    const client = clientWithId(URL_ID);
    await expectStays(await http(client.url()), 200, 'published by chat.example');
    expect(await ping(await client.refresh(await client.signIn(await (await workspace()).agent('a'))))).toBe(
      200,
    );
  });

  test.for<[string, () => Response]>([
    ['its own URL', () => Response.json({ ...DOCUMENT, client_id: 'https://other.example/client.json' })],
    ['method none', () => Response.json({ ...DOCUMENT, token_endpoint_auth_method: 'private_key_jwt' })],
    ['HTTP 302', () => Response.redirect('https://chat.example/moved.json')],
    ['more than', () => Response.json({ ...DOCUMENT, padding: 'x'.repeat(LIMITS.signIn.bodyBytes) })],
    ['is not JSON', () => new Response('private words')],
  ])('is refused with "%s"', async ([words, answer]) => {
    const fetched = serve(answer);
    expect(await expectStays(await http(clientWithId(URL_ID).url()), 400, words)).not.toContain(
      'private words',
    );
    expect(fetched).toHaveBeenCalledOnce();
  });

  test('is not fetched from an address that an upstream may not have', async () => {
    const fetched = serve(() => Response.json(DOCUMENT));
    for (const id of [
      'http://chat.example/c',
      'https://127.0.0.1/c',
      'https://chat.example/',
      `${URL_ID}/../c`,
    ]) {
      const response = await http(clientWithId(id).url(), {}, { ALLOW_LOOPBACK_UPSTREAMS: undefined });
      await expectStays(response, 400, 'invalid_client');
    }
    expect(fetched).not.toHaveBeenCalled();
  });
});

describe('the consent page', () => {
  test('shows a name as text, and cannot be framed', async () => {
    const response = await http((await registered({ client_name: '<b>"Chat"' })).url());
    expect(response.headers.get('content-security-policy')).toContain("frame-ancestors 'none'");
    expect(await expectStays(response, 200, '&lt;b&gt;&quot;Chat&quot;')).not.toContain('<b>');
  });

  test('sends the browser only to a redirect of that client, on any port of loopback', async () => {
    const client = await registered({ redirect_uris: [REDIRECT, 'http://127.0.0.1/back?a=%20'] });
    const deny = (redirect_uri?: string) => submit(client.url({ redirect_uri }), { decision: 'deny' });
    for (const other of [
      `${REDIRECT}/more`,
      'https://chat.example:444/callback',
      'http://127.0.0.1:5/',
      undefined,
    ])
      await expectStays(await deny(other), 400, 'redirect_uri is');
    const denied = await deny('http://127.0.0.1:5000/back?a=%20');
    expect([denied.status, sentBack(denied)]).toEqual([
      303,
      { a: ' ', error: 'access_denied', state: 'a b&é', iss: ORIGIN },
    ]);
  });

  test('knows no client whose id was altered', async () => {
    const [one, other] = [await registered(), await registered({ client_name: 'Other' })];
    const mixed = clientWithId(one.id.slice(0, -32) + other.id.slice(-32));
    await expectStays(await http(mixed.url()), 400, 'invalid_client');
  });

  test.for<[Record<string, string | undefined>, string]>([
    [{ response_type: 'token' }, 'unsupported_response_type'],
    [{ code_challenge: undefined }, 'invalid_request'],
    [{ code_challenge_method: 'plain' }, 'invalid_request'],
    [{ resource: 'https://elsewhere.example/mcp' }, 'invalid_target'],
    [{ resource: `${ORIGIN}/v1` }, 'invalid_target'],
  ])('reports %o, to a website only after a click', async ([fields, error]) => {
    const local = 'http://localhost/back';
    const client = await registered({ redirect_uris: [REDIRECT, local] });
    await expectStays(await http(client.url(fields)), 400, `href="${REDIRECT}?error=${error}&amp;`);
    const back = sentBack(await http(client.url({ ...fields, redirect_uri: local })));
    expect(back).toMatchObject({ error, state: 'a b&é', iss: ORIGIN });
  });

  test('takes no form from another site', async () => {
    const [client, alice] = [await registered(), await (await workspace()).agent('alice')];
    for (const headers of [{ origin: 'https://elsewhere.example' }, { origin: 'null' }, {}])
      await expectStays(
        await submit(client.url(), { credential: alice.token }, headers as never),
        400,
        'not sent from',
      );
  });

  test("takes only the agent's own key, or an owner's with its name, and never shows one again", async () => {
    const [w, client] = [await workspace(), await registered()];
    const [alice] = [await w.agent('alice'), await w.agent('bob')];
    const tokens = await client.signIn({ token: ` ${w.token}\n` }, {}, 'Alice');
    const attempts: [string, string | undefined, number, string][] = [
      ['', undefined, 403, 'Paste a key'],
      [(await turnOf(alice)).token, undefined, 403, 'not a turn token'],
      [(await deviceOf(alice)).token, undefined, 403, 'not a device token'],
      [env.ADMIN_KEY!, 'alice', 403, 'not the admin key'],
      [tokens.access_token, undefined, 403, 'works only at'],
      [tokens.refresh_token, undefined, 403, 'not made by this deployment'],
      [(await w.createAgentKey({ id: 'alice', sharedRun: true })).key, undefined, 403, 'A shared key cannot'],
      [(await w.createOwnerKey({ id: w.id, role: 'operator' })).key, 'alice', 403, 'role'],
      [alice.token, 'bob', 400, 'must be left out'],
      [w.token, undefined, 400, 'must be named'],
      [w.token, 'nobody', 404, 'no agent'],
      [w.token, w.token, 400, 'agent: '],
    ];
    for (const [credential, agent, status, words] of attempts) {
      const text = await expectStays(await submit(client.url(), { credential, agent }), status, words);
      expect(text).toContain('name="credential"');
      expect(text).not.toMatch(/lh_(owner|agent|turn|device|access|refresh)_/);
    }
  });
});

describe('signing in again', () => {
  async function connected() {
    const [w, client] = [await workspace(), await registered()];
    const alice = await w.agent('alice', can('files', 'read'));
    const tokens = await client.signIn(alice);
    const [connection] = (await w.listKeys({ connection: true })).items;
    return { w, client, alice, tokens, id: connection!.id, runId: connection!.runId! };
  }

  const awaiting = async (w: Awaited<ReturnType<typeof connected>>['w']) =>
    (await w.listKeys({})).items.filter((key) => key.awaitsRestart).map(({ id }) => id);

  test('waits for a restart after a forget of what the connection read', async () => {
    const { w, client, alice, tokens, id } = await connected();
    await w.putFile({ path: 'a.txt', content: 'private' });
    const read = await mcp(tokens.access_token, 'tools/call', {
      name: 'files_read',
      arguments: { path: 'a.txt' },
    });
    expect(await read.text()).toContain('private');
    await w.untilComplete('forget', { path: 'a.txt' });
    await refused(alice.allowSignIn({ url: client.url() }), 'lineage_erased');
    expect(await awaiting(w)).toEqual([id]);
    expect(await w.getKey({ id })).toMatchObject({ status: 'active', awaitsRestart: true });
    await w.restartKey({ id });
    expect(await awaiting(w)).toEqual([]);
    expect([await ping(tokens), await ping(await client.signIn(alice))]).toEqual([200, 200]);
  });

  test('waits even if the client has disconnected, or holds a code from before the stop', async () => {
    const { w, client, alice, tokens, id, runId } = await connected();
    const code = await client.code(alice);
    await w.untilComplete('stopRun', { id: runId });
    await client.revoke(tokens.refresh_token);
    expect((await client.redeem(code)).error).toBe('invalid_grant');
    await refused(alice.allowSignIn({ url: client.url() }), 'run_stopped');
    expect(await awaiting(w)).toEqual([id]);
    await w.restartKey({ id });
    expect(await awaiting(w)).toEqual([]);
    expect([await ping(tokens), await ping(await client.signIn(alice))]).toEqual([401, 200]);
  });

  test('does not wait for an owner, or once an owner has revoked the connection', async () => {
    const { w, client, alice, id, runId } = await connected();
    await w.untilComplete('stopRun', { id: runId });
    await client.signIn(w, {}, 'alice');
    await w.untilComplete('revokeKey', { id });
    expect(await ping(await client.signIn(alice))).toBe(200);
  });
});
