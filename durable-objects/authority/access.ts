import type { Key } from '../../src/contract/keys.ts';
import { refuseField } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { OWNERS, roleRefusal } from '../../src/contract/roles.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import type { Actor } from '../directory/protocol.ts';
import { sharedLineageOf } from '../files/protocol.ts';
import type { StoredAgent } from './agents.ts';
import { keyStatus, keyView, type StoredKey } from './keys.ts';
import type { By, Identity, NewKey } from './protocol.ts';
import type { Stores } from './stores.ts';

function requireGood({ agents, nowMs }: Stores, key: StoredKey): StoredAgent | undefined {
  if (key.revokedMs !== null) refuse('invalid_credential', 'The key was revoked.');
  // guard: key-expires
  if (keyStatus(key, nowMs) === 'expired') refuse('invalid_credential', 'The key has expired.');
  const agent = key.agent === null ? undefined : agents.require(key.agent);
  const error = agent && standingRefusal(agent, nowMs);
  return error ? refuse(error) : agent;
}

/** `runId` is that of a request that is being admitted again. */
export function authenticate(stores: Stores, hash: string, runId?: string, checksRoles = false): Identity {
  const key = stores.keys.byHash(hash) ?? refuse('invalid_credential', 'The key is not known here.');
  const agent = requireGood(stores, key);
  for (const id of [key.runId, runId]) stores.runs.requireUnstopped(id);
  stores.keys.noteUse(key, stores.nowMs);
  const ancestry = agent ? (JSON.parse(agent.ancestry) as string[]) : [];
  const identity = { keyId: key.id, device: key.device, expiresMs: agent?.expiresMs ?? null, ancestry };
  if (key.role !== null) {
    // guard: old-worker-gets-no-lesser-role
    if (key.role !== 'owner' && !checksRoles) refuse('unavailable', 'The service is being upgraded.');
    return { ...identity, role: key.role };
  }
  if (key.runId === null) return { ...identity, runId: agent?.runId ?? undefined };
  // guard: shared-key-has-one-lineage
  ancestry.push(sharedLineageOf(key.id, key.runId));
  return { ...identity, runId: key.runId, isShared: true };
}

/** Stops a request that was admitted before its key was revoked, its agent suspended or halted, or its run stopped. */
export function requireActor(stores: Stores, { keyId, runId }: Actor): void {
  stores.runs.requireUnstopped(runId);
  // guard: authority-rechecks-who-creates
  requireGood(stores, stores.keys.require(keyId));
}

export function recordSharedRun({ journal }: Stores, { id: keyId, agent, runId: traceId }: NewKey): void {
  if (agent && traceId) journal.record({ type: 'run.begin', agent, keyId, traceId });
}

export function addKey(stores: Stores, key: NewKey, { audit }: Pick<By, 'audit'>): Key {
  const { agents, keys, journal, nowMs } = stores;
  const repeated = keys.byHash(key.hash);
  if (repeated) return keyView(repeated, nowMs);
  if ((key.expiresMs ?? Infinity) <= nowMs) refuseField('expiresAt', 'must be in the future');
  if (key.agent !== null) agents.requireLiving(key.agent, nowMs);
  keys.add(key, nowMs);
  journal.record(audit, { details: { createdKeyId: key.id, holder: key.agent } });
  recordSharedRun(stores, key);
  return keyView(keys.require(key.id), nowMs);
}

export function revokeKey(stores: Stores, id: string, { actor, audit }: By): void {
  const { agents, keys, announce, journal, nowMs } = stores;
  const key = keys.require(id);
  const { role } = keys.require(actor.keyId);
  // guard: operator-revokes-no-owner-key
  if (key.agent === null && role !== 'owner')
    refuse(roleRefusal(role ?? 'viewer', OWNERS, 'Revoking an owner key'));
  if (key.revokedMs === null) {
    keys.revoke(id, nowMs);
    // guard: lasting-owner-key-remains
    if (!keys.hasLastingOwner())
      refuse(
        'conflict',
        'This is the last owner key that has the role owner and no expiry. Create another first.',
      );
    announce.keyRevoked(key);
  } else if (key.agent !== null && agents.require(key.agent).status === 'halted') {
    // A halt revokes keys as well. Its announcement may still be on its way, and this call must not be complete before it.
    announce.keyRevoked(key);
  }
  journal.record(audit, { details: { revokedKeyId: id, holder: key.agent } });
}
