import type { Env } from '../../../durable-objects/env.ts';
import { LIMITS } from '../../contract/limits.ts';
import { parseUrl } from '../../upstream/address.ts';
import { findClient, hasRedirect, type OAuthClient } from './clients.ts';
import { endpointOf } from './endpoints.ts';
import { type OAuthError, parameter, refuseOAuth, required } from './errors.ts';

export const AUTHORIZE_PATH = '/oauth/authorize';

/** An authorization request that has been checked. */
export interface SignInRequest {
  clientId: string;
  client: OAuthClient;
  redirect: string;
  /** The redirect's. */
  host: string;
  endpoint: string;
  challenge: string;
  denyUrl: string;
  allowUrl(code: string): string;
}

const S256 = /^[\w-]{43}$/;

function signInUrl(text: string): URL {
  const [url, most] = [parseUrl(text), LIMITS.signIn.urlChars];
  if (text.length > most) refuseOAuth('invalid_request', `The address is longer than ${most} characters.`);
  return url?.pathname === AUTHORIZE_PATH
    ? url
    : refuseOAuth('invalid_request', `url must be the address of a consent page, at ${AUTHORIZE_PATH}.`);
}

/** The address of the consent page holds the whole request, so nothing is stored while the person decides. */
export async function readSignIn(env: Env, address: string): Promise<SignInRequest> {
  const { origin, searchParams: query } = signInUrl(address);
  const clientId = required(query, 'client_id');
  const client = await findClient(env, clientId);
  const [only] = client.redirects.length === 1 ? client.redirects : [];
  const redirect = parameter(query, 'redirect_uri') ?? only ?? required(query, 'redirect_uri');
  if (!hasRedirect(client, redirect))
    refuseOAuth('invalid_request', 'redirect_uri is not one that this client registered.');

  // From here on the redirect is known to be the client's, so it may be told of an error.
  const state = parameter(query, 'state');
  function answerUrl(fields: Record<string, string>): string {
    const url = new URL(redirect);
    const answer = new URLSearchParams({ ...fields, ...(state && { state }), iss: origin });
    url.search = [url.search, String(answer)].filter(Boolean).join('&');
    return url.href;
  }
  const turnDown = (error: OAuthError, message: string): never =>
    refuseOAuth(error, message, answerUrl({ error, error_description: message }));

  const type = parameter(query, 'response_type');
  if (type !== 'code')
    turnDown(type ? 'unsupported_response_type' : 'invalid_request', 'response_type must be code.');
  const challenge = parameter(query, 'code_challenge') ?? '';
  if (parameter(query, 'code_challenge_method') !== 'S256' || !S256.test(challenge))
    turnDown('invalid_request', 'PKCE is required: send a code_challenge, with code_challenge_method S256.');
  const endpoint = endpointOf(parameter(query, 'resource') ?? origin) ?? '';
  // guard: resource-is-this-deployments
  if (!endpoint.startsWith(`${origin}/`))
    turnDown('invalid_target', `resource must be ${origin}/mcp, or an upstream below it.`);

  return {
    clientId,
    client,
    redirect,
    host: new URL(redirect).hostname,
    endpoint,
    challenge,
    denyUrl: answerUrl({ error: 'access_denied' }),
    allowUrl: (code) => answerUrl({ code }),
  };
}
