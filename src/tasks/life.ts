// The life of a tool call that outlasts its first answer. Nothing here reads a clock or a table.
import { LIMITS } from '../contract/limits.ts';
import { refusal, type Refusal } from '../contract/refusals.ts';
import type { ReceiptClaims, TaskStatus } from '../contract/tools.ts';
import type { Ending, Final, Origin, ToolJob } from './job.ts';

interface Progress {
  status: TaskStatus;
  issued: string[];
  ttlMs: number | null;
}

/** What an upstream's answer leaves behind. */
export type Continuation =
  | ({ kind: 'round' | 'task'; id: string; origin: Origin; handle: string | null } & Progress)
  | ({ kind: 'progress' } & Progress)
  | { kind: 'final'; final: Final };

export type Step =
  | Exclude<Continuation, { kind: 'final' }>
  | { kind: 'retry' }
  /** The retry never ran, so its round is not spent. */
  | { kind: 'unspend' }
  | { kind: 'close'; status: TaskStatus; ending: Ending };

/** No row leads out of `closed`. A `retry` that takes no further step is forgotten. */
// prettier-ignore
export const TRANSITIONS: Record<Step['kind'], { from: (ToolJob['stage'] | 'new')[]; to: ToolJob['stage'] }> = {
  round:    { from: ['new', 'retry'], to: 'round' },
  task:     { from: ['new', 'retry'], to: 'task' },
  retry:    { from: ['round'],        to: 'retry' },
  unspend:  { from: ['retry'],        to: 'round' },
  progress: { from: ['task'],         to: 'task' },
  close:    { from: ['task'],         to: 'closed' },
};

const LONGEST_MS = { task: LIMITS.taskSeconds.open * 1000, round: LIMITS.inputRoundSeconds * 1000 };
/** Longer than any retry runs. */
const RETRY_MS = 10 * 60_000;

const NEW = {
  n: 0,
  meter: { cost: 0, bytes: 0, ms: 0 },
  exchanges: 0,
  lastReceiptId: null,
  tainted: false,
  ending: null,
};

export const UNKNOWN_TASK = refusal('task_unknown', 'This agent has no such task.');

export const UNKNOWN_ROUND = refusal(
  'task_unknown',
  'A retry needs the requestState that this agent was last given for this same call, and that works once.',
);

export const upstreamGone = (name: string): Refusal =>
  refusal(
    'not_found',
    `The upstream ${name} has been removed, or moved to another URL, since this call began.`,
  );

export const CANCELLED = refusal('request_cancelled', 'The client cancelled the request.');

export const UNKNOWN_QUESTION = refusal(
  'task_unknown',
  'No call of this session is waiting for that answer.',
);

/** The ends that Leasehold puts to a task by itself, and what a follow-up is then told. */
export const EARLY_ENDS = {
  expired: refusal('task_closed', 'The task outlived its time to live.'),
  dropped: refusal('task_unknown', "The task was dropped at a limit on this agent's tasks."),
};

/** The job after a step, or undefined if the table has no such step from its stage. */
export function advance(job: ToolJob | undefined, step: Step, nowMs: number): ToolJob | undefined {
  const { from, to: stage } = TRANSITIONS[step.kind];
  if (!from.includes(job?.stage ?? 'new')) return undefined;
  if (step.kind === 'retry') return job && { ...job, stage, expiresMs: nowMs + RETRY_MS };
  if (step.kind === 'unspend') return job && { ...job, stage, expiresMs: job.createdMs + LONGEST_MS.round };
  const { status } = step;
  if (step.kind === 'close')
    return job && { ...job, stage, status, ending: step.ending, handle: null, issued: [], updatedMs: nowMs };
  const { issued } = step;
  const lifeMs = Math.min(step.ttlMs ?? Infinity, LONGEST_MS[step.kind === 'round' ? 'round' : 'task']);
  if (step.kind === 'progress') return job && { ...job, status, issued, expiresMs: job.createdMs + lifeMs };
  const times = { createdMs: nowMs, updatedMs: nowMs, expiresMs: nowMs + lifeMs };
  return {
    ...(job ?? NEW),
    ...step.origin,
    ...times,
    id: step.id,
    stage,
    handle: step.handle,
    status,
    issued,
  };
}

/** Adds an exchange to a job's meter, and its receipt to the job's chain. */
export function withReceipt(job: ToolJob, unlinked: ReceiptClaims, nowMs: number): [ToolJob, ReceiptClaims] {
  const claims = { ...unlinked, continues: job.lastReceiptId, taskId: job.stage === 'task' ? job.id : null };
  const { cost, bytes, ms } = job.meter;
  const meter = { cost: cost + claims.cost, bytes: bytes + claims.bytes, ms: ms + claims.ms };
  return [
    { ...job, meter, exchanges: job.exchanges + 1, lastReceiptId: claims.id, updatedMs: nowMs },
    claims,
  ];
}

/** Why a job takes no follow-up, if it takes none. Expiry is judged here, however late the alarm. */
export function followUpRefusal(job: ToolJob, nowMs: number): Refusal | undefined {
  if (job.ending) return job.ending.cut?.refusal ?? refusal('task_closed', 'The task is over.');
  if (job.stage === 'task') return job.expiresMs <= nowMs ? EARLY_ENDS.expired : undefined;
  return job.stage === 'retry' || job.expiresMs <= nowMs ? UNKNOWN_ROUND : undefined;
}

export const isTask = (job: ToolJob | undefined): boolean => job?.stage === 'task' || job?.stage === 'closed';
