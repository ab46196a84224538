import type { JournalEntry, JournalEvent } from '../../src/contract/events.ts';
import { BATCH } from './batches.ts';
import { Cell } from './cell.ts';
import { Store } from './store.ts';

const SHIPMENT_BYTES = 1024 * 1024;
const CURSORS_PER_MS = 1000;

/** About six events, which leaves the row of cells inside one database page. */
export const TAIL_CHARS = 3000;

/** The newest entry. Once it has moved on, its cursor stays behind, so that the next one can follow it. */
interface Tail {
  cursor: number;
  atMs: number;
  events: JournalEvent[];
}

const NO_TAIL: Tail = { cursor: 0, atMs: 0, events: [] };

/**
 * Audit events on their way to the ledger, in entries under rising cursors. The newest entry gathers events in a cell,
 * where they bill no row of their own, and moves to the table when it is full.
 */
export class Unshipped extends Store {
  readonly #tail = new Cell<Tail>(this.db, 'journal');
  /** The ledger takes a cursor once, so only an entry that this instance began, and has not read out, may grow. */
  #growingCursor: number | undefined;
  /** The size of that entry. After a rollback it is too high, which only moves the entry early. */
  #growingChars = 0;

  /** Call it inside a transaction. */
  add(events: JournalEvent[]): void {
    let tail = this.#tail.get() ?? NO_TAIL;
    // guard: a-shipped-entry-never-grows
    if (tail.cursor !== this.#growingCursor) tail = this.#begin(tail);
    tail = { ...tail, events: [...tail.events, ...events] };
    this.#growingChars += JSON.stringify(events).length;
    this.#tail.set(this.#growingChars > TAIL_CHARS ? this.#moveToTable(tail) : tail);
  }

  /** The oldest entries: one shipment's worth. */
  read(): JournalEntry[] {
    const { entries, isAll } =
      this.#tableOldestMs() === null ? { entries: [], isAll: true } : this.#readTable();
    const { cursor, events } = this.#tail.get() ?? NO_TAIL;
    if (!isAll || events.length === 0) return entries;
    this.#growingCursor = undefined;
    return [...entries, { cursor, events: JSON.stringify(events) }];
  }

  removeThrough(cursor: number): void {
    if (this.#tableOldestMs() !== null) this.db.run('DELETE FROM journal WHERE cursor <= ?', cursor);
    const tail = this.#tail.get();
    if (tail?.cursor === cursor) this.#tail.note({ ...tail, events: [] });
  }

  oldestMs(): number | null {
    const { atMs, events } = this.#tail.get() ?? NO_TAIL;
    return this.#tableOldestMs() ?? (events.length > 0 ? atMs : null);
  }

  #tableOldestMs(): number | null {
    // The cursor bounds the time, so that a damaged one cannot put shipping off for good.
    return this.db.minimum(
      `SELECT min(at_ms, cursor / ${CURSORS_PER_MS}) FROM journal ORDER BY cursor LIMIT 1`,
    );
  }

  #readTable(): { entries: JournalEntry[]; isAll: boolean } {
    const sizes = `SELECT cursor, octet_length(events) AS bytes FROM journal ORDER BY cursor LIMIT ${4 * BATCH.rows}`;
    const last =
      this.db.batch<{ cursor: number; bytes: number }>(SHIPMENT_BYTES, (row) => row.bytes, sizes).at(-1)
        ?.cursor ?? 0;
    const query =
      'SELECT cursor, CAST(events AS TEXT) AS events FROM journal WHERE cursor <= ? ORDER BY cursor';
    return {
      entries: this.db.all(query, last),
      isAll: !this.db.has('SELECT 1 FROM journal WHERE cursor > ?', last),
    };
  }

  #begin(last: Tail): Tail {
    if (last.events.length > 0) this.#moveToTable(last);
    // A cursor is never used twice. It keeps up with the clock, so that holds even if storage is restored to an earlier
    // time: counting on from there, new entries would look to the ledger like repeats.
    // guard: cursors-survive-a-restore
    this.#growingCursor = Math.max(last.cursor + 1, Date.now() * CURSORS_PER_MS);
    this.#growingChars = 0;
    return { cursor: this.#growingCursor, atMs: Date.now(), events: [] };
  }

  #moveToTable({ cursor, atMs, events }: Tail): Tail {
    this.db.run('INSERT INTO journal VALUES (?, ?, ?)', cursor, atMs, JSON.stringify(events));
    this.#growingCursor = undefined;
    return { cursor, atMs, events: [] };
  }
}
