import { timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Turn } from '../../src/contract/turns.ts';
import { type Filter, where } from '../storage/pages.ts';
import { PrunedTable } from '../storage/store.ts';
import type { NewTurn, StoredTurn } from './protocol.ts';

/** A turn that a suspension ended is shown as closed. */
export type Ending = 'closed' | 'paused' | 'suspended';

type Row = Omit<StoredTurn, 'ancestry' | 'captured' | 'status'> & {
  status: StoredTurn['status'] | Ending;
  ancestry: string;
  captured: number;
};

/** An ended turn can be looked up for at least this long after its expiry. */
const KEPT_MS = 10 * 60_000;

const OPEN = "status = 'open' AND expires_ms > ?";

const SELECT = `SELECT id, key_id AS keyId, purpose, trace_id AS traceId, parent_id AS parentId, snapshot AS snapshotDigest,
  revision, ancestry, captured, status, created_ms AS createdMs, expires_ms AS expiresMs FROM turns`;
const [BY_ID, BY_HASH] = [`${SELECT} WHERE id = ?`, `${SELECT} WHERE hash = ?`];

function statusOf({ status, expiresMs }: Row, nowMs: number): StoredTurn['status'] {
  if (status === 'suspended') return 'closed';
  return status === 'open' && expiresMs <= nowMs ? 'expired' : status;
}

const parse = (row: Row, nowMs: number): StoredTurn => ({
  ...row,
  ancestry: JSON.parse(row.ancestry) as string[],
  captured: row.captured === 1,
  status: statusOf(row, nowMs),
  ...(row.status === 'suspended' && { wasSuspended: true }),
});

export function turnView(agent: string, turn: StoredTurn): Turn {
  const { id, keyId, purpose, traceId, parentId, status } = turn;
  return {
    id,
    agent,
    keyId,
    purpose,
    traceId,
    parentId,
    status,
    createdAt: timeText(turn.createdMs),
    expiresAt: timeText(turn.expiresMs),
  };
}

export class Turns extends PrunedTable {
  protected readonly retention = { table: 'turns', from: 'expires_ms', keptMs: KEPT_MS };

  add(turn: NewTurn, snapshotDigest: string, nowMs: number): void {
    const { id, hash, keyId, purpose, traceId, parentId, revision, ancestry, createdMs, expiresMs } = turn;
    this.#requireRoom(nowMs);
    this.db.run(
      `INSERT INTO turns (id, hash, key_id, purpose, trace_id, parent_id, snapshot, revision, ancestry, created_ms, expires_ms)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, hash, keyId, purpose, traceId, parentId, snapshotDigest, revision],
      ...[JSON.stringify(ancestry), createdMs, expiresMs],
    );
  }

  byHash(hash: string, nowMs: number): StoredTurn | undefined {
    const row = this.db.cached<Row>(BY_HASH, hash);
    return row && parse(row, nowMs);
  }

  find(id: string, nowMs: number): StoredTurn | undefined {
    const row = this.db.cached<Row>(BY_ID, id);
    return row && parse(row, nowMs);
  }

  require(id: string, nowMs: number): StoredTurn {
    return this.find(id, nowMs) ?? refuse('not_found', 'There is no such turn.');
  }

  openAfter(id: string, most: number, nowMs: number): StoredTurn[] {
    const query = `${SELECT} WHERE id > ? AND ${OPEN} ORDER BY id LIMIT ?`;
    return this.db.all<Row>(query, id, nowMs, most).map((row) => parse(row, nowMs));
  }

  /** The snapshots of the open turns from before a revision, each with the last expiry among its turns. */
  snapshotsBefore(revision: number, nowMs: number): { digest: string; lastMs: number }[] {
    return this.db.all(
      `SELECT snapshot AS digest, max(expires_ms) AS lastMs FROM turns WHERE ${OPEN} AND revision < ? GROUP BY 1`,
      nowMs,
      revision,
    );
  }

  /** Ends the open turns that match, and returns them. */
  end(status: Ending, nowMs: number, ...filters: Filter[]): Pick<Turn, 'id' | 'traceId'>[] {
    const [clause, ...bindings] = where([OPEN, nowMs], ...filters);
    return this.db.all(
      `UPDATE turns SET status = ? WHERE ${clause} RETURNING id, trace_id AS traceId`,
      status,
      ...bindings,
    );
  }

  /** From then on it no longer reads as one that merely lapsed. */
  closeSuspended(id: string): void {
    this.db.run("UPDATE turns SET status = 'closed' WHERE id = ?", id);
  }

  countOpenIn(runId: string, nowMs: number): number {
    return this.db.number(`SELECT count(*) FROM turns WHERE ${OPEN} AND trace_id = ?`, nowMs, runId) ?? 0;
  }

  markCaptured(id: string): void {
    this.db.run('UPDATE turns SET captured = 1 WHERE id = ? AND NOT captured', id);
  }

  #requireRoom(nowMs: number): void {
    if (
      (this.db.number(`SELECT count(*) FROM turns WHERE ${OPEN}`, nowMs) ?? 0) >= LIMITS.openTurnsPerAgent
    ) {
      refuse('limit_reached', `The agent already has ${LIMITS.openTurnsPerAgent} open turns.`);
    }
  }
}
