import { LIMITS } from '../../src/contract/limits.ts';
import { BATCH } from './batches.ts';
import { backoffMs } from './schedule.ts';
import { Store } from './store.ts';

export const CLEANED_AFTER_MS = LIMITS.cleanedAfterSeconds * 1000;

/** A column for a query of `table`: when the objects of its row were deleted, or null. */
export const cleanedMsOf = (table: string): string =>
  `(SELECT cleaned_ms FROM ended WHERE ended.id = ${table}.id)`;

/** The sessions, agents or workspaces that have ended, each with when its next step of cleaning is due. */
export class Ended extends Store {
  /** The first call for an id stands. */
  add(id: string, dueMs: number): void {
    this.db.run('INSERT OR IGNORE INTO ended (id, due_ms) VALUES (?, ?)', id, dueMs);
  }

  has(id: string): boolean {
    return this.db.has('SELECT 1 FROM ended WHERE id = ?', id);
  }

  cleanedMs(id: string): number | null {
    return this.db.number('SELECT cleaned_ms FROM ended WHERE id = ?', id);
  }

  get areAllCleaned(): boolean {
    return !this.db.has('SELECT 1 FROM ended WHERE cleaned_ms IS NULL');
  }

  nextDueMs(): number | null {
    return this.db.minimum('SELECT min(due_ms) FROM ended');
  }

  due(nowMs: number): string[] {
    const query = `SELECT id FROM ended WHERE due_ms <= ? ORDER BY due_ms LIMIT ${BATCH.calls}`;
    return this.db.column(query, nowMs);
  }

  makeAllDue(nowMs: number): void {
    this.db.run('UPDATE ended SET due_ms = ?1 WHERE cleaned_ms IS NULL AND due_ms > ?1', nowMs);
  }

  setDue(id: string, dueMs: number): void {
    this.db.run('UPDATE ended SET due_ms = ? WHERE id = ?', dueMs, id);
  }

  /** A try ahead of its time is free, or a caller who kept asking would push the alarm's own try minutes away. */
  backOff(id: string, nowMs: number): void {
    const update = 'UPDATE ended SET tries = tries + 1 WHERE id = ? AND due_ms <= ? RETURNING tries - 1';
    const tries = this.db.number(update, id, nowMs);
    if (tries !== null) this.setDue(id, nowMs + backoffMs(tries));
  }

  /** False if that was known already. */
  markCleaned(id: string, nowMs: number): boolean {
    const update = 'UPDATE ended SET cleaned_ms = ? WHERE id = ? AND cleaned_ms IS NULL RETURNING 1';
    return this.db.number(update, nowMs, id) !== null;
  }

  remove(id: string): void {
    this.db.run('DELETE FROM ended WHERE id = ?', id);
  }
}
