import { type AuditEvent, BUCKETS_MS } from '../../src/contract/audit.ts';
import { Store } from '../storage/store.ts';

/** How many events there were of each sort, a sort being their type, outcome, kind and code joined by spaces. */
export type Tally = Record<string, number>;

export const startOf = (ms: number, widthMs: number): number => Math.floor(ms / widthMs) * widthMs;

export function tallyByPeriod(events: AuditEvent[], widthMs: number): Map<number, Tally> {
  const tallies = new Map<number, Tally>();
  for (const { at, type, outcome, kind, code, count } of events) {
    const startMs = startOf(Date.parse(at), widthMs);
    const tally = tallies.get(startMs) ?? {};
    const sort = `${type} ${outcome} ${kind ?? ''} ${code ?? ''}`;
    tally[sort] = (tally[sort] ?? 0) + count;
    tallies.set(startMs, tally);
  }
  return tallies;
}

export function addInto(tallies: Map<number, Tally>, startMs: number, more: Tally): void {
  const tally = tallies.get(startMs) ?? {};
  for (const [sort, count] of Object.entries(more)) tally[sort] = (tally[sort] ?? 0) + count;
  tallies.set(startMs, tally);
}

const WITHIN = 'FROM periods WHERE width_ms = ? AND start_ms BETWEEN ? AND ?';

/** For each minute, hour and day, what the sealed blocks hold of it. It serves statistics, and as the index by time. */
export class Periods extends Store {
  add(block: number, events: AuditEvent[]): void {
    const minutes = tallyByPeriod(events, BUCKETS_MS.minute);
    for (const widthMs of Object.values(BUCKETS_MS)) {
      const tallies = new Map<number, Tally>();
      for (const [minuteMs, tally] of minutes) addInto(tallies, startOf(minuteMs, widthMs), tally);
      for (const startMs of tallies.keys()) {
        addInto(tallies, startMs, this.tallies(widthMs, startMs, startMs).get(startMs) ?? {});
        this.db.run(
          `INSERT INTO periods VALUES (?, ?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET last_block = excluded.last_block, tally = excluded.tally`,
          ...[widthMs, startMs, block, block, JSON.stringify(tallies.get(startMs))],
        );
      }
    }
  }

  tallies(widthMs: number, fromMs: number, toMs: number): Map<number, Tally> {
    const rows = this.db.all<{ startMs: number; tally: string }>(
      `SELECT start_ms AS startMs, tally ${WITHIN} AND json_valid(tally)`,
      ...[widthMs, fromMs, toMs],
    );
    return new Map(rows.map(({ startMs, tally }) => [startMs, JSON.parse(tally) as Tally]));
  }

  /** The first and last sealed block that may hold an event of this time. With none, the first is past the last. */
  blocksBetween(sinceMs: number, untilMs: number): { first: number; last: number } {
    const query = `SELECT coalesce(min(first_block), 1) AS first, coalesce(max(last_block), 0) AS last ${WITHIN}`;
    const { hour } = BUCKETS_MS;
    return this.db.first(query, hour, startOf(sinceMs, hour), untilMs) ?? { first: 1, last: 0 };
  }

  earliestMs(): number | null {
    return this.db.number('SELECT min(start_ms) FROM periods WHERE width_ms = ?', BUCKETS_MS.minute);
  }

  /** Drops the periods whose every event has been pruned. They end before `beforeMs`, which bounds the search. */
  dropPruned(throughSeq: number, beforeMs: number): void {
    for (const widthMs of Object.values(BUCKETS_MS))
      this.db.run(`DELETE ${WITHIN} AND last_block <= ?`, widthMs, 0, beforeMs, throughSeq);
  }
}
