// An OAuth client by hand, for tests inside workerd. Its redirect is never visited.
import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import type { Env } from '../../durable-objects/env.ts';
import { http, ORIGIN } from '../support/world.ts';

export const REDIRECT = 'https://chat.example/callback';
const VERIFIER = 'v'.repeat(43);

export type Fields = Record<string, string | undefined>;

const encoded = (fields: Fields) =>
  new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined) as string[][]);

export const answerOf = async (response: Response) => ({
  status: response.status,
  ...(await response.json<any>()),
});

export const register = async (metadata: unknown) =>
  answerOf(await http('/oauth/register', { method: 'POST', body: JSON.stringify(metadata) }));

/** Posts the consent form, as its own page would. */
export const submit = (url: string, fields: Fields, headers: Record<string, string> = { origin: ORIGIN }) =>
  http(url, { method: 'POST', headers, body: encoded({ decision: 'allow', ...fields }) });

export const sentBack = ({ headers }: Response) =>
  Object.fromEntries(new URL(headers.get('location') ?? ORIGIN).searchParams);

export const mcp = (token: string | undefined, method = 'ping', params = {}, path = '/mcp') =>
  http(path, {
    method: 'POST',
    token,
    headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }),
  });

/** The HTTP status of a ping under an access token. */
export async function ping(tokens: { access_token: string }, path = '/mcp') {
  const response = await mcp(tokens.access_token, 'ping', {}, path);
  await response.arrayBuffer();
  return response.status;
}

export function clientWithId(client_id: string) {
  const post = async (path: string, fields: Fields, overrides?: Partial<Env>) =>
    answerOf(await http(path, { method: 'POST', body: encoded({ client_id, ...fields }) }, overrides));
  const url = (fields: Fields = {}) =>
    `${ORIGIN}/oauth/authorize?${encoded({
      response_type: 'code',
      client_id,
      redirect_uri: REDIRECT,
      state: 'a b&é',
      code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
      code_challenge_method: 'S256',
      ...fields,
    })}`;
  async function code(who: { token: string }, fields?: Fields, agent?: string) {
    const { code } = sentBack(await submit(url(fields), { credential: who.token, agent }));
    expect(code).toBeDefined();
    return code!;
  }
  const redeem = (code: string, fields?: Fields) =>
    post('/oauth/token', { grant_type: 'authorization_code', code, code_verifier: VERIFIER, ...fields });
  return {
    id: client_id,
    url,
    code,
    redeem,
    async signIn(...consent: Parameters<typeof code>) {
      const tokens = await redeem(await code(...consent));
      expect(tokens.status).toBe(200);
      return tokens;
    },
    refresh: ({ refresh_token }: { refresh_token: string }, fields?: Fields, overrides?: Partial<Env>) =>
      post('/oauth/token', { grant_type: 'refresh_token', refresh_token, ...fields }, overrides),
    revoke: (token: string) => post('/oauth/revoke', { token }),
  };
}

export const registered = async (metadata = {}) =>
  clientWithId(
    (await register({ client_name: 'Desk Chat', redirect_uris: [REDIRECT], ...metadata })).client_id,
  );
