import type { Document } from '../../src/search/document.ts';
import { subtree } from '../../src/search/roots.ts';
import { BATCH } from '../storage/batches.ts';
import { Cell } from '../storage/cell.ts';
import { Store } from '../storage/store.ts';
import { rootTerms } from './match.ts';
import { spans, within } from './spans.ts';

/** A file, as far as taking it out of the index goes. */
export interface Indexed {
  id: number;
  path: string;
  write: number;
  size: number;
  /** How many distinct terms it has. */
  words: number;
}

/** Its columns in `files`. Until a file is reindexed, its length stands in for `words`. */
export const INDEXED = 'files.id, files.path, write, size, coalesce(words, length, 0) AS words';

/** Seeking more words than this would block the object for too long. */
export const MOST_WORDS_SOUGHT = 2500;

/** How many of a file's words are sought one by one when it is removed. With none, it leaves residue. */
export const wordsSought = ({ words }: Indexed, inBulk = false): number =>
  inBulk || words > MOST_WORDS_SOUGHT ? 0 : words;

const PAGES_A_STEP = 250;
/** Residue that no forget asks for waits this long, so that one sweep clears much. */
const RESIDUE_KEPT_MS = 7 * 86_400_000;
/** A row that fills several pages before its last term, and that no query can match. */
const FILLER = { id: -1, terms: `${'§ '.repeat(20_000)}§§` };

/**
 * The FTS5 index, from which a file's words leave in one of two ways. `secure-delete` seeks and removes each word at
 * once, which is slow for many. A plain delete is quick, but leaves the words behind as residue, which no search finds,
 * until a sweep has rewritten the whole index.
 */
export class SearchIndex extends Store {
  /** The sweep under way clears the residue up to this row. */
  readonly #sweep = new Cell<{ through: number; isMerged: boolean } | null>(this.db, 'sweep');

  add(id: number, path: string, { terms }: Document): void {
    this.db.run('INSERT INTO search (rowid, roots, terms) VALUES (?, ?, ?)', id, rootTerms(path), terms);
  }

  termsOf(id: number): string {
    return this.db.column<string>('SELECT terms FROM search WHERE rowid = ?', id)[0] ?? '';
  }

  remove(files: Indexed[], nowMs: number, inBulk = false): void {
    // FTS5 writes a new segment whenever the ids that it is given do not rise.
    const ordered = files.toSorted((a, b) => a.id - b.id);
    const left = ordered.filter((file) => wordsSought(file, inBulk) < file.words);
    for (const file of ordered) if (wordsSought(file, inBulk) === file.words) this.#delete(file.id);
    if (left.length === 0) return;
    this.#deletePlainly(left.map(({ id }) => id));
    const insert = 'INSERT INTO residue (id, path, write, at_ms) VALUES (?, ?, ?, ?)';
    for (const { id, path, write } of left) this.db.run(insert, id, path, write, nowMs);
  }

  /** Whether words are left of a file that was in this subtree by this write. */
  hasResidue(path: string, lastWrite: number): boolean {
    return this.db.has(
      `SELECT 1 FROM ${within('residue')} WHERE write <= ?`,
      spans(subtree(path)),
      lastWrite,
    );
  }

  nextSweepMs(): number | null {
    if (this.#sweep.get()) return 0;
    return this.db.number('SELECT at_ms + ? FROM residue ORDER BY n LIMIT 1', RESIDUE_KEPT_MS);
  }

  /** Takes one step of a sweep, and begins one if none is under way. */
  sweep(): void {
    const begun = this.#sweep.get();
    const through = begun?.through ?? this.db.number('SELECT max(n) FROM residue') ?? 0;
    const isMerged = begun ? begun.isMerged || this.#merge(PAGES_A_STEP) : this.#beginMerge();
    const cleared = `SELECT n FROM residue WHERE n <= ? LIMIT ${10 * BATCH.rows}`;
    if (isMerged) this.db.run(`DELETE FROM residue WHERE n IN (${cleared})`, through);
    this.#sweep.set(this.db.has(cleared, through) ? { through, isMerged } : null);
  }

  /**
   * The mark of a plain delete spells its word, and FTS5 drops it only when merging into the last level. A merge of
   * everything goes there, unless all segments are on one level already. A merge that is broken off, and one more
   * segment after it, rule that out.
   */
  #beginMerge(): boolean {
    // guard: sweep-merges-into-the-last-level
    this.#spreadOverLevels();
    return this.#merge(-PAGES_A_STEP);
  }

  #spreadOverLevels(): void {
    this.db.run('INSERT INTO search (rowid, terms) VALUES (?, ?)', FILLER.id, FILLER.terms);
    this.#merge(-1);
    this.#deletePlainly([FILLER.id]);
  }

  /** Writes about this many pages, and says whether it ran out of work first. A negative number begins anew with all. */
  #merge(pages: number): boolean {
    const changes = (): number => this.db.number('SELECT total_changes()') ?? 0;
    const before = changes();
    this.#command('merge', pages);
    return changes() - before < Math.abs(pages);
  }

  #deletePlainly(ids: number[]): void {
    this.#command('secure-delete', 0);
    try {
      for (const id of ids) this.#delete(id);
    } finally {
      this.#command('secure-delete', 1);
    }
  }

  #delete(id: number): void {
    this.db.run('DELETE FROM search WHERE rowid = ?', id);
  }

  /** A bound number is a real, which FTS5 refuses. */
  #command(name: string, value: number): void {
    this.db.run('INSERT INTO search (search, rank) VALUES (?, CAST(? AS INTEGER))', name, value);
  }
}
