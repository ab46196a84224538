import { spawnLine, timeText } from '../../src/contract/fields.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Bar } from '../../src/contract/sessions.ts';
import type { EndReason } from '../../src/transport/lease.ts';
import { IN_LIST } from '../storage/database.ts';
import { pageByRow } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';
import type { Pair } from './protocol.ts';

const barView = ({ from, to, way, createdMs }: Pair & { way: EndReason; createdMs: number }): Bar => ({
  from,
  to,
  code: way === 'revoked' ? 'route_lease_revoked' : 'collaboration_ended',
  createdAt: timeText(createdMs),
});

/** The pairs that only an owner can connect again. Without this, a revoked sender would simply open another session. */
export class Bars extends Store {
  add({ from, to }: Pair, way: EndReason, nowMs: number): void {
    this.db.run(
      'INSERT INTO bars (sender, recipient, way, created_ms) VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET way = excluded.way',
      ...[from, to, way, nowMs],
    );
  }

  lift({ from, to }: Pair): void {
    this.db.run('DELETE FROM bars WHERE sender = ? AND recipient = ?', from, to);
  }

  /** The ending that bars this pair, or bars any of those that spawned its two parties. */
  find({ from, to }: Pair): EndReason | undefined {
    const query = `SELECT way FROM bars WHERE sender ${IN_LIST} AND recipient ${IN_LIST} ORDER BY n DESC LIMIT 1`;
    const lines = [from, to].map((agent) => JSON.stringify(spawnLine(agent)));
    return this.db.column<EndReason>(query, ...lines)[0];
  }

  list(query: PageQuery): Page<Bar> {
    const select = 'SELECT n, sender AS "from", recipient AS "to", way, created_ms AS createdMs FROM bars';
    return pageByRow(this.db, select, query, barView);
  }
}
