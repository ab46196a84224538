// The steps of OAuth, by the MCP client package. That is large, so this file is loaded only when a step is needed.
import {
  ClientCredentialsProvider,
  exchangeAuthorization,
  fetchToken,
  IssuerMismatchError,
  type OAuthClientInformationMixed,
  OAuthError,
  type OAuthTokens,
  refreshAuthorization,
  registerClient,
  selectClientAuthMethod,
  startAuthorization,
} from '@modelcontextprotocol/client';
import { LIMITS } from '../../contract/limits.ts';
import { Refused } from '../../contract/refusals.ts';
import { flawInAddress } from '../address.ts';
import { type Cause, fail } from '../failures.ts';
import { clientDocument, clientMetadata, redirectUriOf } from './client.ts';
import type { Issuer } from './discovery.ts';
import { type Asker, fetchFor } from './requests.ts';

export { discover } from './discovery.ts';

export type Client = OAuthClientInformationMixed;

/** Who asks which issuer, for which upstream. */
export interface Parties extends Asker {
  issuer: Issuer;
  client: Client;
}

export interface Tokens {
  access: string;
  refresh?: string;
  renewMs: number;
  expiresMs: number;
}

/** A token is renewed this long before it expires, or halfway through a shorter life. */
const EARLY_MS = 60_000;
/** For a token whose issuer does not say: it is used until the upstream rejects it. */
const UNKNOWN_LIFE_SECONDS = 10 * 366 * 86_400;

const CAUSES: Partial<Record<string, Cause>> = {
  invalid_grant: 'signed_out',
  invalid_client: 'client_rejected',
  unauthorized_client: 'client_rejected',
  temporarily_unavailable: 'issuer_unreachable',
  // The SDK's word for an answer that it cannot read.
  server_error: 'issuer_malformed',
};

function causeOfThrown(thrown: unknown, overrides: typeof CAUSES): Cause {
  if (thrown instanceof Refused) throw thrown;
  if (thrown instanceof IssuerMismatchError) return 'mixed_up';
  if (!(thrown instanceof OAuthError)) return 'issuer_malformed';
  return new Map(Object.entries({ ...CAUSES, ...overrides })).get(thrown.code) ?? 'token_refused';
}

async function tokensFrom(name: string, asking: Promise<OAuthTokens>, overrides = {}): Promise<Tokens> {
  const askedMs = Date.now();
  const answer = await asking.catch((thrown: unknown) => fail(name, causeOfThrown(thrown, overrides)));
  const { access_token: access, refresh_token: refresh, token_type: type, expires_in: seconds } = answer;
  const isUsable = /^bearer$/i.test(type) && /^[\x21-\x7e]+$/.test(access);
  if (!isUsable || access.length > LIMITS.upstreamTokenChars) fail(name, 'issuer_malformed');
  const lifeMs =
    (seconds && seconds > 0 ? Math.min(seconds, UNKNOWN_LIFE_SECONDS) : UNKNOWN_LIFE_SECONDS) * 1000;
  const expiresMs = askedMs + lifeMs;
  return { access, refresh, expiresMs, renewMs: expiresMs - Math.min(EARLY_MS, lifeMs / 2) };
}

const methodOf = ({ issuer, client }: Parties): ReturnType<typeof selectClientAuthMethod> =>
  selectClientAuthMethod(client, issuer.metadata.token_endpoint_auth_methods_supported ?? []);

/** RFC 6749 has both halves of a Basic credential form-encoded, which the SDK leaves undone. */
function credentialsOf(parties: Parties): Client {
  const { client } = parties;
  if (methodOf(parties) !== 'client_secret_basic') return client;
  const [id, secret] = [encodeURIComponent(client.client_id), encodeURIComponent(client.client_secret ?? '')];
  return { ...client, client_id: id, client_secret: secret };
}

const requestOf = (parties: Parties): Omit<Parameters<typeof refreshAuthorization>[1], 'refreshToken'> => ({
  metadata: parties.issuer.metadata,
  resource: parties.issuer.resource,
  clientInformation: credentialsOf(parties),
  fetchFn: fetchFor(parties),
});

/** Refuses an issuer that no browser should be sent to. */
export function requireSafeForBrowsers({ env, name }: Asker, { metadata }: Issuer): void {
  // guard: browser-goes-only-to-a-checked-address
  if (flawInAddress(metadata.authorization_endpoint, env)) fail(name, 'issuer_address');
  // guard: sign-in-needs-pkce
  if (!metadata.code_challenge_methods_supported?.includes('S256')) fail(name, 'no_pkce');
  if (!metadata.response_types_supported.includes('code')) fail(name, 'no_pkce');
}

