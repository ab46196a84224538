import { refuse } from '../../src/contract/refusals.ts';
import { type Party, standingRefusal } from '../../src/transport/party.ts';
import { Cell } from '../storage/cell.ts';
import type { Database } from '../storage/database.ts';

export interface Standing extends Party {
  /** Turns opened before this revision have ended. A resume carries it too, in case it overtakes the suspension. */
  turnsFrom: number;
}

/** News that some of an agent's grants allow less than they did before this revision. */
export interface Withdrawn {
  grantIds: string[];
  revision: number;
  closeTurns: boolean;
}

/** What an agent's object has heard from the authority. */
export class Heard {
  readonly #db: Database;
  readonly #standing: Cell<Standing>;
  readonly #fence: Cell<number>;

  constructor(db: Database) {
    this.#db = db;
    this.#standing = new Cell(db, 'standing');
    this.#fence = new Cell(db, 'fence');
  }

  /** A snapshot from before the latest news may hold what that took back, so no turn opens on it. */
  isStale(revision: number): boolean {
    return revision < (this.#fence.get() ?? 0);
  }

  revision(revision: number): void {
    if (!this.isStale(revision)) this.#fence.set(revision);
  }

  standing(standing: Standing): void {
    this.revision(standing.revision);
    if (standing.revision > (this.#standing.get()?.revision ?? -1)) this.#standing.set(standing);
  }

  keyRevoked(hash: string, revision: number): void {
    this.revision(revision);
    this.#db.run('INSERT OR IGNORE INTO revoked_keys VALUES (?)', hash);
  }

  /** Turns away a dead key here, before it can use up the agent's rate or trouble the workspace's objects. */
  requireKey(hash: string, nowMs: number): void {
    if (this.#db.has('SELECT 1 FROM revoked_keys WHERE hash = ?', hash))
      refuse('invalid_credential', 'The key was revoked.');
    const standing = this.#standing.get();
    const error = standing && standingRefusal(standing, nowMs);
    if (error) refuse(error);
  }
}
