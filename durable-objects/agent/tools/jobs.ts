import { Buffer } from 'node:buffer';
import type { ReceiptClaims, TaskStatus } from '../../../src/contract/tools.ts';
import type { ToolJob } from '../../../src/tasks/job.ts';
import { BATCH } from '../../storage/batches.ts';
import { IN_LIST } from '../../storage/database.ts';
import { type Filter, where } from '../../storage/pages.ts';
import { Store } from '../../storage/store.ts';

export type DueRecheck = ToolJob & { checks: number; askedMs: number };

const OUTCOME_PART_BYTES = 1024 * 1024;

/** An agent's jobs, each with its receipts and, once it has closed, its outcome. */
export class Jobs extends Store {
  /** `dueMs` is when the alarm next has to end or remove it. */
  put({ n, ...job }: ToolJob, dueMs = job.expiresMs): ToolJob {
    const saved = this.db.number(
      `INSERT INTO jobs (n, id, stage, status, grant_id, due_ms, job) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
       ON CONFLICT (n) DO UPDATE SET id = ?2, stage = ?3, status = ?4, due_ms = ?6, job = ?7,
         check_ms = iif(?3 = 'task', check_ms, NULL)
       RETURNING n`,
      ...[n || null, job.id, job.stage, job.status, job.grantId, dueMs, JSON.stringify(job)],
    );
    return { ...job, n: saved ?? 0 };
  }

  remove({ n }: ToolJob): void {
    for (const table of ['receipts', 'outcomes']) this.db.run(`DELETE FROM ${table} WHERE job = ?`, n);
    this.db.run('DELETE FROM jobs WHERE n = ?', n);
  }

  find(id: string | undefined): ToolJob | undefined {
    return id === undefined ? undefined : this.#select('n', 1, ['id = ?', id])[0];
  }

  openTasksAt(upstreamId: string): ToolJob[] {
    return this.#select('n', -1, ["stage = 'task' AND job ->> 'upstreamId' = ?", upstreamId]);
  }

  openIn(runId: string): ToolJob[] {
    return this.#select('n', -1, ["job ->> 'traceId' = ? AND +stage != 'closed'", runId]);
  }

  /** The outcome of a task that Leasehold cut short holds nothing of the upstream's. */
  eraseOutcomes(runId: string, fromMs: number): void {
    const erased = this.db.column<number>(
      `UPDATE jobs SET job = json_set(job, '$.erased', json('true'))
       WHERE job ->> 'traceId' = ? AND +stage = 'closed' AND job ->> 'updatedMs' >= ? AND job -> '$.ending.cut' IS NULL RETURNING n`,
      runId,
      fromMs,
    );
    this.db.run(`DELETE FROM outcomes WHERE job ${IN_LIST}`, JSON.stringify(erased));
  }

  confirmCancel(id: string): void {
    this.db.run(
      "UPDATE jobs SET job = json_set(job, '$.ending.cut.isConfirmed', json('true')) WHERE id = ?",
      id,
    );
  }

  count(stage: ToolJob['stage']): number {
    return this.db.number('SELECT count(*) FROM jobs WHERE stage = ?', stage) ?? 0;
  }

  oldest(stage: ToolJob['stage'], most: number): ToolJob[] {
    return this.#select('n', most, ['stage = ?', stage]);
  }

  tasksAfter(n: number, most: number, status?: TaskStatus): ToolJob[] {
    return this.#select('n', most, ["n > ? AND stage IN ('task', 'closed')", n], ['status = ?', status]);
  }

  rowBeforeNewest(count: number, status?: TaskStatus): number {
    const [clause, ...bindings] = where(["stage IN ('task', 'closed')"], ['status = ?', status]);
    return (
      this.db.number(
        `SELECT n FROM jobs WHERE ${clause} ORDER BY n DESC LIMIT 1 OFFSET ?`,
        ...bindings,
        count,
      ) ?? 0
    );
  }

