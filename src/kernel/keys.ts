import type { NewKey } from '../../durable-objects/authority/protocol.ts';
import type { Env } from '../../durable-objects/env.ts';
import type { keyOperations } from '../contract/keys.ts';
import { mintCredential } from '../crypto/credentials.ts';
import { mintId } from '../crypto/ids.ts';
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
  revokeKey: (call, { id }) => call.objects.authority.revokeKey(id, by(call)),
};
