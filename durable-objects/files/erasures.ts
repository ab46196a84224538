import { subtree } from '../../src/search/roots.ts';
import { BATCH } from '../storage/batches.ts';
import type { Database } from '../storage/database.ts';
import type { Shelf } from './shelf.ts';
import { spans, within } from './spans.ts';

/** Taking a file out of the index costs a seek for each of its terms, so a batch is smaller than the usual. */
const BATCH_BYTES = 256 * 1024;

/** Forgets under way. One small write hides a subtree, and its files are then erased a batch at a time. */
export class Erasures {
  readonly #db: Database;
  readonly #shelf: Shelf;

  constructor(db: Database, shelf: Shelf) {
    this.#db = db;
    this.#shelf = shelf;
  }

  countVisible(path: string): number {
    return this.#db.number(`SELECT count(*) FROM ${within('visible_files')}`, spans(subtree(path))) ?? 0;
  }

  /** Hides every file there that has been written so far. */
  begin(path: string): void {
    this.#db.run('INSERT OR REPLACE INTO erasures SELECT ?, coalesce(max(id), 0) FROM files', path);
  }

  /** Erases one batch, and says whether that was the last. */
  advance(path: string): boolean {
    const hidden = `SELECT files.path, size FROM ${within('files')}
      WHERE files.id <= (SELECT last_id FROM erasures WHERE erasures.path = ?) LIMIT ${BATCH.rows}`;
    const bindings = [spans(subtree(path)), path];
    const batch = this.#db.batch<{ path: string; size: number }>(
      BATCH_BYTES,
      (file) => file.size,
      hidden,
      ...bindings,
    );
    for (const file of batch) this.#shelf.remove(file.path);
    if (this.#db.has(hidden, ...bindings)) return false;
    this.#db.run('DELETE FROM erasures WHERE path = ?', path);
    return true;
  }

  /** The path of a forget that has more to erase. */
  unfinished(): string | undefined {
    return this.#db.column<string>('SELECT path FROM erasures LIMIT 1')[0];
  }
}
