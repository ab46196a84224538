import { DEADLINES_MS, Objects, registryOf } from '../../durable-objects/objects.ts';
import { timeText } from '../contract/fields.ts';
import { refuse } from '../contract/refusals.ts';
import type { workspaceOperations } from '../contract/workspaces.ts';
import { isMinted, mintId } from '../crypto/ids.ts';
import type { Handlers } from './call.ts';
import { mintKey } from './keys.ts';

export const workspaceHandlers: Handlers<typeof workspaceOperations> = {
  async createWorkspace({ env, audit }, { name }) {
    const workspace = { id: mintId('ws'), name, createdAt: timeText(Date.now()) };
    const objects = new Objects(env, workspace.id, DEADLINES_MS.fromWorker);
    const { token, key } = mintKey(env, workspace.id, null);
    await Promise.all([objects.authority.create(workspace, key, audit), objects.directory.create()]);
    // Listed last, so that the list never names a workspace that was not made.
    await registryOf(env).add(workspace);
    return { ...workspace, ownerKey: token, keyId: key.id };
  },

  listWorkspaces: ({ env }, query) => registryOf(env).list(query),

  deleteWorkspace: async ({ env }, { id, confirm }) => ({
    complete: await registryOf(env).remove(id, confirm),
  }),

  getWorkspace: async ({ objects, caller }) => ({
    ...(await objects.authority.getWorkspace()),
    keyId: caller.keyId,
    role: caller.role,
  }),

  async createOwnerKey({ env, objects, caller, audit }, { id, label, role, expiresAt }) {
    const isKnown =
      caller.kind === 'owner'
        ? id === objects.workspace
        : isMinted('ws', id) && (await registryOf(env).has(id));
    if (!isKnown) refuse('not_found', 'There is no such workspace.');
    const { token, key } = mintKey(env, id, null, { label });
    const actor = caller.kind === 'owner' ? { keyId: caller.keyId, agent: null } : null;
    const expiresMs = expiresAt === undefined ? null : Date.parse(expiresAt);
    const { authority } = new Objects(env, id, DEADLINES_MS.fromWorker);
    const added = await authority.addKey({ ...key, role, expiresMs }, { actor, audit });
    // An authority from before roles has stored a key that may do everything for ever, so nobody is given it.
    if (!added && (role !== 'owner' || expiresMs !== null))
      refuse('unavailable', 'The workspace is being upgraded, and cannot limit a key yet.');
    return { key: token, keyId: key.id };
  },
};
