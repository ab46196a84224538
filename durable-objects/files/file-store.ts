import { timeText } from '../../src/contract/fields.ts';
import type { StoredFile } from '../../src/contract/files.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Document } from '../../src/search/document.ts';
import type { Root } from '../../src/search/roots.ts';
import { Cell } from '../storage/cell.ts';
import { IN_LIST } from '../storage/database.ts';
import { toPage } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';
import { placeFor } from './match.ts';
import type { NewFile } from './protocol.ts';
import { INDEXED, type Indexed, MOST_WORDS_SOUGHT, SearchIndex, wordsSought } from './search-index.ts';
import { spans } from './spans.ts';

export interface FileRow extends Omit<StoredFile, 'updatedAt'> {
  id: number;
  updatedMs: number;
}

const SELECT = 'SELECT id, path, size, sha256, updated_ms AS updatedMs FROM visible_files';

/** How much of the files one step in the background takes on, which is less than the usual batch. */
export const STEP_BYTES = 256 * 1024;

/** A file's share of such a step. Seeking the most words takes all of one. */
export const stepBytes = (file: Indexed, inBulk = false): number =>
  file.size + (STEP_BYTES * wordsSought(file, inBulk)) / MOST_WORDS_SOUGHT;

export const fileView = ({ path, size, sha256, updatedMs }: Omit<FileRow, 'id'>): StoredFile => ({
  path,
  size,
  sha256,
  updatedAt: timeText(updatedMs),
});

/** The files, their bytes and their entries in the index, which always change together. */
export class FileStore extends Store {
  readonly #writes = new Cell<number>(this.db, 'writes');
  readonly #index = new SearchIndex(this.db);

  get lastWrite(): number {
    return this.#writes.get() ?? 0;
  }

  find(path: string): FileRow | undefined {
    return this.db.first(`${SELECT} WHERE path = ?`, path);
  }

  content(id: number): Uint8Array {
    const [bytes] = this.db.column<ArrayBuffer>('SELECT bytes FROM contents WHERE id = ?', id);
    if (!bytes) throw new Error(`file ${id} has no content`);
    return new Uint8Array(bytes);
  }

  /** The path must be free. */
  add({ path, content, sha256, document }: NewFile, nowMs: number): StoredFile {
    const write = this.#nextWrite();
    const id = this.#freeId(path, write);
    // A Worker of an earlier release gives no `words`, and so its document is made again.
    const { length = null, repeats = null, words = null } = document ?? {};
    this.db.run(
      `INSERT INTO files (id, path, write, size, sha256, updated_ms, length, repeats, words)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, path, write, content.length, sha256, nowMs, length, repeats, words],
    );
    this.db.run('INSERT INTO contents VALUES (?, ?)', id, content);
    if (document) this.#index.add(id, path, document);
    return fileView({ path, size: content.length, sha256, updatedMs: nowMs });
  }

  /** Whatever is at the path, even a file that a forget has hidden and not yet erased. */
  at(path: string): Indexed | undefined {
    return this.db.first(`SELECT ${INDEXED} FROM files WHERE path = ?`, path);
  }

  remove(files: Indexed[], nowMs: number, inBulk = false): void {
    const ids = JSON.stringify(files.map(({ id }) => id));
    for (const table of ['files', 'contents']) this.db.run(`DELETE FROM ${table} WHERE id ${IN_LIST}`, ids);
    this.#index.remove(files, nowMs, inBulk);
  }

  reindex(file: Indexed, document: Document, nowMs: number): void {
    const { length, repeats, words } = document;
    // From its own write, the search for a free id would pass every file that was written after it.
    const id = this.#freeId(file.path, this.#nextWrite());
    this.#index.remove([file], nowMs);
    const update = 'UPDATE files SET id = ?, length = ?, repeats = ?, words = ? WHERE id = ?';
    this.db.run(update, id, length, repeats, words, file.id);
    this.db.run('UPDATE contents SET id = ? WHERE id = ?', id, file.id);
    this.#index.add(id, file.path, document);
  }

  /** Goes through the spans in order and stops at a full page, so that a page costs its size. */
  list(roots: Root[], { limit, after = '' }: PageQuery): Page<StoredFile> {
    // No path holds a control character, so the first after the cursor is at least the cursor and "\x01".
    const ordered = this.db.all<{ first: string; below: string }>(
      'SELECT max(value ->> 0, ?) AS first, value ->> 1 AS below FROM json_each(?) WHERE first < below ORDER BY below',
      `${after}\x01`,
      spans(...roots),
    );
    const rows: FileRow[] = [];
    for (const { first, below } of ordered) {
      const query = `${SELECT} WHERE path >= ? AND path < ? ORDER BY path LIMIT ?`;
      rows.push(...this.db.all<FileRow>(query, first, below, limit + 1 - rows.length));
      if (rows.length > limit) break;
    }
    return toPage(rows, limit, 'path', fileView);
  }

  #nextWrite(): number {
    this.#writes.set(this.lastWrite + 1);
    return this.lastWrite;
  }

  /** Under an id that has residue, FTS5 would mark a file's words as deletes, which `secure-delete` leaves behind. */
  #freeId(path: string, write: number): number {
    const taken = 'SELECT 1 FROM files WHERE id = ?1 UNION ALL SELECT 1 FROM residue WHERE id = ?1';
    let id = placeFor(path, write);
    while (this.db.has(taken, id)) id++;
    return id;
  }
}
