import { EVEN_IF_EMPTY } from '../../storage/stored-object.ts';
import { addKey, authenticate } from '../access.ts';
import * as connections from '../connections.ts';
import type { Answering } from '../core.ts';
import * as decisions from '../decisions.ts';
import { findMade, keyRevoke, revokeKey } from '../key-revokes.ts';
import { keyView } from '../keys.ts';
import type { AccessCalls, Admission } from '../protocol.ts';
import * as runChanges from '../run-changes.ts';
import type { Stores } from '../stores.ts';

export const accessCalls: Answering<AccessCalls> = {
  create: (core, workspace, key, audit) =>
    core.transaction(EVEN_IF_EMPTY, (stores) => {
      stores.record.set(workspace);
      addKey(stores, key, { audit });
    }),
  getWorkspace: (core) => core.read(({ record }) => record.require()),
  recordRefusal: (core, audit, error) =>
    core.transaction(({ journal }) => journal.recordRefusal(audit, error)),
  authenticate: (core, hash, runId, worker) =>
    core.read((stores) => authenticate(stores, hash, runId, worker?.checksRoles)),

  admit(core, agent, hash, grantIds, joining) {
    const admit = (stores: Stores): Admission => {
      const identity = authenticate(stores, hash);
      return {
        ...identity,
        runId: joining ? runChanges.join(stores, agent, identity, joining) : identity.runId,
        snapshot: JSON.stringify(decisions.snapshotOf(stores, agent, grantIds)),
        revision: stores.announce.revision,
      };
    };
    return joining ? core.transaction(admit) : core.read(admit);
  },

  addKey(core, key, { actor, audit }) {
    if (actor) return core.change(addKey, key, { actor, audit });
    return core.transaction({ audit }, (stores) => addKey(stores, key, { audit }));
  },

  revokeKey(core, id, by, cascade = false) {
    const revoked = core.change(revokeKey, { id, cascade }, by);
    return core.announced(revoked.ok ? revoked.value : [], revoked, (stores, complete, topics) =>
      keyRevoke(stores, id, complete, topics),
    );
  },

  findMade: (core, id) => core.read((stores) => findMade(stores, id)),
  getKey: (core, id) => core.read(({ keys, nowMs }) => keyView(keys.require(id), nowMs)),
  findKey: (core, hash) =>
    core.read(({ keys, nowMs }) => {
      const key = keys.byHash(hash);
      return key ? keyView(key, nowMs) : null;
    }),
  listKeys: (core, query) => core.read(({ keys, nowMs }) => keys.list(query, nowMs)),
  findConnectionLineages: (core, keyId) => core.read((stores) => connections.lineages(stores, keyId)),
  allowConnection: (core, consent, audit) =>
    core.transaction({ audit }, (stores) => connections.allow(stores, consent, audit)),

  addConnection(core, consent, key) {
    const added = core.transaction((stores) => connections.add(stores, consent, key));
    return core.announced(connections.topicOf(added), added, (_, _complete, { expiresMs }) => expiresMs);
  },

  refreshConnection(core, hash, serial) {
    const renewed = core.transaction((stores) => connections.refresh(stores, hash, serial));
    return core.announced(connections.topicOf(renewed), renewed, (_, _complete, { expiresMs }) => expiresMs);
  },

  endConnection(core, hash) {
    const ended = core.transaction((stores) => connections.revoke(stores, hash));
    return core.announced(connections.topicOf(ended), ended, (_, complete) => complete);
  },
};
