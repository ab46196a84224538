import { Buffer } from 'node:buffer';
import type { Refusal } from '../../../src/contract/refusals.ts';
import type { Meter, ReceiptClaims, TaskStatus } from '../../../src/contract/tools.ts';
import { BATCH } from '../../storage/batches.ts';
import { type Database, IN_LIST } from '../../storage/database.ts';
import { type Filter, where } from '../../storage/pages.ts';

/** The call that began a job. Every follow-up is judged as that call. */
export interface Origin {
  upstream: string;
  upstreamId: string;
  tool: string;
  resource: string;
  grantId: string;
  purpose: string;
  argumentsSha256: string;
}

export interface Ending {
  receiptId: string;
  outcomeSha256: string;
  /** Set if Leasehold ended the task: why, and what each later follow-up is told. */
  cut?: { reason: string; refusal: Refusal };
}

/** A tool call that answered before its work was done. It may go through input rounds, and then become a task. */
export interface Job extends Origin {
  /** What the agent holds: a task's id, or the current round's. */
  id: string;
  /** `retry` is a round whose one retry is under way. */
  stage: 'round' | 'retry' | 'task' | 'closed';
  /** What the upstream holds: its own task id, or its `requestState`. */
  handle: string | null;
  /** The names that its last request for input issued, which may come back unscanned. */
  issued: string[];
  /** Whether its answers count as untrusted. */
  tainted: boolean;
  status: TaskStatus;
  meter: Meter;
  exchanges: number;
  lastReceiptId: string | null;
  createdMs: number;
  updatedMs: number;
  expiresMs: number;
  ending: Ending | null;
}

export type StoredJob = Job & { n: number };

const OUTCOME_PART_BYTES = 1024 * 1024;

/** An agent's jobs, each with its receipts and, once it has closed, its outcome. */
export class Jobs {
  readonly #db: Database;

  constructor(db: Database) {
    this.#db = db;
  }

  /** `dueMs` is when the alarm next has to end or remove it. */
  put({ n, ...job }: Job & { n?: number }, dueMs = job.expiresMs): StoredJob {
    const saved = this.#db.number(
      `INSERT INTO jobs (n, id, stage, status, grant_id, due_ms, job) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
       ON CONFLICT (n) DO UPDATE SET id = ?2, stage = ?3, status = ?4, due_ms = ?6, job = ?7,
         check_ms = iif(?3 = 'task', check_ms, NULL)
       RETURNING n`,
      ...[n ?? null, job.id, job.stage, job.status, job.grantId, dueMs, JSON.stringify(job)],
    );
    return { ...job, n: saved ?? 0 };
  }

  remove({ n }: StoredJob): void {
    for (const table of ['receipts', 'outcomes']) this.#db.run(`DELETE FROM ${table} WHERE job = ?`, n);
    this.#db.run('DELETE FROM jobs WHERE n = ?', n);
  }

  find(id: string): StoredJob | undefined {
    return this.#select('n', 1, ['id = ?', id])[0];
  }

  count(stage: Job['stage']): number {
    return this.#db.number('SELECT count(*) FROM jobs WHERE stage = ?', stage) ?? 0;
  }

  oldest(stage: Job['stage'], most: number): StoredJob[] {
    return this.#select('n', most, ['stage = ?', stage]);
  }

  tasksAfter(n: number, most: number, status?: TaskStatus): StoredJob[] {
    return this.#select('n', most, ["n > ? AND stage IN ('task', 'closed')", n], ['status = ?', status]);
  }

  nextDueMs(): number | null {
    return this.#db.number('SELECT min(due_ms) FROM jobs');
  }

  due(nowMs: number): StoredJob[] {
    return this.#select('due_ms', BATCH.calls, ['due_ms <= ?', nowMs]);
  }

  // Rechecks of the grants of open tasks. Each request is counted, so that an answer from before it settles nothing.

  askRecheck(nowMs: number, only: { n?: number; grantIds?: string[] } = {}): void {
    const [clause, ...bindings] = where(
      ["stage = 'task'"],
      ['n = ?', only.n],
      [`grant_id ${IN_LIST}`, only.grantIds && JSON.stringify(only.grantIds)],
    );
    this.#db.run(`UPDATE jobs SET check_ms = ?, checks = checks + 1 WHERE ${clause}`, nowMs, ...bindings);
  }

  nextRecheckMs(): number | null {
    return this.#db.number('SELECT min(check_ms) FROM jobs WHERE check_ms IS NOT NULL');
  }

  rechecksDue(nowMs: number): (StoredJob & { checks: number })[] {
    return this.#db
      .all<{ n: number; checks: number; job: string }>(
        `SELECT n, checks, job FROM jobs WHERE check_ms <= ? ORDER BY check_ms LIMIT ${BATCH.calls}`,
        nowMs,
      )
      .map(({ job, ...row }) => ({ ...(JSON.parse(job) as Job), ...row }));
  }

  rechecked({ n, checks }: { n: number; checks: number }, againMs: number | null): void {
    const update = "UPDATE jobs SET check_ms = ? WHERE n = ? AND checks = ? AND stage = 'task'";
    this.#db.run(update, againMs, n, checks);
  }

  // Receipts and outcomes

  addReceipt({ n, exchanges }: StoredJob, claims: ReceiptClaims): void {
    this.#db.run('INSERT INTO receipts VALUES (?, ?, ?, ?)', n, exchanges, claims.id, JSON.stringify(claims));
  }

  findReceipt({ n }: StoredJob, id: string): ReceiptClaims | undefined {
    const [claims] = this.#db.column<string>('SELECT claims FROM receipts WHERE id = ? AND job = ?', id, n);
    return claims === undefined ? undefined : (JSON.parse(claims) as ReceiptClaims);
  }

  receiptIds({ n }: StoredJob): string[] {
    return this.#db.column<string>('SELECT id FROM receipts WHERE job = ? ORDER BY seq', n);
  }

  receiptsAfter({ n }: StoredJob, seq: number, most: number): { seq: number; claims: string }[] {
    const query = 'SELECT seq, claims FROM receipts WHERE job = ? AND seq > ? ORDER BY seq LIMIT ?';
    return this.#db.all(query, n, seq, most);
  }

  putOutcome({ n }: StoredJob, json: string): void {
    const bytes = Buffer.from(json);
    for (let start = 0; start < bytes.length; start += OUTCOME_PART_BYTES)
      this.#db.run(
        'INSERT INTO outcomes VALUES (?, ?, ?)',
        n,
        start,
        bytes.subarray(start, start + OUTCOME_PART_BYTES),
      );
  }

  outcome({ n }: StoredJob): string {
    const parts = this.#db.column<ArrayBuffer>('SELECT bytes FROM outcomes WHERE job = ? ORDER BY start', n);
    return Buffer.concat(parts.map((part) => new Uint8Array(part))).toString();
  }

  get storedBytes(): number {
    return this.#db.bytes;
  }

  #select(order: string, most: number, ...filters: Filter[]): StoredJob[] {
    const [clause, ...bindings] = where(...filters);
    return this.#db
      .all<{ n: number; job: string }>(
        `SELECT n, job FROM jobs WHERE ${clause} ORDER BY ${order} LIMIT ?`,
        ...bindings,
        most,
      )
      .map(({ n, job }) => ({ ...(JSON.parse(job) as Job), n }));
  }
}