/** Some issuers give a refresh token only for `offline_access`. An owner's own scope is sent as it is. */
export function scopeFor({ metadata, scope }: Issuer): string | undefined {
  if (!scope) return undefined;
  const offline = metadata.scopes_supported?.filter((each) => each === 'offline_access') ?? [];
  return [...new Set([...scope.split(' '), ...offline])].join(' ');
}

/** A client for an owner who gave none: this deployment's metadata document, or else a new registration. */
export async function obtainClient(
  asker: Asker,
  { metadata }: Issuer,
  origin: string,
  scope?: string,
): Promise<Client> {
  if (metadata.client_id_metadata_document_supported && origin.startsWith('https:'))
    return { client_id: clientDocument(origin).client_id };
  const methods = metadata.token_endpoint_auth_methods_supported ?? ['client_secret_basic'];
  const method = ['none', 'client_secret_basic', 'client_secret_post'].find((each) => methods.includes(each));
  // eslint-disable-next-line @typescript-eslint/no-deprecated -- Many issuers offer nothing else.
  return registerClient(metadata.issuer, {
    metadata,
    clientMetadata: { ...clientMetadata(origin), token_endpoint_auth_method: method },
    scope,
    fetchFn: fetchFor(asker),
  }).catch((thrown: unknown) => {
    if (thrown instanceof Refused) throw thrown;
    return fail(asker.name, 'no_registration');
  });
}

export async function start(
  { issuer: { metadata, resource }, client }: Parties,
  { origin, state, scope }: { origin: string; state: string; scope?: string },
): Promise<{ url: string; verifier: string }> {
  const request = {
    metadata,
    resource,
    clientInformation: client,
    redirectUrl: redirectUriOf(origin),
    state,
    scope,
  };
  const { authorizationUrl, codeVerifier } = await startAuthorization(metadata.issuer, request);
  return { url: authorizationUrl.href, verifier: codeVerifier };
}

export function redeem(
  parties: Parties,
  { code, iss, verifier, origin }: { code: string; iss?: string; verifier: string; origin: string },
): Promise<Tokens> {
  const proof = { authorizationCode: code, iss, codeVerifier: verifier, redirectUri: redirectUriOf(origin) };
  const asking = exchangeAuthorization(parties.issuer.metadata.issuer, { ...requestOf(parties), ...proof });
  return tokensFrom(parties.name, asking, { invalid_grant: 'token_refused' });
}

export const refresh = (parties: Parties, refreshToken: string): Promise<Tokens> =>
  tokensFrom(
    parties.name,
    refreshAuthorization(parties.issuer.metadata.issuer, { ...requestOf(parties), refreshToken }),
  );

export function signInAsMachine(parties: Parties, scope: string | undefined): Promise<Tokens> {
  const { issuer } = parties.issuer.metadata;
  const { client_id: clientId, client_secret: clientSecret = '' } = credentialsOf(parties);
  const provider = new ClientCredentialsProvider({ clientId, clientSecret, expectedIssuer: issuer });
  const asking = fetchToken(provider, issuer, { ...requestOf(parties), scope });
  return tokensFrom(parties.name, asking, { invalid_grant: 'token_refused' });
}

/** Fails only if it is worth trying again. */
export async function revoke(parties: Parties, { access, refresh }: Tokens): Promise<void> {
  const { revocationUrl } = parties.issuer;
  if (!revocationUrl || flawInAddress(revocationUrl, parties.env)) return;
  const { client_id: id, client_secret: secret = '' } = credentialsOf(parties);
  const method = methodOf(parties);
  const headers = new Headers(
    method === 'client_secret_basic' ? { authorization: `Basic ${btoa(`${id}:${secret}`)}` } : {},
  );
  const revoking = Object.entries({ refresh_token: refresh, access_token: access }).map(
    async ([hint, token]) => {
      if (!token) return;
      const body = new URLSearchParams({ token, token_type_hint: hint });
      if (method !== 'client_secret_basic') body.set('client_id', id);
      if (method === 'client_secret_post') body.set('client_secret', secret);
      await fetchFor(parties)(revocationUrl, { method: 'POST', headers, body });
    },
  );
  await Promise.all(revoking);
}
