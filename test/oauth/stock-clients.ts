// The official MCP clients of both generations, given a URL and nothing else.
import * as modern from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { expect, onTestFinished } from 'vitest';

const ABOUT = { name: 'test', version: '1.0.0' };

export const GENERATIONS = {
  2026: {
    create: () => new modern.Client(ABOUT, { versionNegotiation: { mode: 'auto' } }),
    Transport: modern.StreamableHTTPClientTransport,
    finish: (transport: any, back: URL) => transport.finishAuth(back.searchParams),
  },
  2025: {
    create: () => new OldClient(ABOUT),
    Transport: OldTransport,
    finish: (transport: any, back: URL) => transport.finishAuth(back.searchParams.get('code')),
  },
};

/** Where a client keeps what it learns. */
function providerFor(redirectUrl: string, kept: Record<string, any>) {
  return {
    redirectUrl,
    clientMetadata: { client_name: 'Desk Chat', redirect_uris: [redirectUrl] },
    clientInformation: () => kept.client,
    saveClientInformation: (client: unknown) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens: unknown) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier: string) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery: unknown) => void (kept.discovery = discovery),
    invalidateCredentials: (what: string) => void (kept[what] = undefined),
    redirectToAuthorization: (url: URL) => void (kept.consentUrl = url.href),
  };
}

/** Connects, which fails and leaves the address of the consent page. `finish` takes where the browser was sent. */
export async function beginSignIn(
  generation: keyof typeof GENERATIONS,
  url: string,
  redirectUrl: string,
  kept: Record<string, any> = {},
) {
  const { create, Transport, finish } = GENERATIONS[generation];
  const transport = (): any => new Transport(new URL(url), { authProvider: providerFor(redirectUrl, kept) });
  const first = transport();
  await expect(create().connect(first)).rejects.toThrow();
  expect(kept.consentUrl).toBeDefined();
  return {
    kept,
    consentUrl: kept.consentUrl as string,
    async finish(back: string) {
      await finish(first, new URL(back));
      const client: any = create();
      await client.connect(transport());
      onTestFinished(() => client.close());
      return client;
    },
  };
}

/** Does what a person does on the consent page, and gives the address that the browser is sent to. */
export async function consent(url: string, credential: string) {
  const response = await fetch(url, {
    method: 'POST',
    redirect: 'manual',
    headers: { origin: new URL(url).origin },
    body: new URLSearchParams({ credential, decision: 'allow' }),
  });
  expect(response.status).toBe(303);
  return response.headers.get('location')!;
}
