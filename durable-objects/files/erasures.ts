import type { Output } from '../../src/contract/operations.ts';
import { subtree } from '../../src/search/roots.ts';
import { BATCH } from '../storage/batches.ts';
import { Store } from '../storage/store.ts';
import { FileStore, STEP_BYTES, stepBytes } from './file-store.ts';
import { INDEXED, type Indexed, MOST_WORDS_SOUGHT, SearchIndex } from './search-index.ts';
import { spans, within } from './spans.ts';

/** Seeking one word in the index takes as long as a sweep takes for this much of the database. */
const SWEPT_BYTES_A_WORD = 2000;

/** How long the count of a forget that the alarm finished waits for its caller to ask again. */
const COUNT_KEPT_MS = 10 * 60_000;

/** Forgets under way. One small write hides a subtree, and its files are then erased a batch at a time. */
export class Erasures extends Store {
  readonly #files = new FileStore(this.db);
  readonly #index = new SearchIndex(this.db);

  countVisible(path: string): number {
    return this.db.number(`SELECT count(*) FROM ${within('visible_files')}`, spans(subtree(path))) ?? 0;
  }

  /** Hides every file there that has been written so far, and erases a first batch. */
  begin(
    path: string,
    nowMs: number,
    requestId: string | null = null,
  ): Pick<Output<'forget'>, 'erased' | 'complete'> {
    // Whoever repeats the call until it is complete is told the whole count each time.
    const repeated = 'SELECT erased FROM erasures WHERE path = ? AND (due_ms = 0 OR request_id IS ?)';
    const before = this.db.number(repeated, path, requestId) ?? 0;
    const erased = before + this.countVisible(path);
    this.db.run(
      'INSERT OR REPLACE INTO erasures VALUES (?, ?, ?, 0, ?)',
      path,
      this.#files.lastWrite,
      erased,
      requestId,
    );
    return { erased, complete: this.#advance(path, nowMs, this.#isWorthASweep(path)) };
  }

  /** Its caller has been told that it is complete. One that gave a request id may ask again, and one begun since goes on. */
  finish(path: string): void {
    this.db.run('DELETE FROM erasures WHERE path = ? AND due_ms > 0 AND request_id IS NULL', path);
  }

  dueMs(): number | null {
    return this.db.minimum('SELECT min(due_ms) FROM erasures');
  }

  run(nowMs: number): void {
    this.db.run('DELETE FROM erasures WHERE due_ms BETWEEN 1 AND ?', nowMs);
    const [path] = this.db.column<string>('SELECT path FROM erasures WHERE due_ms = 0 LIMIT 1');
    if (path !== undefined) this.#advance(path, nowMs);
  }

  /** Whether there are so many words there that rewriting the whole index is quicker than seeking each. */
  #isWorthASweep(path: string): boolean {
    const query = `SELECT total(min(length, ${MOST_WORDS_SOUGHT})) FROM ${within('files')}`;
    const words = this.db.number(query, spans(subtree(path))) ?? 0;
    return words > Math.max(MOST_WORDS_SOUGHT, this.db.bytes / SWEPT_BYTES_A_WORD);
  }

  /** Erases one batch, then sweeps a step if words are left, and says whether all is gone. */
  #advance(path: string, nowMs: number, isWorthASweep = false): boolean {
    const lastWrite = this.db.number('SELECT last_write FROM erasures WHERE path = ?', path) ?? 0;
    const hasResidue = (): boolean => this.#index.hasResidue(path, lastWrite);
    // Once a sweep is owed, seeking any word is wasted.
    const inBulk = isWorthASweep || hasResidue();
    const hidden = `SELECT ${INDEXED} FROM ${within('files')} WHERE write <= ? LIMIT ${BATCH.rows}`;
    const bindings = [spans(subtree(path)), lastWrite];
    const batch = this.db.batch<Indexed>(STEP_BYTES, (file) => stepBytes(file, inBulk), hidden, ...bindings);
    this.#files.remove(batch, nowMs, inBulk);
    if (this.db.has(hidden, ...bindings)) return false;
    if (hasResidue()) this.#index.sweep();
    // guard: forget-waits-for-the-sweep
    if (hasResidue()) return false;
    this.db.run('UPDATE erasures SET due_ms = ? WHERE path = ?', nowMs + COUNT_KEPT_MS, path);
    return true;
  }
}
