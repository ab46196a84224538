import { timeText } from '../../src/contract/fields.ts';
import type { StoredFile } from '../../src/contract/files.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Root } from '../../src/search/roots.ts';
import { Cell } from '../storage/cell.ts';
import { toPage } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';
import { placeFor, rootTerms } from './match.ts';
import type { NewFile } from './protocol.ts';
import { spans } from './spans.ts';

export interface FileRow extends Omit<StoredFile, 'updatedAt'> {
  id: number;
  updatedMs: number;
}

const SELECT = 'SELECT id, path, size, sha256, updated_ms AS updatedMs FROM visible_files';

export const fileView = ({ path, size, sha256, updatedMs }: Omit<FileRow, 'id'>): StoredFile => ({
  path,
  size,
  sha256,
  updatedAt: timeText(updatedMs),
});

/** The files, their bytes and their entries in the index, which always change together. */
export class FileStore extends Store {
  readonly #writes = new Cell<number>(this.db, 'writes');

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

  /** Takes the place of whatever is at the path, even of a file that a forget has hidden and not yet erased. */
  put({ path, content, sha256, document }: NewFile, nowMs: number): StoredFile {
    this.remove(path);
    let id = placeFor(path);
    while (this.db.has('SELECT 1 FROM files WHERE id = ?', id)) id++;
    const write = this.lastWrite + 1;
    this.#writes.set(write);
    const { length = null, repeats = null } = document ?? {};
    this.db.run(
      'INSERT INTO files (id, path, write, size, sha256, updated_ms, length, repeats) VALUES (?, ?, ?, ?, ?, ?, ?, ?)',
      ...[id, path, write, content.length, sha256, nowMs, length, repeats],
    );
    this.db.run('INSERT INTO contents VALUES (?, ?)', id, content);
    if (document)
      this.db.run(
        'INSERT INTO search (rowid, roots, terms) VALUES (?, ?, ?)',
        id,
        rootTerms(path),
        document.terms,
      );
    return fileView({ path, size: content.length, sha256, updatedMs: nowMs });
  }

  remove(path: string): void {
    const id = this.db.number('DELETE FROM files WHERE path = ? RETURNING id', path);
    if (id === null) return;
    this.db.run('DELETE FROM contents WHERE id = ?', id);
    this.db.run('DELETE FROM search WHERE rowid = ?', id);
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
}
