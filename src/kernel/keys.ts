import type { MadeHere, NewKey } from '../../durable-objects/authority/protocol.ts';
import type { Env } from '../../durable-objects/env.ts';
import type { Objects } from '../../durable-objects/objects.ts';
import type { keyOperations, Made } from '../contract/keys.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { mintCredential, readCredential } from '../crypto/credentials.ts';
import { mintId } from '../crypto/ids.ts';
import { keyHashOf, readToken } from '../crypto/oauth-tokens.ts';
import { mintRunId } from '../crypto/run-ids.ts';
import { by, type Handlers } from './call.ts';

/** A key for an agent, or with null for an owner. The token goes to the caller and only the hash to an object. */
export function mintKey(
  env: Env,
  workspace: string,
  agent: string | null,
  { label, device }: { label?: string; device?: string } = {},
): { token: string; key: NewKey } {
  const kind = agent === null ? 'owner' : 'agent';
  const { token, hash } = mintCredential(env, { kind, workspace, agent: agent ?? '' });
  return { token, key: { id: mintId('key'), hash, agent, label: label ?? null, device: device ?? null } };
}

const UNKNOWN: MadeHere = {
  keys: [],
  liveKeys: [],
  agents: [],
  grants: [],
  upstreams: [],
  webhooks: [],
  partial: true,
};

/** A revoke has taken effect by now, so it is answered even if the directory is out of reach. */
const withSessions = ({ directory }: Objects, id: string, made: MadeHere): Promise<Made> =>
  directory.sessionsMadeUnder([id, ...made.keys]).then(
    (sessions) => ({ ...made, sessions }),
    (thrown: unknown) => {
      asFailure(thrown);
      return { ...made, sessions: [], partial: true };
    },
  );

export const keyHandlers: Handlers<typeof keyOperations> = {
  async createAgentKey(call, { id, sharedRun, ...settings }) {
    const { token, key } = mintKey(call.env, call.objects.workspace, id, settings);
    const runId = sharedRun ? mintRunId(call.objects.workspace, id, 'listed') : null;
    await call.objects.authority.addKey({ ...key, runId }, by(call));
    return { key: token, keyId: key.id, runId };
  },
  async restartKey(call, { id }) {
    const { authority, workspace } = call.objects;
    const { agent } = await authority.getKey(id);
    return authority.restartKey(id, mintRunId(workspace, agent ?? '', 'listed'), by(call));
  },
  listKeys: ({ objects }, query) => objects.authority.listKeys(query),
  getKey: ({ objects }, { id }) => objects.authority.getKey(id),
  async identifyKey({ env, objects }, { key }) {
    const token = readToken(env, 'refresh', key) ?? readToken(env, 'code', key);
    const hash = token ? keyHashOf(token) : readCredential(env, key)?.hash;
    const found = hash === undefined ? null : await objects.authority.findKey(hash);
    return found ?? refuse('not_found', 'That is not an owner key or an agent key of this workspace.');
  },
  getKeyMade: async ({ objects }, { id }) => withSessions(objects, id, await objects.authority.findMade(id)),
  async revokeKey(call, { id, cascade }) {
    const revoked = await call.objects.authority.revokeKey(id, by(call), cascade);
    // An authority from before cascades has revoked only the one key.
    const complete = revoked.complete && (!cascade || revoked.keys !== undefined);
    return { ...revoked, ...(await withSessions(call.objects, id, { ...UNKNOWN, ...revoked })), complete };
  },
};
