// An upstream that wants tokens, and a scripted issuer, both behind the fake `fetch`. For tests that need a clock or a fault.
import { expect } from 'vitest';
import type { Input } from '../../../src/client/index.ts';
import { setting } from '../../mcp/setting.ts';
import { sql, stubOf } from '../../support/faults.ts';
import { env, http, ORIGIN } from '../../support/world.ts';

type Answer = (request: Request) => Promise<Response> | Response;

/** By an id that is somewhere in the URL, since a well-known path goes in front of the server's own. */
const servers = new Map<string, Answer>();
const otherFetch = fetch;
globalThis.fetch = async (target, init) => {
  const answer = servers.get(/[0-9a-f-]{36}/.exec(String(target))?.[0] ?? '');
  return answer ? answer(new Request(String(target), { ...init, signal: null })) : otherFetch(target, init);
};

function serve(answer: Answer) {
  const id = crypto.randomUUID();
  servers.set(id, answer);
  return `${ORIGIN}/${id}`;
}

export const CLIENT = { clientId: 'leasehold', clientSecret: 'the-client-secret' };
export const MACHINE = { grant: 'client_credentials', ...CLIENT } as const;

/** Its refresh tokens work once. */
export function scriptedIssuer() {
  const self = {
    log: [] as { step: string; fields: Record<string, string> }[],
    heard: (step: string) => self.log.filter((entry) => entry.step === step).map(({ fields }) => fields),
    access: new Set<string>(),
    refresh: new Set<string>(),
    /** Runs before each answer, to delay it or to stand in for it. */
    before: undefined as ((step: string) => unknown) | undefined,
  };
  const mint = (into: Set<string>) => [...into.add(`token-${crypto.randomUUID()}`)].at(-1);
  const url = serve(async (request) => {
    const fields = Object.fromEntries(new URLSearchParams(await request.text()));
    const step = fields.grant_type ?? /\/(register|revoke|moved)$/.exec(request.url)?.[1] ?? 'metadata';
    self.log.push({ step, fields });
    const instead = await self.before?.(step);
    if (instead instanceof Response) return instead;
    if (step === 'metadata' || step === 'moved') return Response.json(metadata);
    if (step === 'register') return Response.json({ client_id: 'registered', redirect_uris: [] });
    if (step === 'revoke')
      return Response.json(self.access.delete(fields.token!) || self.refresh.delete(fields.token!));
    if (step === 'refresh_token' && !self.refresh.delete(fields.refresh_token!))
      return Response.json({ error: 'invalid_grant' }, { status: 400 });
    const refresh_token = step === 'client_credentials' ? undefined : mint(self.refresh);
    return Response.json({
      access_token: mint(self.access),
      refresh_token,
      token_type: 'Bearer',
      expires_in: 600,
    });
  });
  const metadata: Record<string, unknown> = {
    issuer: url,
    authorization_endpoint: `${url}/authorize`,
    token_endpoint: `${url}/token`,
    registration_endpoint: `${url}/register`,
    revocation_endpoint: `${url}/revoke`,
    response_types_supported: ['code'],
    code_challenge_methods_supported: ['S256'],
    token_endpoint_auth_methods_supported: ['client_secret_post', 'none'],
  };
  return Object.assign(self, { url, metadata });
}

/** Presses Continue on a link's page. */
export const leave = (link: string, origin = new URL(link).origin) =>
  http(link, { method: 'POST', headers: { origin } });

/** Comes back from the issuer in the browser that left. */
export function comeBack(
  left: Response,
  answer: object = { code: 'the-code' },
  cookie = left.headers.get('set-cookie')!,
) {
  const { state, redirect_uri } = Object.fromEntries(new URL(left.headers.get('location')!).searchParams);
  return http(`${redirect_uri}?${new URLSearchParams({ state: state!, ...answer })}`, {
    headers: { cookie: cookie.split(';')[0]! },
  });
}

type Settings = Partial<Input<'putUpstream'>> & { keepsSessions?: boolean };

export async function protectedSetting({ keepsSessions, ...settings }: Settings = {}) {
  const s = await setting({ keepsSessions });
  const { w, up } = s;
  const issuer = scriptedIssuer();
  const described = { resource: up.url, authorization_servers: [issuer.url] };
  const headers = {
    'www-authenticate': `Bearer resource_metadata="${serve(() => Response.json(described))}"`,
  };
  const { answer } = up;
  /** Its `before` stays free for the test, and its log has only what got in. */
  up.answer = async (request, signal) =>
    issuer.access.has(request.headers.get('authorization')?.slice('Bearer '.length) ?? '')
      ? answer(request, signal)
      : new Response(null, { status: 401, headers });
  const put = (more: Partial<Input<'putUpstream'>>) => w.putUpstream({ name: 'up', url: up.url, ...more });
  await put({ oauth: { grant: 'authorization_code' }, ...settings });
  const link = async () => (await w.authorizeUpstream({ name: 'up' })).url;
  const authority = stubOf(env.AUTHORITY, w.id);

  return {
    ...s,
    issuer,
    described,
    put,
    link,
    authority,
    echo: () => s.client.call('up__echo', { text: 'hello' }),
    signIn: async () => expect((await comeBack(await leave(await link()))).status).toBe(200),
    async login() {
      const [row] = await sql(authority, "SELECT upstream ->> '$.login.id' AS id FROM upstreams");
      return stubOf(env.LOGIN, w.id, row!.id as string);
    },
  };
}
