import type { Spend } from '../../src/authority/chain.ts';
import type { Database } from '../storage/database.ts';
import { PrunedTable } from '../storage/pruned-table.ts';

export interface Hold extends Spend {
  grantId: string;
  /** The links that count uses, and those that count cost. */
  usesOn: string[];
  costOn: string[];
}

/** Longer than any request runs. A hold that is not released by then stays charged. */
const RELEASABLE_MS = 10 * 60_000;

/** What each attempt has taken from a chain, kept just long enough to be given back. */
export class Holds extends PrunedTable {
  constructor(db: Database) {
    super(db, { table: 'holds', from: 'at_ms', keptMs: RELEASABLE_MS });
  }

  add(id: string, hold: Hold, nowMs: number): void {
    this.db.run('INSERT INTO holds VALUES (?, ?, ?)', id, nowMs, JSON.stringify(hold));
  }

  find(id: string): Hold | undefined {
    const [text] = this.db.column<string>('SELECT hold FROM holds WHERE id = ?', id);
    return text === undefined ? undefined : (JSON.parse(text) as Hold);
  }

  remove(id: string): void {
    this.db.run('DELETE FROM holds WHERE id = ?', id);
  }
}
