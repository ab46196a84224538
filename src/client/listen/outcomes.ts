import type { Ack } from '../../contract/inbox.ts';
import { LIMITS } from '../../contract/limits.ts';
import { LeaseholdError } from '../errors.ts';

/** Throw it from a handler to have the message offered again later. That does not count as an attempt. */
export class Busy extends Error {
  override readonly name = 'Busy';
  readonly delaySeconds: number;

  constructor(delaySeconds: number = LIMITS.busySeconds.default) {
    super(`Busy for ${delaySeconds} s.`);
    if (!(Number.isFinite(delaySeconds) && delaySeconds >= 0 && delaySeconds <= LIMITS.busySeconds.most))
      throw new RangeError(`delaySeconds must be from 0 to ${LIMITS.busySeconds.most}.`);
    this.delaySeconds = delaySeconds;
  }
}

/** Throw it from a handler to fail the message for good. The sender sees its text as the reason. */
export class Failed extends Error {
  override readonly name = 'Failed';
}

export type Outcome = Pick<Ack, 'outcome' | 'delaySeconds' | 'reason'>;

/** Acks travel together, so a reason that the service would refuse must not get in among them. */
export const failedWith = (reason: string): Outcome => ({
  outcome: 'failed',
  reason: reason.slice(0, LIMITS.noteChars).replace(/(?![\t\r\n])[\p{Cc}\p{Cs}]/gu, ' '),
});

/** The text of any other error stays in this process: it was not written for the sender. */
export function outcomeOf(thrown: unknown): Outcome {
  if (thrown instanceof Busy) return { outcome: 'busy', delaySeconds: thrown.delaySeconds };
  return thrown instanceof Failed ? failedWith(thrown.message) : { outcome: 'unavailable' };
}

/** Whether a listener waits this out. A suspension is lifted in time, and a deployment is repaired. */
export const isTransient = (thrown: unknown): thrown is LeaseholdError =>
  thrown instanceof LeaseholdError &&
  (thrown.retryable || thrown.kind === 'unavailable' || thrown.code === 'agent_suspended');
