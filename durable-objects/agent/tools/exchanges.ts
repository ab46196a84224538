import type { AuditContext } from '../../../src/contract/audit-context.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { refuse } from '../../../src/contract/refusals.ts';
import type { ReceiptClaims } from '../../../src/contract/tools.ts';
import type { ToolJob } from '../../../src/tasks/job.ts';
import {
  advance,
  followUpRefusal,
  isTask,
  UNKNOWN_ROUND,
  UNKNOWN_TASK,
  withReceipt,
} from '../../../src/tasks/life.ts';
import type { CallBegun, CallFinished, CallRefused, Settled } from '../protocol.ts';
import type { Stores } from '../stores.ts';
import { closeTask, endEarly } from './endings.ts';
import { reportOf } from './reports.ts';

const MOST_OPEN = { task: LIMITS.openTasksPerAgent, round: LIMITS.inputRoundsPerAgent };

export function beginCall(
  stores: Stores,
  { receiptId, method, jobId, outgoing }: CallBegun,
  audit: AuditContext,
): boolean {
  const { jobs, seen, journal, nowMs } = stores;
  const job = jobs.find(jobId);
  if (jobId !== undefined && !job) refuse(method === 'tools/call' ? UNKNOWN_ROUND : UNKNOWN_TASK);
  const error = job && followUpRefusal(job, nowMs);
  if (error) refuse(error);

  const tainted =
    outgoing === null ||
    job?.tainted ||
    (outgoing.length > 0 && seen.search(outgoing, nowMs).verdict !== 'clean');
  if (job && (job.stage === 'round' || job.tainted !== tainted))
    jobs.put({ ...(advance(job, { kind: 'retry' }, nowMs) ?? job), tainted });
  journal.record(audit, { details: { receiptId, taskId: job?.stage === 'task' ? job.id : undefined } });
  return tainted;
}

/** Of several polls that bring the end, one gets through. */
export function finishCall(stores: Stores, finished: CallFinished, audit: AuditContext): Settled {
  const { jobs, seen, journal, nowMs } = stores;
  const { jobId, text, sequel: next } = finished;
  const repeated = settledBefore(stores, next && 'id' in next ? next.id : jobId, finished.claims.id);
  if (repeated) return repeated;
  const found = jobs.find(jobId);
  if (found?.ending) refuse(followUpRefusal(found, nowMs) ?? UNKNOWN_TASK);
  // An update may have tainted the task while this poll was away.
  const tainted = finished.tainted || (found?.tainted ?? false);
  if (tainted && text) seen.remember(text, nowMs);

  if (next && 'id' in next && jobs.count(next.kind) >= MOST_OPEN[next.kind])
    for (const old of jobs.oldest(next.kind, 1)) endEarly(stores, old, 'dropped');
  const moved = !next || next.kind === 'final' ? found : advance(found, next, nowMs);
  const [job, claims] = moved
    ? addReceipt(stores, { ...moved, tainted }, finished.claims)
    : [undefined, finished.claims];
  const { id: receiptId, taskId, cost, bytes, ms } = claims;
  journal.record(audit, { type: 'tool.answer', details: { receiptId, taskId, cost, bytes, ms } });
  if (!job) return { claims };

  if (next?.kind === 'final') return { claims, task: reportOf(stores, closeTask(stores, job, next.final)) };
  // The grant may have been revoked while the call was away, and its announcement have found no task here.
  if (next?.kind === 'task') jobs.askRecheck(nowMs, { id: job.id });
  retireIfDone(stores, job);
  return job.stage === 'task' ? { claims, task: reportOf(stores, job) } : { claims };
}

export function refuseCall(
  stores: Stores,
  { claims, jobId, departed, error, recorded }: CallRefused,
  audit: AuditContext,
): ReceiptClaims {
  if (!recorded) stores.journal.recordRefusal(audit, error);
  const repeated = settledBefore(stores, jobId, claims.id);
  if (repeated) return repeated.claims;
  const found = stores.jobs.find(jobId);
  if (!found) return claims;
  // A closed task's record is final, and a spent round's belongs to the retry that spent it.
  if (found.ending || (found.stage === 'retry' && !departed))
    return { ...claims, continues: found.lastReceiptId };
  const [job, linked] = addReceipt(stores, found, claims);
  retireIfDone(stores, job);
  return linked;
}

/** An exchange may be reported twice, as when the answer to `finishCall` is lost. Its first receipt stands. */
function settledBefore(stores: Stores, jobId: string | undefined, receiptId: string): Settled | undefined {
  const job = stores.jobs.find(jobId);
  const claims = job && stores.jobs.findReceipt(job, receiptId);
  return claims && { claims, task: isTask(job) ? reportOf(stores, job) : undefined };
}

/** Receipts take their order here, so that parallel exchanges still form one chain. */
function addReceipt(
  { jobs, nowMs }: Stores,
  before: ToolJob,
  unlinked: ReceiptClaims,
): [ToolJob, ReceiptClaims] {
  const [after, claims] = withReceipt(before, unlinked, nowMs);
  const job = jobs.put(after);
  jobs.addReceipt(job, claims);
  return [job, claims];
}

function retireIfDone(stores: Stores, job: ToolJob): void {
  if (job.stage === 'retry') stores.jobs.remove(job);
  else if (job.exchanges >= LIMITS.exchangesPerTask) endEarly(stores, job, 'dropped');
}