  nextDueMs(): number | null {
    return this.db.minimum('SELECT min(due_ms) FROM jobs');
  }

  due(nowMs: number): ToolJob[] {
    return this.#select('due_ms', BATCH.calls, ['due_ms <= ?', nowMs]);
  }

  // Rechecks of the grants of open tasks. Each request is counted, so that an answer from before it settles nothing.

  askRecheck(nowMs: number, only: { id?: string; grantIds?: string[] } = {}): void {
    const [clause, ...bindings] = where(
      ["stage = 'task'"],
      ['id = ?', only.id],
      [`grant_id ${IN_LIST}`, only.grantIds && JSON.stringify(only.grantIds)],
    );
    this.db.run(
      `UPDATE jobs SET check_ms = min(coalesce(check_ms, ?), ?), checks = checks + 1 WHERE ${clause}`,
      nowMs,
      nowMs,
      ...bindings,
    );
  }

  nextRecheckMs(): number | null {
    return this.db.minimum('SELECT min(check_ms) FROM jobs WHERE check_ms IS NOT NULL');
  }

  rechecksDue(nowMs: number): DueRecheck[] {
    return this.db
      .all<{ n: number; checks: number; askedMs: number; job: string }>(
        `SELECT n, checks, check_ms AS askedMs, job FROM jobs WHERE check_ms <= ? ORDER BY check_ms LIMIT ${BATCH.calls}`,
        nowMs,
      )
      .map(({ job, ...row }) => ({ ...(JSON.parse(job) as ToolJob), ...row }));
  }

  rechecked({ n, checks }: { n: number; checks: number }, againMs: number | null): void {
    const update = "UPDATE jobs SET check_ms = ? WHERE n = ? AND checks = ? AND stage = 'task'";
    this.db.run(update, againMs, n, checks);
  }

  // Receipts and outcomes

  addReceipt({ n, exchanges }: ToolJob, claims: ReceiptClaims): void {
    this.db.run('INSERT INTO receipts VALUES (?, ?, ?, ?)', n, exchanges, claims.id, JSON.stringify(claims));
  }

  findReceipt({ n }: ToolJob, id: string): ReceiptClaims | undefined {
    const [claims] = this.db.column<string>('SELECT claims FROM receipts WHERE id = ? AND job = ?', id, n);
    return claims === undefined ? undefined : (JSON.parse(claims) as ReceiptClaims);
  }

  receiptIds({ n }: ToolJob): string[] {
    return this.db.column<string>('SELECT id FROM receipts WHERE job = ? ORDER BY seq', n);
  }

  receiptsAfter({ n }: ToolJob, seq: number, most: number): { seq: number; claims: string }[] {
    const query = 'SELECT seq, claims FROM receipts WHERE job = ? AND seq > ? ORDER BY seq LIMIT ?';
    return this.db.all(query, n, seq, most);
  }

  putOutcome({ n }: ToolJob, json: string): void {
    const bytes = Buffer.from(json);
    for (let start = 0; start < bytes.length; start += OUTCOME_PART_BYTES)
      this.db.run(
        'INSERT INTO outcomes VALUES (?, ?, ?)',
        n,
        start,
        bytes.subarray(start, start + OUTCOME_PART_BYTES),
      );
  }

  outcome({ n }: ToolJob): string {
    const parts = this.db.column<ArrayBuffer>('SELECT bytes FROM outcomes WHERE job = ? ORDER BY start', n);
    return Buffer.concat(parts.map((part) => new Uint8Array(part))).toString();
  }

  get storedBytes(): number {
    return this.db.bytes;
  }

  #select(order: string, most: number, ...filters: Filter[]): ToolJob[] {
    const [clause, ...bindings] = where(...filters);
    return this.db
      .all<{ n: number; job: string }>(
        `SELECT n, job FROM jobs WHERE ${clause} ORDER BY ${order} LIMIT ?`,
        ...bindings,
        most,
      )
      .map(({ n, job }) => ({ ...(JSON.parse(job) as ToolJob), n }));
  }
}
