// The endpoints that a client's program calls. They answer in OAuth's JSON, errors included.
import type { Handler } from 'hono';
import type { Env } from '../../durable-objects/env.ts';
import { LIMITS } from '../contract/limits.ts';
import { type Refusal, refuse } from '../contract/refusals.ts';
import { misconfiguration } from '../kernel/configuration.ts';
import { failureOf } from '../kernel/failures.ts';
import { registerClient } from '../kernel/sign-in/clients.ts';
import { type OAuthError, refuseOAuth, required } from '../kernel/sign-in/errors.ts';
import { redeemCode, refreshTokens, revokeToken } from '../kernel/sign-in/tokens.ts';
import { json, refusalAnswer } from '../web/answers.ts';
import type { HttpEnv } from '../web/incoming.ts';
import { readForm, readText } from './form.ts';
import { GRANT_TYPES } from './metadata.ts';

/** An outage or a rate limit must never read as `invalid_grant`, on which a client throws its tokens away. */
function errorAnswer(refused: Refusal, ofBadBody: OAuthError): Response {
  const { code, kind, message, retryable, details } = refused;
  // RFC 6749 allows a description only these characters.
  const description = { error_description: message.replace(/[^ !#-[\]-~]/g, "'") };
  if (retryable || kind === 'unavailable') {
    const body = { error: 'temporarily_unavailable', ...description };
    const { status, headers } = refusalAnswer(refused);
    return Response.json(body, { status, headers });
  }
  const otherwise = code === 'invalid_request' || code === 'too_large' ? ofBadBody : 'invalid_grant';
  return json({ error: details.oauthError ?? otherwise, ...description }, 400);
}

const endpoint =
  (ofBadBody: OAuthError, serve: (env: Env, request: Request) => Promise<Response>): Handler<HttpEnv> =>
  async ({ env, req }) => {
    try {
      const unconfigured = misconfiguration(env);
      return unconfigured ? refuse(unconfigured) : await serve(env, req.raw);
    } catch (thrown) {
      return errorAnswer(failureOf(req.path, thrown).error, ofBadBody);
    }
  };

function parseMetadata(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return refuseOAuth('invalid_client_metadata', 'The body must be JSON.');
  }
}

/** Whatever a client asks for, it is registered as a public one with our grant types, and the answer says so. */
export const register = endpoint('invalid_client_metadata', async (env, request) => {
  const { id, name, redirects } = registerClient(env, parseMetadata(await readText(request)));
  const registered = {
    client_id: id,
    client_name: name,
    redirect_uris: redirects,
    token_endpoint_auth_method: 'none',
    grant_types: GRANT_TYPES,
    response_types: ['code'],
  };
  return json(registered, 201);
});

const GRANTS = new Map([
  ['authorization_code', redeemCode],
  ['refresh_token', refreshTokens],
]);

export const token = endpoint('invalid_request', async (env, request) => {
  const fields = await readForm(request);
  const grant =
    GRANTS.get(required(fields, 'grant_type')) ??
    refuseOAuth('unsupported_grant_type', `grant_type must be ${GRANT_TYPES.join(' or ')}.`);
  const { accessToken, refreshToken } = await grant(env, fields);
  return json({
    access_token: accessToken,
    token_type: 'Bearer',
    expires_in: LIMITS.signIn.accessSeconds,
    refresh_token: refreshToken,
  });
});

export const revoke = endpoint('invalid_request', async (env, request) => {
  await revokeToken(env, await readForm(request));
  return json({});
});
