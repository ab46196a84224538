import { BATCH } from './batches.ts';
import type { Database } from './database.ts';

/** The SQL of some of an object's tables. */
export abstract class Store {
  protected readonly db: Database;

  constructor(db: Database) {
    this.db = db;
  }

  /** Whether its object should take no more new work, as of this second. */
  get isNearlyFull(): boolean {
    return this.db.recentBytes > this.db.mostBytes;
  }
}

interface Retention {
  /** It has a column `id`. */
  table: string;
  /** An indexed column of times. */
  from: string;
  /** A row is kept for at least this long after that time. */
  keptMs: number;
}

/** A store whose old rows the alarm drops. */
export abstract class PrunedTable extends Store {
  protected abstract readonly retention: Retention;

  /** Waits twice as long as it must, so that each run of the alarm finds many. */
  nextPruneMs(): number | null {
    const { table, from, keptMs } = this.retention;
    return this.db.minimum(`SELECT min(${from}) + ${2 * keptMs} FROM ${table}`);
  }

  prune(nowMs: number): void {
    const { table, from, keptMs } = this.retention;
    const due = `SELECT id FROM ${table} WHERE ${from} <= ? ORDER BY ${from} LIMIT ${BATCH.rows}`;
    this.db.run(`DELETE FROM ${table} WHERE id IN (${due})`, nowMs - keptMs);
  }
}
