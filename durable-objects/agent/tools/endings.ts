import { LIMITS } from '../../../src/contract/limits.ts';
import { type Refusal, refusal } from '../../../src/contract/refusals.ts';
import type { TaskOutcome } from '../../../src/contract/tools.ts';
import { digestOf } from '../../../src/crypto/digest.ts';
import { mintId } from '../../../src/crypto/ids.ts';
import type { Recheck } from '../../authority/rechecks.ts';
import type { ToolBooks } from './books.ts';
import type { Ending, Job, StoredJob } from './jobs.ts';

/** A task's outcome, ready to store. */
export interface Final {
  status: TaskOutcome['status'];
  json: string;
  sha256: string;
}

export const finalOf = (outcome: TaskOutcome): Final => ({
  status: outcome.status,
  json: JSON.stringify(outcome),
  sha256: digestOf(outcome),
});

export const UNKNOWN_TASK = refusal('task_unknown', 'This agent has no such task.');
export const UNKNOWN_ROUND = refusal(
  'task_unknown',
  'A retry needs the requestState that this agent was last given for this same call, and that works once.',
);

const CUTS = {
  expired: refusal('task_closed', 'The task outlived its time to live.'),
  dropped: refusal('task_unknown', "The task was dropped at a limit on this agent's tasks."),
};

const CANCEL_FOR_MS = 86_400_000;
/** Past this size an object gives up its oldest closed tasks early, so that it always has room to write. */
const ROOMY_BYTES = 1024 ** 3;

/** Why a job takes no follow-up, if it takes none. Expiry is judged here, however late the alarm. */
export function followUpRefusal(job: Job, nowMs: number): Refusal | undefined {
  if (job.ending) return job.ending.cut?.refusal ?? refusal('task_closed', 'The task is over.');
  if (job.stage === 'task') return job.expiresMs <= nowMs ? CUTS.expired : undefined;
  return job.stage === 'retry' || job.expiresMs <= nowMs ? UNKNOWN_ROUND : undefined;
}

export function close(books: ToolBooks, task: StoredJob, final: Final, cut?: Ending['cut']): StoredJob {
  const { agent, jobs, journal, nowMs } = books;
  if (jobs.storedBytes > ROOMY_BYTES) for (const old of jobs.oldest('closed', 10)) jobs.remove(old);
  const { status, sha256: outcomeSha256 } = final;
  const ending = { receiptId: mintId('receipt'), outcomeSha256, cut };
  const closed = jobs.put(
    { ...task, stage: 'closed', status, ending, handle: null, issued: [], updatedMs: nowMs },
    nowMs + LIMITS.taskSeconds.kept * 1000,
  );
  jobs.putOutcome(closed, final.json);
  journal.record(
    { type: 'task.close', agent, resource: task.resource, action: 'call', grantId: task.grantId },
    {
      outcome: 'ended',
      details: { taskId: task.id, status, reason: cut?.reason, receiptId: ending.receiptId, ...task.meter },
    },
  );
  return closed;
}

/** Ends a job that nobody will follow up. A task is closed here and cancelled upstream, and a round is forgotten. */
export function cutShort(books: ToolBooks, job: StoredJob, why: keyof typeof CUTS | Refusal): void {
  if (job.stage !== 'task') return books.jobs.remove(job);
  const cut =
    typeof why === 'string' ? { reason: why, refusal: CUTS[why] } : { reason: why.code, refusal: why };
  close(books, job, finalOf({ status: 'cancelled' }), cut);
  const { upstream, upstreamId, handle } = job;
  const untilMs = books.nowMs + CANCEL_FOR_MS;
  books.cancellations.add(job.id, { upstream, upstreamId, taskId: handle ?? '', untilMs });
}

export function tidy(books: ToolBooks): void {
  for (const job of books.jobs.due(books.nowMs)) cutShort(books, job, 'expired');
}

/** A suspension loses nothing, so it ends no task. A grant that lives is looked at again when it expires. */
export function applyRechecks(
  books: ToolBooks,
  asked: (StoredJob & { checks: number })[],
  answers: Recheck[],
): void {
  const { jobs, nowMs } = books;
  for (const [index, question] of asked.entries()) {
    const [task, answer] = [jobs.find(question.id), answers[index]];
    if (!answer) throw new Error('the authority left a recheck unanswered');
    if (task?.stage !== 'task') continue;
    // guard: dead-grant-ends-its-tasks
    if (answer.refusal && answer.refusal.code !== 'agent_suspended') cutShort(books, task, answer.refusal);
    // The authority's clock may run behind this one, so the next look is never at once.
    else jobs.rechecked(question, answer.expiresMs && Math.max(answer.expiresMs, nowMs + 1000));
  }
}
