import { refuse } from '../../src/contract/refusals.ts';
import { isGone, type Party, standingRefusal } from '../../src/transport/party.ts';
import { IN_LIST } from '../storage/database.ts';
import { Store } from '../storage/store.ts';
import type { Actor } from './protocol.ts';

/** The directory's copy of how agents and keys stand, so that a session is checked in the transaction that opens it. */
export class Parties extends Store {
  find(id: string): Party | undefined {
    return this.db.first(
      'SELECT id, status, approval, expires_ms AS expiresMs, revision FROM parties WHERE id = ?',
      id,
    );
  }

  /** An agent that a session may be opened from or to. A halted one is as unknown as one that never was. */
  require(field: 'from' | 'to', id: string, nowMs: number): Party {
    const party = this.find(id);
    if (party && !isGone(party, nowMs)) return party;
    const fields = [{ field, problem: 'names no agent, or one that was halted or has expired' }];
    return refuse('not_found', `There is no agent ${id}.`, { fields });
  }

  /** False if something newer had come first. */
  update({ id, status, approval, expiresMs, revision }: Party): boolean {
    if (revision <= (this.find(id)?.revision ?? -1)) return false;
    this.db.run(
      'INSERT OR REPLACE INTO parties VALUES (?, ?, ?, ?, ?)',
      id,
      status,
      approval,
      expiresMs,
      revision,
    );
    return true;
  }

  /** For an agent that is gone. One that is unknown is refused just the same. */
  remove(id: string, keyIds: string[]): void {
    this.db.run('DELETE FROM parties WHERE id = ?', id);
    this.db.run(`DELETE FROM revoked_keys WHERE id ${IN_LIST}`, JSON.stringify(keyIds));
  }

  isEitherSuspended(from: string, to: string): boolean {
    return this.db.has("SELECT 1 FROM parties WHERE id IN (?, ?) AND status = 'suspended'", from, to);
  }

  revokeKey(keyId: string): void {
    this.db.run('INSERT OR IGNORE INTO revoked_keys VALUES (?)', keyId);
  }

  /** Stops a request that was admitted before its key was revoked, or before its agent was suspended or halted. */
  requireActor({ keyId, agent }: Actor, nowMs: number): void {
    // guard: directory-rechecks-who-opens
    if (this.db.hasCached('SELECT 1 FROM revoked_keys WHERE id = ?', keyId))
      refuse('invalid_credential', 'The key was revoked.');
    const party = agent === null ? undefined : this.find(agent);
    const error = party && standingRefusal(party, nowMs);
    if (error) refuse(error);
  }
}
