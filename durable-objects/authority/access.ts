import { refuse } from '../../src/contract/refusals.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import type { Actor } from '../directory/parties.ts';
import type { StoredAgent } from './agents.ts';
import type { Books, By } from './books.ts';
import type { NewKey, StoredKey } from './keys.ts';

/** Who holds a key that is good now. */
export interface Identity {
  keyId: string;
  device: string | null;
  /** When a spawned agent's time is up. */
  expiresMs: number | null;
  /** The turns that a spawned agent descends from. */
  ancestry: string[];
}

function requireGood({ agents, nowMs }: Books, key: StoredKey): StoredAgent | undefined {
  if (key.revokedMs !== null) refuse('invalid_credential', 'The key was revoked.');
  const agent = key.agent === null ? undefined : agents.require(key.agent);
  const error = agent && standingRefusal(agent, nowMs);
  return error ? refuse(error) : agent;
}

export function authenticate(books: Books, hash: string): Identity {
  const key = books.keys.byHash(hash) ?? refuse('invalid_credential', 'The key is not known here.');
  const agent = requireGood(books, key);
  books.keys.noteUse(key, books.nowMs);
  const ancestry = agent ? (JSON.parse(agent.ancestry) as string[]) : [];
  return { keyId: key.id, device: key.device, expiresMs: agent?.expiresMs ?? null, ancestry };
}

/** Stops a request that was admitted before its key was revoked, or before its agent was suspended or halted. */
export function requireActor(books: Books, { keyId }: Actor): void {
  // guard: authority-rechecks-who-creates
  requireGood(books, books.keys.require(keyId));
}

export function addKey(
  { agents, keys, journal, nowMs }: Books,
  key: NewKey,
  { audit }: Pick<By, 'audit'>,
): void {
  if (key.agent !== null) agents.requireLiving(key.agent, nowMs);
  keys.add(key, nowMs);
  journal.record(audit, { details: { createdKeyId: key.id, holder: key.agent } });
}

export function revokeKey(books: Books, id: string, { audit }: By): void {
  const { agents, keys, announce, journal, nowMs } = books;
  const key = keys.require(id);
  if (key.revokedMs === null) {
    if (key.agent === null && keys.countLive(null) === 1)
      refuse('conflict', 'This is the last owner key. Create another first.');
    keys.revoke(id, nowMs);
    announce.keyRevoked(key);
  } else if (key.agent !== null && agents.require(key.agent).status === 'halted') {
    // A halt revokes keys as well. Its news may still be on its way, and this call must not be complete before it.
    announce.keyRevoked(key);
  }
  journal.record(audit, { details: { revokedKeyId: id, holder: key.agent } });
}
