import { refuseField } from '../contract/operation.ts';
import { digestOf } from '../crypto/digest.ts';
import { mintId } from '../crypto/ids.ts';
import { type Call, isTurn } from './call.ts';

/** The id of what a request creates. Objects create an id once, so a repeat that gets the same id creates nothing. */
export function idFor(prefix: string, call: Call<'owner' | 'turn'>, input: { requestId?: string }): string {
  if (input.requestId === undefined) return mintId(prefix);
  // guard: agents-choose-no-ids
  if (isTurn(call)) refuseField('requestId', 'is only for owners');
  return `${prefix}_${digestOf([call.caller.keyId, input]).slice(0, 32)}`;
}
