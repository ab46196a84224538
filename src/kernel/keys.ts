import type { MadeHere, NewKey } from '../../durable-objects/authority/protocol.ts';
import type { Env } from '../../durable-objects/env.ts';
import { sharedLineageOf } from '../../durable-objects/files/protocol.ts';
import type { Objects } from '../../durable-objects/objects.ts';
import type { Key, keyOperations, Made } from '../contract/keys.ts';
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

const FORGETS_WITHIN_MS = 1000;

/** The authority knows of stops, and only `Files` of forgets. If that is out of reach, the keys are shown all the same. */
async function withForgets(objects: Objects, keys: Key[]): Promise<Key[]> {
  const lineageOf = ({ id, runId }: Key): string => sharedLineageOf(id, runId ?? '');
  const shared = keys.filter(
    ({ runId, status, connection }) => runId && (status === 'active' || connection?.endedBy),
  );
  if (shared.length === 0) return keys;
  const erased = new Set(
    await objects
      .within(FORGETS_WITHIN_MS)
      .files.findErased(shared.map(lineageOf))
      .catch((thrown: unknown) => (asFailure(thrown), [])),
  );
  return keys.map((key) => (erased.has(lineageOf(key)) ? { ...key, awaitsRestart: true } : key));
}

const shown = async (objects: Objects, key: Key): Promise<Key> =>
  (await withForgets(objects, [key]))[0] ?? key;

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
  async listKeys({ objects }, query) {
    const { items, next } = await objects.authority.listKeys(query);
    return { items: await withForgets(objects, items), next };
  },
  getKey: async ({ objects }, { id }) => shown(objects, await objects.authority.getKey(id)),
  async identifyKey({ env, objects }, { key }) {
    const token = readToken(env, 'refresh', key) ?? readToken(env, 'code', key);
    const hash = token ? keyHashOf(token) : readCredential(env, key)?.hash;
    const found = hash === undefined ? null : await objects.authority.findKey(hash);
    return found
      ? shown(objects, found)
      : refuse('not_found', 'That is not an owner key or an agent key of this workspace.');
  },
  getKeyMade: async ({ objects }, { id }) => withSessions(objects, id, await objects.authority.findMade(id)),
  async revokeKey(call, { id, cascade }) {
    const revoked = await call.objects.authority.revokeKey(id, by(call), cascade);
    // An authority from before cascades has revoked only the one key.
    const complete = revoked.complete && (!cascade || revoked.keys !== undefined);
    return { ...revoked, ...(await withSessions(call.objects, id, { ...UNKNOWN, ...revoked })), complete };
  },
};
