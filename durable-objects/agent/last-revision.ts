import { refusal, refuse } from '../../src/contract/refusals.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import { Cell } from '../storage/cell.ts';
import { Store } from '../storage/store.ts';
import type { KeyRevoked, Standing } from './protocol.ts';

export const KEY_REVOKED = refusal('invalid_credential', 'The key was revoked.');

/** The last revision of the authority that an agent's object has heard of, and what had been taken back by then. */
export class LastRevision extends Store {
  readonly #standing = new Cell<Standing>(this.db, 'standing');
  readonly #fence = new Cell<number>(this.db, 'fence');
  readonly #latest = new Cell<number>(this.db, 'latest');
  readonly #justRevoked = new Set<string>();

  /** A snapshot from before the latest announcement may hold what that took back, so no turn opens on it. */
  isStale(revision: number): boolean {
    return revision < (this.#fence.get() ?? 0);
  }

  raise(revision: number, decided = revision): void {
    if (!this.isStale(revision)) this.#fence.set(revision);
    if (decided > this.latest) this.#latest.set(decided);
  }

  /** Of any announcement. A call that was judged before it may have been missed by it. */
  get latest(): number {
    return this.#latest.get() ?? 0;
  }

  /** Knows only of keys that this instance heard revoked, which covers whatever it had under way then. */
  isRevoked(keyId: string): boolean {
    return this.#justRevoked.has(keyId);
  }

  standing(standing: Standing): void {
    this.raise(standing.revision);
    if (standing.revision > (this.#standing.get()?.revision ?? -1)) this.#standing.set(standing);
  }

  get isHalted(): boolean {
    return this.#standing.get()?.status === 'halted';
  }

  keyRevoked({ keyId, hash, revision }: KeyRevoked): void {
    this.#justRevoked.add(keyId);
    this.raise(revision);
    this.db.run('INSERT OR IGNORE INTO revoked_keys VALUES (?)', hash);
  }

  /** Refuses a dead key here, before it can use up the agent's rate or trouble the workspace's objects. */
  requireKey(hash: string, nowMs: number, evenIfSuspended = false): void {
    if (this.db.hasCached('SELECT 1 FROM revoked_keys WHERE hash = ?', hash)) refuse(KEY_REVOKED);
    const standing = this.#standing.get();
    const error = standing && standingRefusal(standing, nowMs);
    if (error && !(evenIfSuspended && error.code === 'agent_suspended')) refuse(error);
  }
}
