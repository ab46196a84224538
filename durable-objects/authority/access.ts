import type { Key } from '../../src/contract/keys.ts';
import { refuseField } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import type { Actor } from '../directory/protocol.ts';
import { sharedLineageOf } from '../files/protocol.ts';
import type { StoredAgent } from './agents.ts';
import { keyStatus, keyView, type StoredKey } from './keys.ts';
import type { By, Identity, NewKey } from './protocol.ts';
import type { Stores } from './stores.ts';

function requireGood({ agents, deletion, nowMs }: Stores, key: StoredKey): StoredAgent | undefined {
  // guard: deleted-workspace-has-no-good-key
  if (deletion.get()) refuse('invalid_credential', 'The workspace is being deleted.');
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
  const identity = {
    keyId: key.id,
    device: key.device,
    expiresMs: agent?.expiresMs ?? null,
    keyExpiresMs: key.expiresMs,
    ancestry,
  };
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
  keys.add(key, audit.keyId ?? null, nowMs);
  const added = keyView(keys.require(key.id), nowMs);
  const { agent: holder, label, role, expiresAt } = added;
  journal.record(audit, { details: { createdKeyId: key.id, holder, label, role, expiresAt } });
  recordSharedRun(stores, key);
  return added;
}
