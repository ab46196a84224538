import type { Approval } from '../../src/contract/approvals.ts';
import { founderOf, millis, timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { BATCH } from '../storage/batches.ts';
import { IN_LIST } from '../storage/database.ts';
import { type Filter, inFamily, onward, toPage, where } from '../storage/pages.ts';
import { PrunedTable } from '../storage/store.ts';
import { Waiters } from '../storage/waiters.ts';
import type { ApprovalRecord } from './protocol.ts';
import { requireSpace } from './space.ts';

export interface StoredApproval extends Omit<
  ApprovalRecord,
  'createdAt' | 'expiresAt' | 'rule' | 'offending'
> {
  n: number;
  /** The rule and the offending paths, as JSON. */
  cause: string;
  createdMs: number;
  expiresMs: number;
}

export type NewApproval = Pick<
  StoredApproval,
  'id' | 'agent' | 'resource' | 'grantId' | 'traceId' | 'cause' | 'argumentsText'
> & {
  callDigest: string;
  upstreamId: string;
  /** When its chain ends, as far as is known. */
  voidMs: number;
};

const OPEN = "status IN ('pending', 'approved', 'denied')";
const END = 'min(expires_ms, void_ms)';
/** Endings are judged on use, and the alarm only tidies. The time is bound first. */
const AS_OF = `WITH current AS (SELECT *, CASE WHEN NOT ${OPEN} OR ${END} > ? THEN status
  WHEN void_ms <= expires_ms THEN 'void' ELSE 'expired' END AS status_now FROM approvals)`;
const COLUMNS = `n, id, status_now AS status, agent, resource, grant_id AS grantId, run_id AS traceId, cause,
  created_ms AS createdMs, expires_ms AS expiresMs, decision, decided_by AS decidedBy, reason,
  iif(status_now = status, arguments, NULL) AS argumentsText`;
/** A page of approvals ends early past this, since each may hold long arguments. */
const PAGE_BYTES = 2 * 1024 * 1024;

export function approvalRecord({
  n: _n,
  cause,
  createdMs,
  expiresMs,
  ...approval
}: StoredApproval): ApprovalRecord {
  const [createdAt, expiresAt] = [timeText(createdMs), timeText(expiresMs)];
  return {
    ...approval,
    ...(JSON.parse(cause) as Pick<Approval, 'rule' | 'offending'>),
    createdAt,
    expiresAt,
  };
}

/** The calls that have asked for a person's approval, with their arguments for as long as they are open. */
export class Approvals extends PrunedTable {
  protected readonly retention = {
    table: 'approvals',
    from: 'created_ms',
    keptMs: millis(LIMITS.approvalSeconds.kept),
  };
  /** By the approval's id. A waiter reads again once it is woken, so it may be woken for a change that is rolled back. */
  readonly waiters = new Waiters();

  add(approval: NewApproval, nowMs: number): StoredApproval {
    const { id, agent, resource, grantId, traceId, upstreamId, callDigest, voidMs, cause, argumentsText } =
      approval;
    const founder = founderOf(agent);
    requireSpace(this.db);
    // guard: pending-approvals-are-bounded
    if (this.countPending(inFamily('agent', founder), nowMs) >= LIMITS.pendingApprovals)
      refuse(
        'limit_reached',
        `${founder} and what it spawned already have ${LIMITS.pendingApprovals} calls waiting for approval.`,
      );
    this.db.run(
      `INSERT INTO approvals (id, agent, resource, grant_id, run_id, upstream_id, call, created_ms, expires_ms, void_ms, cause, arguments)
       VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
      ...[id, agent, resource, grantId, traceId, upstreamId, callDigest],
      ...[nowMs, nowMs + millis(LIMITS.approvalSeconds.pending), voidMs, cause, argumentsText],
    );
    return this.require(id, nowMs);
  }

  /** A `viewer` is an agent, which sees only its own. */
  require(id: string, nowMs: number, viewer?: string): StoredApproval {
    const [approval] = this.#select(nowMs, 'LIMIT 1', ['id = ?', id], ['agent = ?', viewer]);
    return approval ?? refuse('not_found', 'There is no such approval.');
  }

  /** If a spent one was given back after the call had asked again, there are two, and the decided one counts. */
  openFor(callDigest: string, nowMs: number): StoredApproval | undefined {
    const order = "ORDER BY status = 'denied' DESC, status = 'approved' DESC LIMIT 1";
    return this.#select(
      nowMs,
      order,
      ['call = ?', callDigest],
      [`current.${OPEN} AND status_now = current.status`],
    )[0];
  }

  decide(
    id: string,
    decision: 'approved' | 'denied',
    keyId: string,
    reason: string | null,
    nowMs: number,
  ): void {
    const update =
      'UPDATE approvals SET status = ?1, decision = ?1, decided_by = ?2, reason = ?3, expires_ms = ?4 WHERE id = ?5';
    this.db.run(update, decision, keyId, reason, nowMs + millis(LIMITS.approvalSeconds.decided), id);
    this.waiters.wake(new Set([id]));
  }

  spend(id: string): void {
    this.db.run("UPDATE approvals SET status = 'used', arguments = NULL WHERE id = ?", id);
  }

  /** Whatever has voided it meanwhile still counts. */
  giveBack(id: string): void {
    this.db.run("UPDATE approvals SET status = 'approved' WHERE id = ? AND status = 'used'", id);
  }

  /** Voids the approvals of these grants, runs or upstreams as of a time. If that has come, their arguments go at once. */
  voidAt(column: 'grant_id' | 'run_id' | 'upstream_id', ids: string[], atMs: number, nowMs: number): void {
    const update = `UPDATE approvals SET void_ms = ?1, arguments = iif(?1 > ?2, arguments, NULL)
      WHERE void_ms > ?1 AND expires_ms > ?2 AND ${column} ${IN_LIST} RETURNING id`;
    this.waiters.wake(new Set(this.db.column<string>(update, atMs, nowMs, JSON.stringify(ids))));
  }

  nextEndMs(): number | null {
    return this.db.minimum(`SELECT min(${END}) FROM approvals WHERE ${OPEN}`);
  }

  /** Stores the endings that are due, erases their arguments, and answers which they were. */
  endDue(nowMs: number): StoredApproval[] {
    const due = this.#select(nowMs, `LIMIT ${BATCH.rows}`, [`current.${OPEN} AND ${END} <= ?`, nowMs]);
    for (const { id, status } of due)
      this.db.run('UPDATE approvals SET status = ?, arguments = NULL WHERE id = ?', status, id);
    this.waiters.wake(new Set(due.map(({ id }) => id)));
    return due;
  }

  countPending(whose: Filter, nowMs: number): number {
    const [clause, ...bindings] = where(whose, [`status = 'pending' AND ${END} > ?`, nowMs]);
    return this.db.number(`SELECT count(*) FROM approvals WHERE ${clause}`, ...bindings) ?? 0;
  }

  page(query: Checked<'listApprovals'>, viewer: string | undefined, nowMs: number): Page<ApprovalRecord> {
    const { status, agent, limit, order } = query;
    const [clause, ...bindings] = where(
      onward('n', query),
      ['agent = ?', agent],
      ['agent = ?', viewer],
      ['status_now = ?', status],
      // So that the inbox reads the index of pending ones.
      [status === 'pending' ? "status = 'pending'" : 'TRUE'],
    );
    const sizes = this.db.all<{ n: number; bytes: number }>(
      `${AS_OF} SELECT n, octet_length(cause) + 2 * ifnull(octet_length(arguments), 0) AS bytes FROM current
       WHERE ${clause} ORDER BY n ${order} LIMIT ?`,
      ...[nowMs, ...bindings, limit + 1],
    );
    let bytes = 0;
    const fitting = sizes.filter((row) => (bytes += row.bytes) <= PAGE_BYTES).length;
    const { items: rows, next } = toPage(sizes, Math.min(limit, fitting), 'n', ({ n }) => n);
    const items = this.#select(nowMs, `ORDER BY n ${order}`, [`n ${IN_LIST}`, JSON.stringify(rows)]);
    return { items: items.map(approvalRecord), next };
  }

  #select(nowMs: number, ending: string, ...filters: Filter[]): StoredApproval[] {
    const [clause, ...bindings] = where(...filters);
    return this.db.all(
      `${AS_OF} SELECT ${COLUMNS} FROM current WHERE ${clause} ${ending}`,
      nowMs,
      ...bindings,
    );
  }
}
