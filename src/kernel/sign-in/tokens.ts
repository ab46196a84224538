// Redeeming, refreshing and revoking. These do not go through `perform`: a connection keeps its tokens while its agent
// is suspended or its run stopped, so that a resume or a restart needs no new sign-in.
import { createHash } from 'node:crypto';
import type { Env } from '../../../durable-objects/env.ts';
import { DEADLINES_MS, Objects } from '../../../durable-objects/objects.ts';
import { millis } from '../../contract/fields.ts';
import { LIMITS } from '../../contract/limits.ts';
import { asFailure, refuse } from '../../contract/refusals.ts';
import { mintId } from '../../crypto/ids.ts';
import {
  type ConnectionToken,
  keyHashOf,
  mintToken,
  readToken,
  type TokenClaims,
} from '../../crypto/oauth-tokens.ts';
import { mintRunId } from '../../crypto/run-ids.ts';
import { sha256 } from '../../crypto/sha256.ts';
import { mayBeClient, UNKNOWN_CLIENT } from './clients.ts';
import { endpointOf, isWithin } from './endpoints.ts';
import { parameter, refuseOAuth, required } from './errors.ts';

export interface Tokens {
  accessToken: string;
  refreshToken: string;
}

const invalidGrant = (message: string): never => refuseOAuth('invalid_grant', message);

/** Reads a code or a refresh token, and checks all that needs no object. */
function presented<Use extends 'code' | 'refresh'>(
  env: Env,
  fields: URLSearchParams,
  use: Use,
  name: string,
): TokenClaims[Use] {
  const clientId = required(fields, 'client_id');
  const claims = readToken(env, use, required(fields, name));
  // After the signing secret has changed, this error is what makes a client register again.
  if (!claims && !mayBeClient(env, clientId)) refuseOAuth('invalid_client', UNKNOWN_CLIENT);
  if (!claims) return invalidGrant(`The ${name} was not made by this deployment.`);
  // guard: code-or-refresh-expires
  if (claims.expiresMs <= Date.now()) invalidGrant(`The ${name} has expired.`);
  // guard: code-or-refresh-has-one-client
  if (claims.clientHash !== sha256(clientId)) invalidGrant(`The ${name} was issued to another client.`);
  return claims;
}

/** A client may ask for an access token that is good for less than its connection is. */
function audienceOf(fields: URLSearchParams, { endpoint }: ConnectionToken): string {
  const asked = endpointOf(parameter(fields, 'resource') ?? endpoint);
  // guard: token-is-no-wider-than-the-consent
  if (!isWithin(asked, endpoint)) refuseOAuth('invalid_target', `The consent was for ${endpoint}.`);
  return asked ?? endpoint;
}

function mintTokens(env: Env, claims: TokenClaims['refresh'], audience: string): Tokens {
  const { workspace, agent, secret, endpoint, clientHash, serial, expiresMs } = claims;
  const connection = { workspace, agent, secret };
  const accessEndsMs = Date.now() + millis(LIMITS.signIn.accessSeconds);
  return {
    accessToken: mintToken(env, 'access', { ...connection, endpoint: audience, expiresMs: accessEndsMs }),
    refreshToken: mintToken(env, 'refresh', { ...connection, endpoint, clientHash, serial, expiresMs }),
  };
}

/** The workspace's objects, once the agent's own has counted the request against its rate. */
async function admitted(env: Env, token: ConnectionToken, type: string): Promise<Objects> {
  const { workspace, agent } = token;
  const objects = new Objects(env, workspace, DEADLINES_MS.fromWorker);
  await objects.agent(agent).admitKey(keyHashOf(token), { type, agent }, { evenIfSuspended: true });
  return objects;
}

export async function redeemCode(env: Env, fields: URLSearchParams): Promise<Tokens> {
  const code = presented(env, fields, 'code', 'code');
  const redirect = parameter(fields, 'redirect_uri');
  if (redirect !== undefined && sha256(redirect) !== code.redirectHash)
    invalidGrant('The code was issued for another redirect_uri.');
  const challenge = createHash('sha256').update(required(fields, 'code_verifier')).digest('base64url');
  // guard: code-needs-its-verifier
  if (challenge !== code.challenge) invalidGrant('The code_verifier does not match the code_challenge.');
  const audience = audienceOf(fields, code);

  const { workspace, agent, madeWith, client, host, endpoint, proof } = code;
  const { authority } = await admitted(env, code, 'key.create');
  const expiresMs = await authority.addConnection(
    { agent, madeWith, client, host, endpoint },
    { id: mintId('key'), hash: keyHashOf(code), runId: mintRunId(workspace, agent, 'listed'), proof },
  );
  return expiresMs === null
    ? invalidGrant('The code had been used already, so its connection has ended.')
    : mintTokens(env, { ...code, serial: 0, expiresMs }, audience);
}

export async function refreshTokens(env: Env, fields: URLSearchParams): Promise<Tokens> {
  const token = presented(env, fields, 'refresh', 'refresh_token');
  const audience = audienceOf(fields, token);
  const { authority } = await admitted(env, token, 'connection.refresh');
  const expiresMs = await authority.refreshConnection(keyHashOf(token), token.serial);
  return expiresMs === null
    ? invalidGrant('The refresh_token had been replaced, so its connection has ended.')
    : mintTokens(env, { ...token, serial: token.serial + 1, expiresMs }, audience);
}

/** Either token ends the whole connection. One that is unknown or dead already is no error. */
export async function revokeToken(env: Env, fields: URLSearchParams): Promise<void> {
  const given = required(fields, 'token');
  const token = readToken(env, 'refresh', given) ?? readToken(env, 'access', given);
  if (!token || token.expiresMs <= Date.now()) return;
  try {
    const { authority } = await admitted(env, token, 'key.revoke');
    if (!(await authority.endConnection(keyHashOf(token))))
      refuse('unavailable', 'The connection is still being ended. Ask again.');
  } catch (thrown) {
    if (asFailure(thrown).error.kind !== 'credential') throw thrown;
  }
}
