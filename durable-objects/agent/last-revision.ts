import { refuse } from '../../src/contract/refusals.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import { Cell } from '../storage/cell.ts';
import { Store } from '../storage/store.ts';
import type { Standing } from './protocol.ts';

/** The last revision of the authority that an agent's object has heard of, and what had been taken back by then. */
export class LastRevision extends Store {
  readonly #standing = new Cell<Standing>(this.db, 'standing');
  readonly #fence = new Cell<number>(this.db, 'fence');

  /** A snapshot from before the latest news may hold what that took back, so no turn opens on it. */
  isStale(revision: number): boolean {
    return revision < (this.#fence.get() ?? 0);
  }

  raise(revision: number): void {
    if (!this.isStale(revision)) this.#fence.set(revision);
  }

  standing(standing: Standing): void {
    this.raise(standing.revision);
    if (standing.revision > (this.#standing.get()?.revision ?? -1)) this.#standing.set(standing);
  }

  keyRevoked(hash: string, revision: number): void {
    this.raise(revision);
    this.db.run('INSERT OR IGNORE INTO revoked_keys VALUES (?)', hash);
  }

  /** Turns away a dead key here, before it can use up the agent's rate or trouble the workspace's objects. */
  requireKey(hash: string, nowMs: number): void {
    if (this.db.has('SELECT 1 FROM revoked_keys WHERE hash = ?', hash))
      refuse('invalid_credential', 'The key was revoked.');
    const standing = this.#standing.get();
    const error = standing && standingRefusal(standing, nowMs);
    if (error) refuse(error);
  }
}
