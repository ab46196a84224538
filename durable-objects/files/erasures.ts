import type { Output } from '../../src/contract/operations.ts';
import { subtree } from '../../src/search/roots.ts';
import { BATCH } from '../storage/batches.ts';
import { Store } from '../storage/store.ts';
import { FileStore } from './file-store.ts';
import { spans, within } from './spans.ts';

/** Taking a file out of the index costs a seek for each of its terms, so a batch is smaller than the usual. */
const BATCH_BYTES = 256 * 1024;

/** How long the count of a forget that the alarm finished waits for its caller to ask again. */
const COUNT_KEPT_MS = 10 * 60_000;

/** Forgets under way. One small write hides a subtree, and its files are then erased a batch at a time. */
export class Erasures extends Store {
  readonly #files = new FileStore(this.db);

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
    return { erased, complete: this.#advance(path, nowMs) };
  }

  /** Its caller has been told that it is complete. One that gave a request id may ask again, and one begun since goes on. */
  finish(path: string): void {
    this.db.run('DELETE FROM erasures WHERE path = ? AND due_ms > 0 AND request_id IS NULL', path);
  }

  dueMs(): number | null {
    return this.db.number('SELECT min(due_ms) FROM erasures');
  }

  run(nowMs: number): void {
    this.db.run('DELETE FROM erasures WHERE due_ms BETWEEN 1 AND ?', nowMs);
    const [path] = this.db.column<string>('SELECT path FROM erasures WHERE due_ms = 0 LIMIT 1');
    if (path !== undefined) this.#advance(path, nowMs);
  }

  /** Erases one batch, and says whether that was the last. */
  #advance(path: string, nowMs: number): boolean {
    const hidden = `SELECT files.path, size FROM ${within('files')}
      WHERE write <= (SELECT last_write FROM erasures WHERE erasures.path = ?) LIMIT ${BATCH.rows}`;
    const bindings = [spans(subtree(path)), path];
    const batch = this.db.batch<{ path: string; size: number }>(
      BATCH_BYTES,
      (file) => file.size,
      hidden,
      ...bindings,
    );
    for (const file of batch) this.#files.remove(file.path);
    if (this.db.has(hidden, ...bindings)) return false;
    this.db.run('UPDATE erasures SET due_ms = ? WHERE path = ?', nowMs + COUNT_KEPT_MS, path);
    return true;
  }
}
