import { logFault } from '../../durable-objects/faults.ts';
import { DEADLINES_MS, type Objects } from '../../durable-objects/objects.ts';
import { asFailure, type Failure, failure, refusal, refuse, Refused } from '../contract/refusals.ts';

/** Logs a fault, and gives the refusal that stands for it. The caller learns nothing of its cause. */
export function faulted(during: string, fault: unknown): Failure {
  logFault(during, fault);
  return failure(refusal('unavailable', 'The request met a fault inside the service.'));
}

/** Whatever was thrown, as a refusal. */
export const failureOf = (during: string, thrown: unknown): Failure =>
  thrown instanceof Refused ? thrown.failure : faulted(during, thrown);

const MESSAGES = {
  authority_unresolved: "The agent's authority could not be read, so nothing is allowed for now.",
  lineage_unresolved: "The turn's ancestry could not be proved in time.",
};

export type Unresolved = keyof typeof MESSAGES;

export const unresolved = (code: Unresolved): never => refuse(code, MESSAGES[code]);

/** For a check that changes nothing: state that cannot be read is never allowed, and never called revoked. */
export async function orUnresolved<T>(code: Unresolved, check: Promise<T>): Promise<T> {
  try {
    return await check;
  } catch (thrown) {
    if (asFailure(thrown).error.code === 'unavailable') unresolved(code);
    throw thrown;
  }
}

/** The objects, for a check that must not keep a request waiting. */
export const live = (objects: Objects): Objects => objects.within(DEADLINES_MS.liveCheck);
