import { BUCKETS_MS } from '../../src/contract/audit.ts';
import { Store } from '../storage/store.ts';

/** A source can repeat itself for as long as it can be restored to an earlier time, which is 30 days. */
const KEPT_MS = 31 * BUCKETS_MS.day;

/** Every session and spawned agent is a source, and their rows go only when blocks do, so many go at a time. */
const PRUNED_AT_ONCE = 50_000;

/** By the source's name. */
export type RecentCursors = Record<string, { cursor: number; heardMs: number }>;

/**
 * How far each source has shipped. The newest cursors ride in the open block, which a shipment writes anyway, so a
 * source bills a row once for each block and not once for each shipment.
 */
export class Cursors extends Store {
  of(source: string): number {
    const [heard] = this.db.parsed<RecentCursors>(
      'SELECT cursors FROM blocks ORDER BY first_seq DESC LIMIT 1',
    );
    return (
      heard?.[source]?.cursor ?? this.db.number('SELECT cursor FROM sources WHERE name = ?', source) ?? 0
    );
  }

  /** Takes over the cursors of a block that is sealed or dropped. */
  keep(heard: RecentCursors, nowMs: number): void {
    for (const [source, { cursor, heardMs }] of Object.entries(heard))
      if (heardMs >= nowMs - KEPT_MS)
        this.db.run('INSERT OR REPLACE INTO sources VALUES (?, ?, ?)', source, cursor, heardMs);
  }

  prune(nowMs: number): void {
    const old = `SELECT name FROM sources WHERE heard_ms < ? LIMIT ${PRUNED_AT_ONCE}`;
    this.db.run(`DELETE FROM sources WHERE name IN (${old})`, nowMs - KEPT_MS);
  }
}
