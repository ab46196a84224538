import { founderOf } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Output } from '../../src/contract/operations.ts';
import { subtree } from '../../src/search/roots.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import { BATCH } from '../storage/batches.ts';
import { Cell } from '../storage/cell.ts';
import { Store } from '../storage/store.ts';
import type { Reader } from './protocol.ts';
import { spans, within } from './spans.ts';

const KEPT_MS = LIMITS.fileHistory.seconds * 1000;
const LISTED = LIMITS.forgetReadersListed;

/** Takes the spans and the time from which history is kept. */
const READS = `${within('history')} WHERE action = 'read' AND last_ms > ?`;
const FIRST_READS = `SELECT trace_id AS id, min(first_ms) AS eraseFromMs FROM ${READS} AND is_followed`;

export type Readers = Pick<
  Output<'forget'>,
  'readers' | 'readerCount' | 'runs' | 'wrote' | 'unfollowed' | 'partial'
>;

/** Who read and wrote which file lately. It outlasts their turns, so that a forget can name them and find their runs. */
export class History extends Store {
  /** Until when a row that was dropped early would have been kept. */
  readonly #partialUntil = new Cell<number>(this.db, 'history partial until');

  record(action: 'read' | 'write', { agent, turnId, trail }: Reader, paths: string[], nowMs: number): void {
    const { who = turnId, traceId = null, isFollowed = false } = trail ?? {};
    const founder = founderOf(agent);
    const newest = (): number => this.db.number('SELECT max(n) FROM history WHERE founder = ?', founder) ?? 0;
    for (const path of paths)
      this.db.run(
        `INSERT INTO history VALUES (?, ?, ?, ?, ?5, ?6, ?, 0, ?8, ?8, ?, ?)
         ON CONFLICT DO UPDATE SET turn_id = ?5, trace_id = ?6, last_ms = ?8`,
        ...[path, action, who, agent, turnId, traceId, Number(isFollowed), nowMs, founder, newest() + 1],
      );
    const drop = 'DELETE FROM history WHERE founder = ? AND n <= ? RETURNING last_ms';
    for (const lastMs of this.db.column<number>(drop, founder, newest() - LIMITS.fileHistory.rows))
      this.#partialUntil.set(Math.max(lastMs + KEPT_MS, this.#partialUntil.get() ?? 0));
  }

  readersUnder(path: string, nowMs: number): Readers {
    const there = [spans(subtree(path)), nowMs - KEPT_MS] as const;
    const listed = <T>(query: string): T[] =>
      this.db.all<{ item: T }>(`${query} LIMIT ${LISTED + 1}`, ...there).map(({ item }) => item);
    const lists = {
      runs: listed<string>(
        `SELECT DISTINCT trace_id AS item FROM ${READS} AND is_followed ORDER BY first_ms`,
      ),
      unfollowed: listed<string>(
        `SELECT DISTINCT agent AS item FROM ${READS} AND NOT is_followed ORDER BY 1`,
      ),
      wrote: listed<string>(
        `SELECT DISTINCT history.path AS item FROM (${FIRST_READS} GROUP BY 1) run CROSS JOIN history
           ON action = 'write' AND trace_id = run.id AND last_ms >= run.eraseFromMs ORDER BY 1`,
      ),
    };
    const readers = `SELECT agent, turn_id AS turnId, trace_id AS traceId, max(last_ms) AS lastMs FROM ${READS} GROUP BY who`;
    return {
      readers: this.db.all(
        `SELECT agent, turnId, traceId FROM (${readers}) ORDER BY 1, 2 LIMIT ${LISTED}`,
        ...there,
      ),
      readerCount: this.db.number(`SELECT count(DISTINCT who) FROM ${READS}`, ...there) ?? 0,
      runs: lists.runs.slice(0, LISTED),
      unfollowed: lists.unfollowed.slice(0, LISTED),
      wrote: lists.wrote.slice(0, LISTED),
      partial:
        nowMs < (this.#partialUntil.get() ?? 0) || Object.values(lists).some((list) => list.length > LISTED),
    };
  }

  runsThatRead(path: string, nowMs: number): string[] {
    return this.db.column(`${FIRST_READS} GROUP BY 1`, spans(subtree(path)), nowMs - KEPT_MS);
  }

  /** Every run that read there, however many, with the time of its first read. Each read is handed out once. */
  takeUnrecalled(path: string, nowMs: number): Required<RunStop>[] {
    const there = [spans(subtree(path)), nowMs - KEPT_MS] as const;
    const runs = this.db.all<Required<RunStop>>(`${FIRST_READS} AND NOT is_recalled GROUP BY 1`, ...there);
    this.db.run(
      `UPDATE history SET is_recalled = 1 WHERE rowid IN (SELECT history.rowid FROM ${READS} AND NOT is_recalled)`,
      ...there,
    );
    return runs;
  }

  nextPruneMs(): number | null {
    // A day late, so that each run of the alarm finds many.
    return this.db.minimum(`SELECT min(last_ms) + ${KEPT_MS + 86_400_000} FROM history`);
  }

  prune(nowMs: number): void {
    const due = `SELECT rowid FROM history WHERE last_ms <= ? ORDER BY last_ms LIMIT ${BATCH.rows}`;
    this.db.run(`DELETE FROM history WHERE rowid IN (${due})`, nowMs - KEPT_MS);
  }
}
