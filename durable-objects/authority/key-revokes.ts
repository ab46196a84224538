import { LIMITS } from '../../src/contract/limits.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { OWNERS, roleRefusal } from '../../src/contract/roles.ts';
import { TOPICS } from './announcements.ts';
import { keyStatus, keyView, type StoredKey } from './keys.ts';
import type { By, KeyRevoke, MadeHere } from './protocol.ts';
import type { Stores } from './stores.ts';

/** Returns the topics under which it is announced. Those of keys that were revoked before may still be on their way. */
export function revokeKey(
  stores: Stores,
  { id, cascade }: Checked<'revokeKey'>,
  { actor, audit }: By,
): string[] {
  const { keys, announce, journal } = stores;
  const named = keys.require(id);
  // guard: cascade-revokes-what-was-made
  const made = cascade ? keys.madeWith(id, announce.agentsOwed()) : [];
  // guard: agent-key-takes-its-connections
  const connections = cascade || named.agent === null ? [] : keys.connectionsMadeWith(id, stores.nowMs);
  // guard: cascade-spares-the-caller
  const all = [named, ...connections, ...made.filter((key) => key.id !== actor.keyId)];
  const { role } = keys.require(actor.keyId);
  // guard: operator-revokes-no-owner-key
  if (role !== 'owner' && all.some((key) => key.agent === null))
    refuse(roleRefusal(role ?? 'viewer', OWNERS, 'Revoking an owner key'));

  for (const key of all) {
    revokeOne(stores, key);
    const details = { revokedKeyId: key.id, holder: key.agent, label: key.label, role: key.role };
    if (key === named) journal.record(audit, { details: { ...details, ...(cascade && { cascade }) } });
    else if (key.revokedMs === null) journal.record(audit, { details: { ...details, cascadeFrom: id } });
  }
  // guard: lasting-owner-key-remains
  if (!keys.hasLastingOwner())
    refuse(
      'conflict',
      'That would revoke the last owner key with the role owner and no expiry. Create another first.',
    );
  return all.map((key) => TOPICS.key(key.id));
}

function revokeOne({ agents, keys, announce, nowMs }: Stores, key: StoredKey): void {
  if (key.revokedMs === null) {
    keys.revoke(key.id, nowMs);
    announce.keyRevoked(key);
  } else if (key.agent !== null && agents.require(key.agent).status === 'halted') {
    // A halt revokes keys as well. Its announcement may still be on its way, and this call must not be complete before it.
    announce.keyRevoked(key);
  }
}

export function findMade({ keys, agents, grants, upstreams, webhooks, nowMs }: Stores, id: string): MadeHere {
  // The keys made with a key are younger than it, so it alone says whether all their work was recorded.
  const { predatesMakers } = keys.require(id);
  const all = keys.madeWith(id, []);
  const listed = all.slice(0, LIMITS.madeKeysListed);
  const ids = listed.map((key) => key.id);
  const makers = [id, ...ids];
  const isMaker = new Set(makers);
  return {
    keys: ids,
    liveKeys: listed.filter((key) => keyStatus(key, nowMs) === 'active').map((key) => key.id),
    agents: agents.madeUnder(makers),
    grants: grants.madeUnder(makers, nowMs),
    upstreams: upstreams
      .all()
      .filter(({ madeUnder }) => madeUnder?.some((key) => isMaker.has(key)))
      .map(({ name }) => name),
    webhooks: webhooks.madeUnder(makers),
    partial: predatesMakers === 1 || listed.length < all.length,
  };
}

export const keyRevoke = (stores: Stores, id: string, complete: boolean, topics: string[]): KeyRevoke => ({
  key: keyView(stores.keys.require(id), stores.nowMs),
  complete,
  calls: topics.reduce((sum, topic) => sum + stores.announce.countStopped(topic), 0),
  ...findMade(stores, id),
});
