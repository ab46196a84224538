import type { FlowText } from '../../../src/authority/flow-text.ts';
import type { AuditContext } from '../../../src/contract/events.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { type Refusal, refuse } from '../../../src/contract/refusals.ts';
import type { ReceiptClaims, TaskStatus } from '../../../src/contract/tools.ts';
import type { ToolBooks } from './books.ts';
import { close, cutShort, type Final, followUpRefusal, UNKNOWN_ROUND, UNKNOWN_TASK } from './endings.ts';
import type { Job, Origin, StoredJob } from './jobs.ts';
import { type TaskReport, reportOf } from './reports.ts';

export interface Departure {
  receiptId: string;
  method: ReceiptClaims['method'];
  /** The task or round that it follows up. */
  jobId?: string;
  /** What it takes to a trusted upstream. Null for an untrusted one, whose answer is untrusted anyway. */
  outgoing: Uint8Array | null;
}

interface TaskState {
  status: TaskStatus;
  issued: string[];
  ttlMs: number | null;
}

/** What an upstream's answer leaves behind. */
export type Sequel =
  | ({ kind: 'round' | 'task'; id: string; origin: Origin; handle: string | null } & TaskState)
  | ({ kind: 'progress' } & TaskState)
  | { kind: 'final'; final: Final };

export interface Answered {
  claims: ReceiptClaims;
  jobId?: string;
  tainted: boolean;
  /** Left out where it cannot be untrusted. */
  text?: FlowText;
  sequel?: Sequel;
}

export interface TurnedAway extends Pick<Answered, 'claims' | 'jobId'> {
  error: Refusal;
  /** Whether the request had left for the upstream. */
  departed: boolean;
}

export interface Settled {
  claims: ReceiptClaims;
  task?: TaskReport;
}

const MOST_OPEN = { task: LIMITS.openTasksPerAgent, round: LIMITS.inputRoundsPerAgent };
const LONGEST_MS = { task: LIMITS.taskSeconds.open * 1000, round: LIMITS.inputRoundSeconds * 1000 };
/** Longer than any retry runs. */
const RETRY_MS = 10 * 60_000;

/** The last gate before a request leaves. It spends a round, and answers whether the reply will be untrusted. */
export function depart(books: ToolBooks, departure: Departure, audit: AuditContext): boolean {
  const { jobs, seen, journal, nowMs } = books;
  const { receiptId, method, jobId, outgoing } = departure;
  const unknown = method === 'tools/call' ? UNKNOWN_ROUND : UNKNOWN_TASK;
  const job = jobId === undefined ? undefined : (jobs.find(jobId) ?? refuse(unknown));
  const error = job && followUpRefusal(job, nowMs);
  if (error) refuse(error);

  const tainted =
    outgoing === null ||
    job?.tainted ||
    (outgoing.length > 0 && seen.search(outgoing, nowMs).verdict !== 'clean');
  if (job?.stage === 'round') jobs.put({ ...job, tainted, stage: 'retry', expiresMs: nowMs + RETRY_MS });
  else if (job && job.tainted !== tainted) jobs.put({ ...job, tainted });
  journal.record(audit, { details: { receiptId, taskId: job?.stage === 'task' ? job.id : undefined } });
  return tainted;
}

/** Takes in an upstream's answer before the agent may see it. Of several polls that bring the end, one gets through. */
export function arrive(books: ToolBooks, answered: Answered, audit: AuditContext): Settled {
  const { jobs, seen, journal, nowMs } = books;
  const { jobId, text, sequel } = answered;
  const repeated = settledBefore(books, sequel && 'id' in sequel ? sequel.id : jobId, answered.claims.id);
  if (repeated) return repeated;
  const found = jobId === undefined ? undefined : jobs.find(jobId);
  if (found?.ending) refuse(followUpRefusal(found, nowMs) ?? UNKNOWN_TASK);
  // An update may have tainted the task while this poll was away.
  const tainted = answered.tainted || (found?.tainted ?? false);
  if (tainted && text) seen.remember(text, nowMs);

  const moved = advance(books, found, sequel);
  const [job, claims] = moved
    ? link(books, { ...moved, tainted }, answered.claims)
    : [undefined, answered.claims];
  const { id: receiptId, taskId, cost, bytes, ms } = claims;
  journal.record(audit, { type: 'tool.answer', details: { receiptId, taskId, cost, bytes, ms } });
  if (!job) return { claims };

  if (sequel?.kind === 'final') return { claims, task: reportOf(books, close(books, job, sequel.final)) };
  // The grant may have been revoked while the call was away, and its announcement have found no task here.
  if (sequel?.kind === 'task') jobs.askRecheck(nowMs, { n: job.n });
  retireIfDone(books, job);
  return job.stage === 'task' ? { claims, task: reportOf(books, job) } : { claims };
}

