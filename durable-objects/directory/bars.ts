import { spawnLine, timeText } from '../../src/contract/fields.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Bar } from '../../src/contract/sessions.ts';
import type { Way } from '../../src/transport/lease.ts';
import { type Database, IN_LIST } from '../storage/database.ts';
import { rowAfter, toPage } from '../storage/pages.ts';

export interface Pair {
  from: string;
  to: string;
}

/** The pairs that an owner has parted. Without this, a revoked sender would simply open another session. */
export class Bars {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  add({ from, to }: Pair, way: Way, nowMs: number): void {
    this.#db.run(
      'INSERT INTO bars (sender, recipient, way, created_ms) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET way = excluded.way',
      ...[from, to, way, nowMs],
    );
  }

  lift({ from, to }: Pair): void {
    this.#db.run('DELETE FROM bars WHERE sender = ? AND recipient = ?', from, to);
  }

  /** The ending that bars this pair, or bars any of those that spawned its two parties. */
  find({ from, to }: Pair): Way | undefined {
    const query = `SELECT way FROM bars WHERE sender ${IN_LIST} AND recipient ${IN_LIST} ORDER BY n DESC LIMIT 1`;
    return this.#db.column<Way>(query, JSON.stringify(spawnLine(from)), JSON.stringify(spawnLine(to)))[0];
  }

  list(query: PageQuery): Page<Bar> {
    const rows = this.#db.all<Pair & { n: number; way: Way; createdMs: number }>(
      'SELECT n, sender AS "from", recipient AS "to", way, created_ms AS createdMs FROM bars WHERE n > ? ORDER BY n LIMIT ?',
      rowAfter(query),
      query.limit + 1,
    );
    return toPage(
      rows,
      query.limit,
      (row) => row.n,
      ({ from, to, way, createdMs }) => ({
        from,
        to,
        code: way === 'revoked' ? 'route_lease_revoked' : 'collaboration_ended',
        createdAt: timeText(createdMs),
      }),
    );
  }
}
