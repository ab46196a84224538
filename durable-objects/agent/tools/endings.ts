import { LIMITS } from '../../../src/contract/limits.ts';
import { type Refusal, refuse } from '../../../src/contract/refusals.ts';
import { mintId } from '../../../src/crypto/ids.ts';
import { type Ending, type Final, finalOf, type ToolJob } from '../../../src/tasks/job.ts';
import { advance, EARLY_ENDS, UNKNOWN_TASK } from '../../../src/tasks/life.ts';
import type { Recheck } from '../../authority/protocol.ts';
import { CANCEL_FOR_MS } from '../effects.ts';
import type { Stores } from '../stores.ts';
import type { DueRecheck } from './jobs.ts';

/** Past this size an object gives up its oldest closed tasks early, so that it always has room to write. */
const ROOMY_BYTES = 1024 ** 3;

export function closeTask(stores: Stores, task: ToolJob, final: Final, cut?: Ending['cut']): ToolJob {
  const { agent, jobs, journal, nowMs } = stores;
  if (jobs.storedBytes > ROOMY_BYTES) for (const old of jobs.oldest('closed', 10)) jobs.remove(old);
  const { status, sha256: outcomeSha256 } = final;
  const ending = { receiptId: mintId('receipt'), outcomeSha256, cut };
  const closed = advance(task, { kind: 'close', status, ending }, nowMs) ?? refuse(UNKNOWN_TASK);
  jobs.putOutcome(jobs.put(closed, nowMs + LIMITS.taskSeconds.kept * 1000), final.json);
  const details = {
    taskId: task.id,
    status,
    reason: cut?.reason,
    receiptId: ending.receiptId,
    ...task.meter,
  };
  const { resource, grantId } = task;
  journal.record(
    { type: 'task.close', agent, resource, action: 'call', grantId },
    { outcome: 'ended', details },
  );
  return closed;
}

/** Ends a job that nobody will follow up. A task is closed here and cancelled upstream, and a round is forgotten. */
export function endEarly(
  stores: Stores,
  job: ToolJob,
  why: keyof typeof EARLY_ENDS | Refusal,
  sinceMs = stores.nowMs,
): void {
  if (job.stage !== 'task') return stores.jobs.remove(job);
  const cut =
    typeof why === 'string' ? { reason: why, refusal: EARLY_ENDS[why] } : { reason: why.code, refusal: why };
  closeTask(stores, job, finalOf({ status: 'cancelled' }), cut);
  const { upstream, upstreamId, handle, grantId, traceId = null } = job;
  stores.outbox.add(job.id, {
    upstream,
    upstreamId,
    taskId: handle ?? '',
    caller: { grantId, traceId },
    untilMs: sinceMs + CANCEL_FOR_MS,
  });
}

export function expireJobs(stores: Stores): void {
  for (const job of stores.jobs.due(stores.nowMs)) endEarly(stores, job, 'expired');
}

/** A suspension loses nothing, so it ends no task. A grant that lives is looked at again when it expires. */
export function applyRechecks(stores: Stores, asked: DueRecheck[], answers: Recheck[]): void {
  const { jobs, nowMs } = stores;
  for (const [index, question] of asked.entries()) {
    const [task, answer] = [jobs.find(question.id), answers[index]];
    if (!answer) throw new Error('the authority left a recheck unanswered');
    if (task?.stage !== 'task') continue;
    const { refusal, expiresMs, endsMs = Infinity } = answer;
    // guard: dead-grant-ends-its-tasks
    if (refusal && refusal.code !== 'agent_suspended')
      endEarly(stores, task, refusal, Math.min(endsMs, question.askedMs));
    // The authority's clock may run behind this one, so the next look is never at once.
    else jobs.rechecked(question, expiresMs && Math.max(expiresMs, nowMs + 1000));
  }
}
