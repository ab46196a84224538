import type { Spend } from '../../src/authority/quota.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { PrunedTable } from '../storage/store.ts';
import type { Spent } from './protocol.ts';

export interface Hold extends Spend {
  grantId: string;
  /** The links that count uses, and those that count cost. */
  usesOn: string[];
  costOn: string[];
  /** Where it was charged on each link that has a quota. */
  slots?: { grantId: string; freeMs: number }[];
  spent?: Spent;
}

/** What each attempt has taken from a chain, kept just long enough to be given back. */
export class Holds extends PrunedTable {
  protected readonly retention = { table: 'holds', from: 'at_ms', keptMs: LIMITS.holdSeconds * 1000 };

  /** Null stands for a hold that was released, so that a confirmation that comes late takes nothing. */
  put(id: string, hold: Hold | null, nowMs: number): void {
    this.db.run('INSERT OR REPLACE INTO holds VALUES (?, ?, ?)', id, nowMs, JSON.stringify(hold));
  }

  find(id: string): Hold | null | undefined {
    const [text] = this.db.column<string>('SELECT hold FROM holds WHERE id = ?', id);
    return text === undefined ? undefined : (JSON.parse(text) as Hold | null);
  }
}
