import { LIMITS } from '../../src/contract/limits.ts';
import type { Output } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { subtree } from '../../src/search/roots.ts';
import { BATCH } from '../storage/batches.ts';
import { IN_LIST } from '../storage/database.ts';
import { Store } from '../storage/store.ts';
import type { Lineage, Reader } from './protocol.ts';
import { spans, within } from './spans.ts';

/** A turn stays on record this much longer than asked, for a request that was admitted at the last moment. */
export const GRACE_MS = 60_000;

const READ_THERE = `SELECT turn_id FROM ${within('captures')}`;

export const unprovable = (): never =>
  refuse('lineage_unprovable', 'What this run descends from is no longer on record.');

/** Which turn was handed which file, and which of those turns a forget has covered. */
export class Captures extends Store {
  record({ turnId, agent, expiresMs, captured }: Reader, paths: string[]): void {
    if (paths.length === 0) return;
    // A record that was lost must not be replaced by one that looks clean.
    if (captured && !this.db.has('SELECT 1 FROM turns WHERE id = ?', turnId)) unprovable();
    this.keep([turnId], expiresMs);
    this.db.run('UPDATE turns SET reader = ? WHERE id = ? AND reader IS NULL', agent, turnId);
    this.db.run(
      'INSERT OR IGNORE INTO captures SELECT value, ? FROM json_each(?)',
      turnId,
      JSON.stringify(paths),
    );
  }

  keep(turnIds: string[], untilMs: number): void {
    this.db.run(
      `INSERT INTO turns (id, keep_until_ms) SELECT value, ? FROM json_each(?) WHERE TRUE
       ON CONFLICT DO UPDATE SET keep_until_ms = excluded.keep_until_ms WHERE keep_until_ms < excluded.keep_until_ms`,
      untilMs + GRACE_MS,
      JSON.stringify(turnIds),
    );
  }

  /** A turn past its time counts as missing, since the alarm may have dropped some of its captures already. */
  prove({ kept, fresh }: Lineage, nowMs: number): void {
    const turns = this.db.all<{ id: string; erased: number }>(
      `SELECT id, erased FROM turns WHERE id ${IN_LIST} AND keep_until_ms > ?`,
      JSON.stringify([...kept, ...fresh]),
      nowMs,
    );
    if (turns.some((turn) => turn.erased))
      refuse('lineage_erased', 'This run, or one that it descends from, read something since forgotten.');
    if (!kept.every((id) => turns.some((turn) => turn.id === id))) unprovable();
  }

  readersUnder(path: string): Pick<Output<'forget'>, 'readers' | 'readerCount'> {
    const there = spans(subtree(path));
    const query = `SELECT reader AS agent, id AS turnId FROM turns WHERE id IN (${READ_THERE}) ORDER BY 1, 2 LIMIT ?`;
    return {
      readers: this.db.all(query, there, LIMITS.forgetReadersListed),
      readerCount: this.db.number(`SELECT count(DISTINCT turn_id) FROM (${READ_THERE})`, there) ?? 0,
    };
  }

  /** Marks the turns that have read there so far. A proof then costs a row a turn, however much each has read. */
  cover(path: string): void {
    this.db.run(
      `UPDATE turns SET erased = 1 WHERE id IN (${READ_THERE}) AND NOT erased`,
      spans(subtree(path)),
    );
  }

  nextPruneMs(): number | null {
    return this.db.number('SELECT min(keep_until_ms) FROM turns');
  }

  prune(nowMs: number): void {
    const due = `SELECT id FROM turns WHERE keep_until_ms <= ? ORDER BY keep_until_ms LIMIT ${BATCH.rows}`;
    this.db.run(
      `DELETE FROM captures WHERE (path, turn_id) IN
         (SELECT path, turn_id FROM captures WHERE turn_id IN (${due}) LIMIT ${BATCH.rows})`,
      nowMs,
    );
    this.db.run(
      `DELETE FROM turns WHERE id IN (${due}) AND NOT EXISTS (SELECT 1 FROM captures WHERE turn_id = turns.id)`,
      nowMs,
    );
  }
}
