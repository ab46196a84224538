import { logFault } from '../../../durable-objects/storage/faults.ts';
import {
  asFailure,
  type Failure,
  failure,
  ok,
  refusal,
  Refused,
  type Result,
} from '../../contract/refusals.ts';
import { live } from '../admit.ts';
import type { Call } from '../call.ts';

/** Whatever was thrown, as a refusal. */
export function refusalOf({ audit }: Call, thrown: unknown): Failure {
  if (thrown instanceof Refused) return thrown.failure;
  logFault(audit.type, thrown);
  return failure(refusal('unavailable', 'The request met a fault inside the service.'));
}

/** Records a refusal once, for work that goes on after its request was admitted and its answer has begun to stream. */
export async function attempt<T>(call: Call<'turn' | 'device'>, work: () => Promise<T>): Promise<Result<T>> {
  try {
    return ok(await work());
  } catch (thrown) {
    const { error, recorded } = refusalOf(call, thrown);
    if (!recorded)
      await live(call.objects).agent(call.caller.agent).recordRefusal(call.audit, error).catch(asFailure);
    return failure(error);
  }
}
