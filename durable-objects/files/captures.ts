import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { subtree } from '../../src/search/roots.ts';
import { BATCH } from '../storage/batches.ts';
import { IN_LIST } from '../storage/database.ts';
import { earliest } from '../storage/schedule.ts';
import { Store } from '../storage/store.ts';
import { isSharedLineage, type Lineage, type Reader, sharedLineageOf } from './protocol.ts';
import { spans, within } from './spans.ts';

/** A turn stays on record this much longer than asked, for a request that was admitted at the last moment. */
export const GRACE_MS = 60_000;

const READ_THERE = `SELECT turn_id FROM ${within('captures')} WHERE until_ms IS NULL OR until_ms > ?`;

/** Reading goes on for a while after writing has stopped, and still leaves room to forget. */
const ROOM_PAST_FILES = 1.1;

const FOR_GOOD = Number.MAX_SAFE_INTEGER;

export const unprovable = (): never =>
  refuse('lineage_unprovable', 'What this run descends from is no longer on record.');

/** Which turn was handed which file, and which of those turns a forget has covered. */
export class Captures extends Store {
  record({ turnId, agent, expiresMs, captured, sharedId }: Reader, paths: string[], nowMs: number): void {
    if (paths.length === 0) return;
    this.requireRoom();
    // A record that was lost must not be replaced by one that looks clean.
    if (captured && !this.db.has('SELECT 1 FROM turns WHERE id = ?', turnId)) unprovable();
    const insert = 'INSERT OR REPLACE INTO captures SELECT value, ?, ? FROM json_each(?)';
    this.keep([turnId], expiresMs);
    this.db.run('UPDATE turns SET reader = ? WHERE id = ? AND reader IS NULL', agent, turnId);
    this.db.run(insert, turnId, null, JSON.stringify(paths));
    if (sharedId === undefined) return;
    const untilMs = nowMs + LIMITS.fileHistory.seconds * 1000;
    this.keep([sharedId], untilMs);
    this.db.run(insert, sharedId, untilMs, JSON.stringify(paths));
  }

  requireRoom(): void {
    // guard: full-files-record-no-read
    if (this.db.recentBytes > this.db.mostBytes * ROOM_PAST_FILES)
      refuse(
        'limit_reached',
        "The workspace's files and the record of who read them have filled its storage.",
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
    // A shared key has no record until it reads.
    if (!kept.every((id) => isSharedLineage(id) || turns.some((turn) => turn.id === id))) unprovable();
  }

  erased(turnIds: string[]): string[] {
    return this.db.column(`SELECT id FROM turns WHERE id ${IN_LIST} AND erased`, JSON.stringify(turnIds));
  }

  /** Marks the turns that have read there so far. A proof then costs a row a turn, however much each has read. */
  cover(path: string, nowMs: number): void {
    const update = `UPDATE turns SET erased = 1 WHERE id IN (${READ_THERE}) AND NOT erased RETURNING id`;
    // A shared key stays refused until it is restarted, however long that takes.
    this.keep(
      this.db.column<string>(update, spans(subtree(path)), nowMs).filter(isSharedLineage),
      FOR_GOOD - GRACE_MS,
    );
  }

  /** These keys are gone. What they spawned may still be refused for what they read, so that is kept a while more. */
  releaseKeys(keyIds: string[], nowMs: number): void {
    const update =
      'UPDATE turns SET keep_until_ms = ?2 WHERE id > ?1 AND id < ?1 || char(1114111) AND keep_until_ms > ?2';
    for (const id of keyIds)
      this.db.run(update, sharedLineageOf(id, ''), nowMs + LIMITS.spawnSeconds.most * 1000 + GRACE_MS);
  }

  nextPruneMs(): number | null {
    return earliest(
      this.db.number('SELECT min(keep_until_ms) FROM turns WHERE keep_until_ms < ?', FOR_GOOD),
      this.db.number('SELECT min(until_ms) FROM captures WHERE until_ms IS NOT NULL'),
    );
  }

  prune(nowMs: number): void {
    const aged = `SELECT path, turn_id FROM captures WHERE until_ms <= ? LIMIT ${BATCH.rows}`;
    this.db.run(`DELETE FROM captures WHERE (path, turn_id) IN (${aged})`, nowMs);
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
