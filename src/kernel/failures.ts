import type { Objects } from '../../durable-objects/objects.ts';
import { logFault } from '../../durable-objects/storage/faults.ts';
import type { AuditContext } from '../contract/events.ts';
import { asFailure, type Failure, failure, refusal, Refused } from '../contract/refusals.ts';
import { live } from './admit.ts';

/** Logs a fault, and gives the refusal that stands for it. The caller learns nothing of its cause. */
export function faulted(during: string, fault: unknown): Failure {
  logFault(during, fault);
  return failure(refusal('unavailable', 'The request met a fault inside the service.'));
}

/** Whatever was thrown, as a refusal. */
export const failureOf = (during: string, thrown: unknown): Failure =>
  thrown instanceof Refused ? thrown.failure : faulted(during, thrown);

/** An agent's refusals are kept by its own object, and an owner's by the authority. The refusal stands either way. */
export async function recordOnce(
  objects: Objects,
  audit: AuditContext,
  { error, recorded }: Failure,
): Promise<void> {
  if (recorded) return;
  const keeper = audit.agent ? live(objects).agent(audit.agent) : live(objects).authority;
  await keeper.recordRefusal(audit, error).catch(asFailure);
}
