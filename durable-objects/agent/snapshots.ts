import { sha256 } from '../../src/crypto/sha256.ts';
import { Store } from '../storage/store.ts';

/** At three bytes a character this stays inside a row's 2 MB. */
const PART_CHARS = 500_000;

/** Snapshots, as JSON text under its digest, so that the turns of an unchanged agent share one. */
export class Snapshots extends Store {
  put(text: string): string {
    const digest = sha256(text);
    if (this.db.has('SELECT 1 FROM snapshots WHERE digest = ?', digest)) return digest;
    for (let start = 0, part = 0; start < text.length; part++) {
      // A cut through a surrogate pair could not be stored as UTF-8.
      const end = start + PART_CHARS + Number((text.codePointAt(start + PART_CHARS - 1) ?? 0) > 0xffff);
      this.db.run('INSERT INTO snapshots VALUES (?, ?, ?)', digest, part, text.slice(start, end));
      start = end;
    }
    return digest;
  }

  get(digest: string): string {
    return this.db
      .column<string>('SELECT text FROM snapshots WHERE digest = ? ORDER BY part', digest)
      .join('');
  }

  removeUnused(nowMs: number): void {
    this.db.run(
      "DELETE FROM snapshots WHERE digest NOT IN (SELECT snapshot FROM turns WHERE status = 'open' AND expires_ms > ?)",
      nowMs,
    );
  }
}
