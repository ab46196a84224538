import type { FlowText } from '../../../src/authority/flow-text.ts';
import type { AuditContext } from '../../../src/contract/audit-context.ts';
import { LIMITS } from '../../../src/contract/limits.ts';
import { refuse } from '../../../src/contract/refusals.ts';
import { RUN_STOPPED } from '../../../src/contract/runs.ts';
import type { ReceiptClaims } from '../../../src/contract/tools.ts';
import type { ToolJob } from '../../../src/tasks/job.ts';
import {
  advance,
  CANCELLED,
  followUpRefusal,
  isTask,
  UNKNOWN_QUESTION,
  UNKNOWN_ROUND,
  UNKNOWN_TASK,
  withReceipt,
} from '../../../src/tasks/life.ts';
import type {
  CallBegun,
  CallFinished,
  CallRefused,
  Cleared,
  Flight,
  Question,
  Settled,
} from '../protocol.ts';
import type { Stores } from '../stores.ts';
import { requireOpen } from '../turn-changes.ts';
import { closeTask, endEarly } from './endings.ts';
import { reportOf } from './reports.ts';
import { forget, giveUp, recordLost, requireRunning } from './stopping.ts';

const MOST_OPEN = { task: LIMITS.openTasksPerAgent, round: LIMITS.inputRoundsPerAgent };

export function beginCall(stores: Stores, begun: CallBegun, audit: AuditContext): Cleared | null {
  const { calls, sessions, watchers, lastRevision, nowMs } = stores;
  const { receiptId: id, flight } = begun;
  if (!flight) return { tainted: spend(stores, begun, audit) };
  const session =
    typeof begun.session === 'string' ? sessions.use(flight.upstreamId, begun.session, nowMs) : begun.session;
  if (begun.session && !session) return null;

  if (watchers.isCancelled(flight.request)) refuse(CANCELLED);
  // guard: stopped-run-begins-no-call
  if (stores.stoppedRuns.find(flight.caller.traceId)) refuse(RUN_STOPPED);
  // guard: call-begins-under-a-live-credential
  requireCredential(stores, flight);
  const earlier = calls.find(id) && requireRunning(stores, id);
  // guard: full-agent-begins-no-call
  if (!earlier && begun.jobId === undefined && calls.isNearlyFull)
    refuse('limit_reached', "The agent's tasks and their outcomes have filled its storage.");
  const tainted = earlier?.tainted ?? spend(stores, begun, audit);
  if (earlier) calls.update({ ...earlier, session });
  // An answer is no request, so there is nothing to cancel.
  else calls.add({ ...flight, id, audit, tainted, session: begun.questionId ? undefined : session }, nowMs);
  return { tainted, session, atMs: nowMs, isStale: flight.revision < lastRevision.latest };
}

function requireCredential(stores: Stores, { credential }: Flight): void {
  if ('turnId' in credential) requireOpen(stores, credential.turnId);
  else stores.lastRevision.requireKey(credential.keyHash, stores.nowMs);
}

/** Spends what the call follows up, records that it leaves, and answers whether its reply will be untrusted. */
function spend(
  stores: Stores,
  { receiptId, method, jobId, questionId, outgoing }: CallBegun,
  audit: AuditContext,
): boolean {
  const { jobs, calls, seen, journal, nowMs } = stores;
  const job = jobs.find(jobId);
  if (jobId !== undefined && !job) refuse(method.startsWith('tasks/') ? UNKNOWN_TASK : UNKNOWN_ROUND);
  const error = job && followUpRefusal(job, nowMs);
  if (error) refuse(error);

  const tainted =
    outgoing === null ||
    job?.tainted ||
    (outgoing.length > 0 && seen.search(outgoing, nowMs).verdict !== 'clean');
  if (job && (job.stage === 'round' || job.tainted !== tainted))
    jobs.put({ ...(advance(job, { kind: 'retry' }, nowMs) ?? job), tainted });
  if (questionId !== undefined) {
    const [, { id }] = calls.findQuestion(questionId) ?? refuse(UNKNOWN_QUESTION);
    const asking = requireRunning(stores, id);
    calls.removeQuestion(questionId);
    if (tainted && !asking.tainted) calls.update({ ...asking, tainted });
  }
  journal.record(audit, { details: { receiptId, taskId: job?.stage === 'task' ? job.id : undefined } });
  return tainted;
}

export function hearDuringCall(stores: Stores, id: string, text: FlowText, question?: Question): void {
  if (requireRunning(stores, id).tainted) stores.seen.remember(text, stores.nowMs);
  if (question) stores.calls.addQuestion(question);
}

/** Of several polls that bring the end, one gets through. */
export function finishCall(stores: Stores, finished: CallFinished, audit: AuditContext): Settled {
  const { jobs, calls, seen, journal, nowMs } = stores;
  const { jobId, text, sequel: next, beganMs } = finished;
  const repeated = settledBefore(stores, next && 'id' in next ? next.id : jobId, finished.claims.id);
  if (repeated) return repeated;
  // Too young to have expired, so this is a repeat of the report that took it off the record.
  const isYoung = beganMs !== undefined && nowMs - beganMs < LIMITS.upstreamSeconds.most * 1000;
  if (isYoung && !next && !calls.find(finished.claims.id)) return { claims: finished.claims };
  const call = beganMs === undefined ? undefined : requireRunning(stores, finished.claims.id);
  if (call) forget(stores, call);
  const found = jobs.find(jobId);
  if (found?.ending) refuse(followUpRefusal(found, nowMs) ?? UNKNOWN_TASK);
  // An update may have tainted the task while this poll was away, or an answer the call.
  const tainted = [finished, found, call].some((each) => each?.tainted);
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
  const { calls, jobs, copies, journal, nowMs } = stores;
  // The authority may have learned that the upstream is failing, and announces no such thing.
  if (error.kind === 'unavailable') copies.drop('upstream');
  if (claims.departed) recordLost(stores, audit, claims.id, error.code, { cost: claims.cost });
  else if (!recorded) journal.recordRefusal(audit, error);
  const call = calls.find(claims.id);
  if (call) giveUp(stores, call, departed);
  const repeated = settledBefore(stores, jobId, claims.id);
  if (repeated) return repeated.claims;
  let found = jobs.find(jobId);
  if (!found) return claims;
  if (call && !departed) found = advance(found, { kind: 'unspend' }, nowMs) ?? found;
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
