import { failure, ok, type Result } from '../../contract/refusals.ts';
import type { Call } from '../call.ts';
import { failureOf, recordOnce } from '../failures.ts';

/** Records a refusal once, for work that goes on after its request was admitted and its answer has begun to stream. */
export async function attempt<T>(
  { objects, audit }: Call<'turn' | 'device'>,
  work: () => Promise<T>,
): Promise<Result<T>> {
  try {
    return ok(await work());
  } catch (thrown) {
    const refused = failureOf(audit.type, thrown);
    await recordOnce(objects, audit, refused);
    return failure(refused.error);
  }
}
