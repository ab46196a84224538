// Who is asking to sign in. A client's id is either its own metadata under our tag, or the URL of that metadata.
import * as z from 'zod';
import type { Env } from '../../../durable-objects/env.ts';
import { LIMITS } from '../../contract/limits.ts';
import { validate } from '../../contract/operation.ts';
import { mintToken, readToken, type TokenClaims } from '../../crypto/oauth-tokens.ts';
import { parseUrl } from '../../upstream/address.ts';
import { boundedFetch, FetchFailed } from '../../upstream/bounded-fetch.ts';
import { refuseOAuth } from './errors.ts';

export type OAuthClient = TokenClaims['client'] & {
  /** The host that serves its metadata document. */
  publisher?: string;
};

const Metadata = z.object({
  client_id: z.unknown().optional(),
  client_name: z.string().nullish(),
  redirect_uris: z.array(z.string()).nullish(),
  token_endpoint_auth_method: z.string().nullish(),
  token_endpoint_auth_methods_supported: z.array(z.string()).nullish(),
});
type Metadata = z.output<typeof Metadata>;

const LOOPBACK = /^(http:\/\/(?:127\.0\.0\.1|\[::1\]|localhost))(?::\d+)?(?=[/?]|$)/;

export const isLoopback = (redirect: string): boolean => LOOPBACK.test(redirect);

function isUsable(redirect: string): boolean {
  const url = parseUrl(redirect);
  if (!url || url.username || url.password || /[#\s\p{C}]/u.test(redirect)) return false;
  return url.protocol === 'https:' || isLoopback(redirect);
}

/** The match is exact, but for the port on loopback, which a desktop client picks anew each time. */
export function hasRedirect({ redirects }: OAuthClient, redirect: string): boolean {
  const portless = (each: string): string => each.replace(LOOPBACK, '$1');
  // guard: redirect-is-the-clients-own
  return isUsable(redirect) && redirects.some((each) => portless(each) === portless(redirect));
}

/** One line, without the characters that could hide or reorder the words around it. */
function nameOf(given: string): string {
  const visible = given.replace(/[\s\p{Cc}]+/gu, ' ').replace(/\p{C}/gu, '');
  return Array.from(visible.trim()).slice(0, LIMITS.nameChars).join('') || 'An unnamed client';
}

function metadataOf(json: unknown): Metadata {
  const checked = validate(Metadata, json);
  return checked.ok ? checked.value : refuseOAuth('invalid_client_metadata', checked.error.message);
}

/** Redirects of other kinds are left out, so that a client that also lists a scheme of its own can still sign in. */
function clientOf({ client_name: name, redirect_uris: given }: Metadata): OAuthClient {
  const redirects = (given ?? []).filter(isUsable);
  if (redirects.length === 0)
    refuseOAuth(
      'invalid_redirect_uri',
      'redirect_uris must hold an HTTPS or loopback URL, with no fragment and no credentials.',
    );
  return { name: nameOf(name ?? ''), redirects };
}

export function registerClient(env: Env, json: unknown): OAuthClient & { id: string } {
  const client = clientOf(metadataOf(json));
  const [id, most] = [mintToken(env, 'client', client), LIMITS.signIn.clientIdChars];
  if (id.length > most)
    refuseOAuth('invalid_redirect_uri', `redirect_uris must fit in a client id of ${most} characters.`);
  return { ...client, id };
}

const refuseDocument = (problem: string): never =>
  refuseOAuth('invalid_client', `The client's metadata document ${problem}.`);

async function fetchDocument(env: Env, url: string): Promise<unknown> {
  const bounds = { seconds: LIMITS.signIn.documentSeconds, mostBytes: LIMITS.signIn.bodyBytes };
  const response = await boundedFetch(env, url, bounds, { headers: { accept: 'application/json' } }).catch(
    (thrown: unknown) => {
      if (thrown instanceof FetchFailed) refuseDocument(thrown.message);
      throw thrown;
    },
  );
  if (response.status !== 200) refuseDocument(`answered with HTTP ${response.status}`);
  return response.json().catch(() => refuseDocument('is not JSON'));
}

async function publishedClient(env: Env, id: string, { href, host, pathname }: URL): Promise<OAuthClient> {
  if (href !== id || pathname === '/') refuseDocument('must be at a URL in normal form, with a path');
  const metadata = metadataOf(await fetchDocument(env, id));
  // guard: document-names-its-own-url
  if (metadata.client_id !== id) refuseDocument('does not have its own URL as its client_id');
  const { token_endpoint_auth_method: preferred, token_endpoint_auth_methods_supported: others } = metadata;
  if ((preferred ?? 'none') !== 'none' && !others?.includes('none'))
    refuseDocument('must allow the authentication method none');
  return { ...clientOf(metadata), publisher: host };
}

export const UNKNOWN_CLIENT =
  'This deployment does not know that client_id. Remove the server from the client, and add it again.';

export async function findClient(env: Env, id: string): Promise<OAuthClient> {
  const url = parseUrl(id);
  if (url) return publishedClient(env, id, url);
  return readToken(env, 'client', id) ?? refuseOAuth('invalid_client', UNKNOWN_CLIENT);
}

/** Without fetching anything. */
export const mayBeClient = (env: Env, id: string): boolean =>
  parseUrl(id) !== undefined || readToken(env, 'client', id) !== undefined;
