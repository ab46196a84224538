import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { PrunedTable } from '../storage/store.ts';
import type { PausedTurn } from './protocol.ts';

export class Pauses extends PrunedTable {
  protected readonly retention = { table: 'pauses', from: 'expires_ms', keptMs: 0 };

  add(id: string, { purpose, traceId, ancestry }: PausedTurn, expiresMs: number): void {
    if ((this.db.number('SELECT count(*) FROM pauses WHERE NOT spent') ?? 0) >= LIMITS.pausesPerAgent) {
      refuse('limit_reached', `The agent already has ${LIMITS.pausesPerAgent} pauses waiting.`);
    }
    const insert = 'INSERT INTO pauses (id, purpose, trace_id, ancestry, expires_ms) VALUES (?, ?, ?, ?, ?)';
    this.db.run(insert, id, purpose, traceId, JSON.stringify(ancestry), expiresMs);
  }

  requireUnspent(id: string, nowMs: number): PausedTurn {
    const query =
      'SELECT purpose, trace_id AS traceId, ancestry, spent FROM pauses WHERE id = ? AND expires_ms > ?';
    const row = this.db.first<Omit<PausedTurn, 'ancestry'> & { ancestry: string; spent: number }>(
      query,
      id,
      nowMs,
    );
    if (!row) return refuse('not_found', 'This agent has no such pause, or it has expired.');
    if (row.spent) refuse('conflict', 'The pause has been resumed already.');
    return { purpose: row.purpose, traceId: row.traceId, ancestry: JSON.parse(row.ancestry) as string[] };
  }

  spend(id: string, nowMs: number): void {
    this.requireUnspent(id, nowMs);
    this.db.run('UPDATE pauses SET spent = 1 WHERE id = ?', id);
  }
}
