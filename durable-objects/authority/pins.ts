import { LIMITS } from '../../src/contract/limits.ts';
import { IN_LIST } from '../storage/database.ts';
import { Store } from '../storage/store.ts';
import type { Pin, PinInFull, Pinnable } from './protocol.ts';

/** Two must fit in a row. A longer definition is known by its digest alone. */
const SHOWN_CHARS = 300_000;

const shown = (json: string): string => (json.length > SHOWN_CHARS ? '{}' : json);

/** For each pinned upstream, what an owner has accepted of it and what is being withheld. */
export class Pins extends Store {
  of(upstream: string): Pin[] {
    return this.db.all('SELECT name, accepted, withheld FROM pins WHERE upstream = ?', upstream);
  }

  /** With the definitions of those that have something to review. */
  inFull(upstream: string): PinInFull[] {
    return this.db.all(
      `SELECT name, accepted, withheld, iif(withheld IS NULL, NULL, accepted_json) AS acceptedJson, withheld_json AS withheldJson
       FROM pins WHERE upstream = ?`,
      upstream,
    );
  }

  accept(upstream: string, { name, digest, json }: Pinnable): void {
    this.db.run(
      'INSERT OR REPLACE INTO pins VALUES (?, ?, ?, NULL, ?, NULL)',
      upstream,
      name,
      digest,
      shown(json),
    );
  }

  withhold(upstream: string, { name, digest, json }: Pinnable): void {
    this.db.run(
      `INSERT INTO pins VALUES (?1, ?2, NULL, ?3, NULL, ?4) ON CONFLICT DO UPDATE SET withheld = ?3, withheld_json = ?4`,
      ...[upstream, name, digest, shown(json)],
    );
  }

  forgetWithheld(upstream: string, names: string[]): void {
    const update = `UPDATE pins SET withheld = NULL, withheld_json = NULL WHERE upstream = ? AND name ${IN_LIST}`;
    this.db.run(update, upstream, JSON.stringify(names));
  }

  /** An upstream that keeps making up names cannot fill the table: the oldest that were never accepted go. */
  trim(upstream: string): void {
    const surplus =
      'SELECT rowid FROM pins WHERE upstream = ? AND accepted IS NULL ORDER BY rowid DESC LIMIT -1 OFFSET ?';
    this.db.run(`DELETE FROM pins WHERE rowid IN (${surplus})`, upstream, 2 * LIMITS.upstreamTools);
  }

  clear(upstream: string): void {
    this.db.run('DELETE FROM pins WHERE upstream = ?', upstream);
  }
}
