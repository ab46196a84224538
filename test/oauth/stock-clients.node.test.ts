import { describe, expect, onTestFinished, test } from 'vitest';
import { shell } from '../cli/terminal.ts';
import { startFixture } from '../mcp-conformance/upstream.mjs';
import { listen } from '../mcp/listen.mjs';
import { sharedServer } from '../support/server.ts';
import { beginSignIn, consent } from './stock-clients.ts';

const REDIRECT = 'http://127.0.0.1:1/callback';

async function setting() {
  const server = await sharedServer();
  const owner = await server.workspace();
  const { key } = await owner.createAgent({ id: 'chat' });
  await owner.createGrant({ subject: 'chat', capabilities: [{ resource: 'tools', actions: ['call'] }] });
  return { url: server.url, owner, key };
}

describe.each([2025, 2026] as const)('the official client of %i', (generation) => {
  test('signs in from the URL alone, refreshes by itself, and is asked to sign in again after a revoke', async () => {
    const { url, owner, key } = await setting();
    const { kept, consentUrl, finish } = await beginSignIn(generation, `${url}/mcp`, REDIRECT);
    const client = await finish(await consent(consentUrl, key));
    const reach = async () => JSON.stringify(await client.callTool({ name: 'reach', arguments: {} }));
    expect(await reach()).toContain('"resource":"tools"');

    const { refresh_token } = kept.tokens;
    kept.tokens.access_token = 'stale';
    expect(await reach()).toContain('"resource":"tools"');
    expect(kept.tokens.refresh_token).not.toBe(refresh_token);

    const [connection] = (await owner.listKeys({ connection: true })).items;
    await owner.untilComplete('revokeKey', { id: connection!.id });
    await expect(reach()).rejects.toThrow();
    expect([kept.tokens, kept.consentUrl === consentUrl]).toEqual([undefined, false]);
  });

  test("signs in to one upstream's endpoint, known by a metadata document", async () => {
    const { url, owner, key } = await setting();
    const upstream = await startFixture();
    const site = await listen((_: unknown, response: any) =>
      response.end(JSON.stringify({ client_id, client_name: 'Published', redirect_uris: [REDIRECT] })),
    );
    for (const { stop } of [upstream, site]) onTestFinished(stop);
    // The clients offer a document by themselves only if it is on HTTPS.
    const client_id = new URL('/client.json', site.url).href;
    await owner.putUpstream({ name: 'up', url: upstream.url });
    const begun = await beginSignIn(generation, `${url}/mcp/up`, REDIRECT, { client: { client_id } });
    const client = await begun.finish(await consent(begun.consentUrl, key));
    expect((await client.listTools()).tools).toContainEqual(
      expect.objectContaining({ name: 'test_simple_text' }),
    );
    expect((await owner.listKeys({ connection: true })).items).toMatchObject([
      { connection: { client: 'Published', endpoint: `${url}/mcp/up` } },
    ]);
  });
});

test('an owner reviews and allows a sign-in on the command line, and finds the connection there', async () => {
  const { url, owner } = await setting();
  const cli = shell({ LEASEHOLD_URL: url, LEASEHOLD_KEY: owner.token });
  const { consentUrl, finish } = await beginSignIn(2026, `${url}/mcp`, REDIRECT);
  expect(await cli.text(['sign-ins', 'review', consentUrl])).toContain('Desk Chat');
  const printed = await cli.text(['sign-ins', 'allow', consentUrl, '--agent', 'chat']);
  await finish(/http:\S+code=\S+/.exec(printed)![0]);
  expect(await cli.text('keys list --connection')).toContain('Desk Chat (127.0.0.1)');
});
