import { refuse } from '../../src/contract/refusals.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import type { Actor } from '../directory/protocol.ts';
import type { StoredAgent } from './agents.ts';
import type { StoredKey } from './keys.ts';
import type { By, Identity, NewKey } from './protocol.ts';
import type { Stores } from './stores.ts';

function requireGood({ agents, nowMs }: Stores, key: StoredKey): StoredAgent | undefined {
  if (key.revokedMs !== null) refuse('invalid_credential', 'The key was revoked.');
  const agent = key.agent === null ? undefined : agents.require(key.agent);
  const error = agent && standingRefusal(agent, nowMs);
  return error ? refuse(error) : agent;
}

export function authenticate(stores: Stores, hash: string): Identity {
  const key = stores.keys.byHash(hash) ?? refuse('invalid_credential', 'The key is not known here.');
  const agent = requireGood(stores, key);
  stores.keys.noteUse(key, stores.nowMs);
  const ancestry = agent ? (JSON.parse(agent.ancestry) as string[]) : [];
  return { keyId: key.id, device: key.device, expiresMs: agent?.expiresMs ?? null, ancestry };
}

/** Stops a request that was admitted before its key was revoked, or before its agent was suspended or halted. */
export function requireActor(stores: Stores, { keyId }: Actor): void {
  // guard: authority-rechecks-who-creates
  requireGood(stores, stores.keys.require(keyId));
}

export function addKey(
  { agents, keys, journal, nowMs }: Stores,
  key: NewKey,
  { audit }: Pick<By, 'audit'>,
): void {
  if (keys.byHash(key.hash)) return;
  if (key.agent !== null) agents.requireLiving(key.agent, nowMs);
  keys.add(key, nowMs);
  journal.record(audit, { details: { createdKeyId: key.id, holder: key.agent } });
}

export function revokeKey(stores: Stores, id: string, { audit }: By): void {
  const { agents, keys, announce, journal, nowMs } = stores;
  const key = keys.require(id);
  if (key.revokedMs === null) {
    if (key.agent === null && keys.countLive(null) === 1)
      refuse('conflict', 'This is the last owner key. Create another first.');
    keys.revoke(id, nowMs);
    announce.keyRevoked(key);
  } else if (key.agent !== null && agents.require(key.agent).status === 'halted') {
    // A halt revokes keys as well. Its announcement may still be on its way, and this call must not be complete before it.
    announce.keyRevoked(key);
  }
  journal.record(audit, { details: { revokedKeyId: id, holder: key.agent } });
}
