import { LIMITS } from '../contract/limits.ts';
import type { DeliveryState } from '../contract/messages.ts';
import type { Tally } from '../contract/sessions.ts';

const WAITING = ['queued', 'queued_busy', 'runtime_unavailable'] as const;
const IN_FLIGHT = ['dispatched', 'device_acked', 'runtime_pending'] as const;
const UNFINISHED = [...WAITING, ...IN_FLIGHT] as const;

/** The whole life of a delivery. No row leads out of `runtime_acked`, `failed` or `revoked`. */
// prettier-ignore
export const TRANSITIONS = {
  dispatch:    { from: WAITING,                        to: 'dispatched' },
  received:    { from: ['dispatched', 'device_acked'], to: 'device_acked' },
  started:     { from: IN_FLIGHT,                      to: 'runtime_pending' },
  busy:        { from: IN_FLIGHT,                      to: 'queued_busy' },
  unavailable: { from: IN_FLIGHT,                      to: 'runtime_unavailable' },
  timeout:     { from: IN_FLIGHT,                      to: 'queued' },
  release:     { from: ['dispatched', 'device_acked'], to: 'queued' },
  undo:        { from: ['dispatched'],                 to: 'queued' },
  done:        { from: UNFINISHED,                     to: 'runtime_acked' },
  failed:      { from: UNFINISHED,                     to: 'failed' },
  revoke:      { from: UNFINISHED,                     to: 'revoked' },
} as const satisfies Record<string, { from: readonly DeliveryState[]; to: DeliveryState }>;

export type Step =
  | { type: 'dispatch'; ackMs: number; holder: string }
  | { type: 'received' | 'started' | 'unavailable' | 'release' | 'undo' | 'done' }
  | { type: 'busy'; delayMs: number }
  | { type: 'timeout'; excused: boolean }
  | { type: 'failed' | 'revoke'; reason: string };

/** The part of a delivery that changes. */
export interface Progress {
  state: DeliveryState;
  /** Every dispatch. */
  attempts: number;
  /** The attempts that count toward the limit: a device took the message, and then did not finish it. */
  strikes: number;
  /** How often it has backed off. */
  retries: number;
  /** In flight, the ack deadline. Waiting, when it may be offered again, or null for now. */
  dueMs: number | null;
  ackMs: number;
  /** The socket or poll that it was last handed to. */
  holder: string | null;
  expiresMs: number;
  firstDispatchedMs: number | null;
  finishedMs: number | null;
  reason: string | null;
}

const among = (states: readonly DeliveryState[], state: DeliveryState): boolean => states.includes(state);

export const isFinal = (state: DeliveryState): boolean => !among(UNFINISHED, state);
export const isInFlight = (state: DeliveryState): boolean => among(IN_FLIGHT, state);
export const isReady = ({ state, dueMs }: Progress): boolean => among(WAITING, state) && dueMs === null;
export const hasLeft = (progress: Progress): boolean => progress.firstDispatchedMs !== null;

/** Where an ending would count this delivery. One that failed without ever leaving counts nowhere. */
export function tallyOf(progress: Progress): keyof Tally | undefined {
  if (isFinal(progress.state)) return hasLeft(progress) ? 'delivered' : undefined;
  return hasLeft(progress) ? 'exposed' : 'stopped';
}

/** The delivery after a step, or undefined if the table has no such step from its state. */
export function advance(before: Progress, step: Step, nowMs: number): Progress | undefined {
  const { from, to } = TRANSITIONS[step.type];
  if (!among(from, before.state)) return undefined;
  const after: Progress = { ...before, state: to, dueMs: null };
  switch (step.type) {
    case 'dispatch': {
      const { ackMs, holder } = step;
      const firstDispatchedMs = before.firstDispatchedMs ?? nowMs;
      return {
        ...after,
        attempts: before.attempts + 1,
        ackMs,
        holder,
        dueMs: nowMs + ackMs,
        firstDispatchedMs,
      };
    }
    case 'received':
    case 'started':
      return { ...after, dueMs: nowMs + before.ackMs };
    case 'busy':
      return { ...after, dueMs: nowMs + step.delayMs };
    case 'unavailable':
      return backOff(after, true, nowMs);
    case 'timeout':
      // Silence after a dispatch may be the network's doing, so only a device that had answered earns a strike.
      return backOff(after, before.state !== 'dispatched' && !step.excused, nowMs);
    case 'release':
      return after;
    case 'undo': {
      // The answer that held it was lost inside the service, so it is as if it had not been dispatched.
      const attempts = before.attempts - 1;
      return { ...after, attempts, firstDispatchedMs: attempts > 0 ? before.firstDispatchedMs : null };
    }
    case 'done':
      return { ...after, finishedMs: nowMs };
    case 'failed':
    case 'revoke':
      return { ...after, finishedMs: nowMs, reason: step.reason };
  }
}

function backOff(progress: Progress, strike: boolean, nowMs: number): Progress {
  const strikes = progress.strikes + Number(strike);
  if (strikes >= LIMITS.attempts)
    return { ...progress, strikes, state: 'failed', finishedMs: nowMs, reason: 'attempt_limit' };
  const { first, most } = LIMITS.redeliverySeconds;
  const delayMs = 1000 * Math.min(first * 2 ** progress.retries, most);
  return { ...progress, strikes, retries: progress.retries + 1, dueMs: nowMs + delayMs };
}

/** What time alone has done to a delivery. While its session is held, a missed deadline is nobody's fault. */
export function elapse(progress: Progress, held: boolean, nowMs: number): Progress {
  if (progress.expiresMs <= nowMs)
    return advance(progress, { type: 'failed', reason: 'expired' }, nowMs) ?? progress;
  if (progress.dueMs === null || nowMs < progress.dueMs) return progress;
  return advance(progress, { type: 'timeout', excused: held }, nowMs) ?? { ...progress, dueMs: null };
}