/** Records a refused exchange, and links its receipt to the job that it tried to follow up. */
export function turnAway(
  books: ToolBooks,
  { claims, jobId, departed, error }: TurnedAway,
  audit: AuditContext,
): ReceiptClaims {
  books.journal.recordRefusal(audit, error);
  const repeated = settledBefore(books, jobId, claims.id);
  if (repeated) return repeated.claims;
  const found = jobId === undefined ? undefined : books.jobs.find(jobId);
  if (!found) return claims;
  // A closed task's record is final, and a spent round's belongs to the retry that spent it.
  if (found.ending || (found.stage === 'retry' && !departed))
    return { ...claims, continues: found.lastReceiptId };
  const [job, linked] = link(books, found, claims);
  retireIfDone(books, job);
  return linked;
}

/** An exchange may be reported twice, as when the answer to `arrive` is lost. Its first receipt stands. */
function settledBefore(books: ToolBooks, jobId: string | undefined, receiptId: string): Settled | undefined {
  const job = jobId === undefined ? undefined : books.jobs.find(jobId);
  const claims = job && books.jobs.findReceipt(job, receiptId);
  if (!claims) return undefined;
  return job.stage === 'task' || job.stage === 'closed' ? { claims, task: reportOf(books, job) } : { claims };
}

function advance(books: ToolBooks, job: StoredJob | undefined, sequel?: Sequel): Job | undefined {
  if (!sequel || sequel.kind === 'final') return job;
  const { status, issued, ttlMs } = sequel;
  const expiry = (stage: 'task' | 'round', fromMs: number): number =>
    fromMs + Math.min(ttlMs ?? Infinity, LONGEST_MS[stage]);
  if (sequel.kind === 'progress')
    return job && { ...job, status, issued, expiresMs: expiry('task', job.createdMs) };

  const { jobs, nowMs } = books;
  const { kind: stage, id, origin, handle } = sequel;
  if (jobs.count(stage) >= MOST_OPEN[stage])
    for (const old of jobs.oldest(stage, 1)) cutShort(books, old, 'dropped');
  const blank = {
    meter: { cost: 0, bytes: 0, ms: 0 },
    exchanges: 0,
    lastReceiptId: null,
    tainted: false,
    ending: null,
  };
  const times = { createdMs: nowMs, updatedMs: nowMs, expiresMs: expiry(stage, nowMs) };
  return { ...(job ?? blank), ...origin, ...times, id, stage, handle, status, issued };
}

/** Receipts take their order here, so that parallel exchanges still form one chain. */
function link({ jobs, nowMs }: ToolBooks, job: Job, unlinked: ReceiptClaims): [StoredJob, ReceiptClaims] {
  const claims = { ...unlinked, continues: job.lastReceiptId, taskId: job.stage === 'task' ? job.id : null };
  const { cost, bytes, ms } = job.meter;
  const stored = jobs.put({
    ...job,
    meter: { cost: cost + claims.cost, bytes: bytes + claims.bytes, ms: ms + claims.ms },
    exchanges: job.exchanges + 1,
    lastReceiptId: claims.id,
    updatedMs: nowMs,
  });
  jobs.addReceipt(stored, claims);
  return [stored, claims];
}

function retireIfDone(books: ToolBooks, job: StoredJob): void {
  if (job.stage === 'retry') books.jobs.remove(job);
  else if (job.exchanges >= LIMITS.exchangesPerTask) cutShort(books, job, 'dropped');
}
