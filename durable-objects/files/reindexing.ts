import { type Document, toDocument } from '../../src/search/document.ts';
import { decodeText, unreadableLine } from '../../src/search/text.ts';
import { BATCH, eachRow } from '../storage/batches.ts';
import { Store } from '../storage/store.ts';
import { FileStore, STEP_BYTES, stepBytes } from './file-store.ts';
import { INDEXED, type Indexed, SearchIndex } from './search-index.ts';

const OUTDATED = 'FROM files WHERE words IS NULL AND length IS NOT NULL';

const termsIn = (terms: string): string[] => terms.split(/[ \n]/);

/** The first release read a file that was not UTF-8 as Windows-1252, and the words that it found that way are kept. */
function documentOf(text: string, oldTerms: string): Document {
  const document = toDocument(text);
  if (!unreadableLine(text)) return document;
  const found = new Set(termsIn(document.terms));
  return toDocument([text, ...termsIn(oldTerms).filter((term) => !found.has(term))].join(' '));
}

/** Indexes again the files that were broken into terms under earlier rules. A migration asks for it by clearing `words`. */
export class Reindexing extends Store {
  readonly #files = new FileStore(this.db);
  readonly #index = new SearchIndex(this.db);

  dueMs(): number | null {
    return this.db.has(`SELECT 1 ${OUTDATED}`) ? 0 : null;
  }

  run(nowMs: number): void {
    const query = `SELECT ${INDEXED} ${OUTDATED} LIMIT ${BATCH.calls}`;
    eachRow(
      this.db,
      this.db.batch<Indexed>(STEP_BYTES, (file) => stepBytes(file), query),
      (file) => {
        const oldTerms = this.#index.termsOf(file.id);
        const document = documentOf(decodeText(this.#files.content(file.id)), oldTerms);
        if (document.terms === oldTerms) this.#keep(file.id, document.words);
        else this.#files.reindex(file, document, nowMs);
      },
      ({ id, words }) => this.#keep(id, words),
    );
  }

  #keep(id: number, words: number): void {
    this.db.run('UPDATE files SET words = ? WHERE id = ?', words, id);
  }
}
