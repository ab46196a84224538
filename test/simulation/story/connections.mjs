// MCP clients that sign in, and refresh their tokens while the connection is being ended.
import { createHash } from 'node:crypto';
import { ORIGIN } from './caller.mjs';
import { callTool } from './tools.mjs';
import { keyOf } from './turns.mjs';

const VERIFIER = 'v'.repeat(43);
const CLIENT = { client_name: 'Desk Chat', redirect_uris: ['http://127.0.0.1/callback'] };

/** An OAuth answer in the form of any other. */
async function readAnswer(response) {
  const { error: code, error_description: message, ...body } = await response.json();
  if (!code) return body;
  const kind = code === 'temporarily_unavailable' ? 'unavailable' : 'credential';
  return { error: { code, kind, message, details: {} } };
}

function post(scene, op, input, url, body, type = 'application/x-www-form-urlencoded') {
  const request = { method: 'POST', url, body: String(body), headers: { 'content-type': type } };
  return scene.caller.exchange(op, { by: { kind: 'client' } }, input, request, readAnswer);
}

const formOf = (scene, fields) => new URLSearchParams({ client_id: scene.clientId, ...fields });

export async function registerClient(scene) {
  const metadata = JSON.stringify(CLIENT);
  const { body } = await post(scene, 'registerClient', {}, '/oauth/register', metadata, 'application/json');
  scene.clientId = body.client_id;
}

/** Gives a holder of the connection's access token, with every refresh token that it has had. */
export async function signIn(scene, maker, agent) {
  const query = formOf(scene, {
    response_type: 'code',
    code_challenge: createHash('sha256').update(VERIFIER).digest('base64url'),
    code_challenge_method: 'S256',
  });
  const allowed = await scene.call('allowSignIn', maker, {
    url: `${ORIGIN}/oauth/authorize?${query}`,
    agent,
  });
  if (!allowed.ok) return undefined;
  const code = new URL(allowed.body.redirectUrl).searchParams.get('code');
  const form = formOf(scene, { grant_type: 'authorization_code', code, code_verifier: VERIFIER });
  const { ok, body } = await post(scene, 'redeemCode', { madeWith: maker.by.keyId }, '/oauth/token', form);
  const found = ok && (await scene.call('identifyKey', scene.owner, { key: body.refresh_token }));
  if (!found?.ok) return undefined;
  const by = { kind: 'key', agent, keyId: found.body.id };
  return { token: body.access_token, by, refreshTokens: [body.refresh_token] };
}

async function refresh(scene, connection, serial = connection.refreshTokens.length - 1) {
  const form = formOf(scene, {
    grant_type: 'refresh_token',
    refresh_token: connection.refreshTokens[serial],
  });
  const answer = await post(scene, 'refresh', { id: connection.by.keyId, serial }, '/oauth/token', form);
  if (answer.ok) {
    connection.refreshTokens[serial + 1] = answer.body.refresh_token;
    connection.token = answer.body.access_token;
  }
  return answer;
}

export const useConnection = (scene, connection) =>
  scene.random.chance(0.7) ? refresh(scene, connection) : callTool(scene, connection);

export async function endConnection(scene) {
  const { random, owner } = scene;
  const agent = scene.some(scene.agents)?.id;
  const maker = agent && (random.chance(0.5) ? owner : await keyOf(scene, agent));
  const connection = maker && (await signIn(scene, maker, agent));
  if (!connection) return;
  const id = connection.by.keyId;
  const revoke = (keyId) => scene.call('revokeKey', owner, { id: keyId });
  const endings = {
    owner: () => revoke(id),
    maker: () => revoke(maker.by.keyId),
    client: () =>
      post(
        scene,
        'disconnect',
        { id },
        '/oauth/revoke',
        formOf(scene, { token: connection.refreshTokens[0] }),
      ),
    reuse: () => refresh(scene, connection, 0),
  };
  const ending = random.weighted({ owner: 2, maker: maker === owner ? 0 : 3, client: 1, reuse: 1 });
  for (let left = ending === 'reuse' ? 2 : 0; left > 0; left--) await refresh(scene, connection);
  if (random.chance(0.5)) await callTool(scene, connection, { name: 'lookup' });
  const use = () => useConnection(scene, connection);
  scene.start(use, random.between(0, 60));
  await scene.race(endings[ending], use);
  if (ending === 'maker') scene.endKey(maker.by.keyId);
  await refresh(scene, connection);
}
