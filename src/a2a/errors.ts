import { A2A_ERROR_CODE, A2A_ERROR_DOMAIN, ERROR_INFO_TYPE } from '@a2a-js/sdk/errors';
import { failure, type Failure, type Refusal, type RefusalCode, Refused } from '../contract/refusals.ts';

export type Reason = keyof typeof A2A_ERROR_CODE;

/** JSON-RPC leaves this code to the server. It stands for every refusal that A2A has no name for. */
const REFUSED = -32000;
const REFUSAL_TYPE = 'leasehold/Refusal';

const USUAL_REASONS: Partial<Record<RefusalCode, Reason>> = {
  invalid_request: 'INVALID_PARAMS',
  too_large: 'INVALID_PARAMS',
  unavailable: 'INTERNAL_ERROR',
};

/** A refusal, and what A2A calls it. */
export class Rejected extends Refused {
  readonly reason: Reason | undefined;

  constructor(refused: Failure, reason = USUAL_REASONS[refused.error.code]) {
    super(refused);
    this.reason = reason;
  }

  /** The JSON-RPC error, which carries Leasehold's own. */
  toJSON(): object {
    const { reason, message } = this;
    const { error } = this.failure;
    const own = { '@type': REFUSAL_TYPE, ...error };
    if (!reason) return { code: REFUSED, message: `${error.code}: ${message}`, data: [own] };
    const info = { '@type': ERROR_INFO_TYPE, reason, domain: A2A_ERROR_DOMAIN };
    return { code: A2A_ERROR_CODE[reason], message, data: [info, own] };
  }
}

/** For what the face turns down by itself, which the kernel has yet to record. */
export function reject(reason: Reason, error: Refusal): never {
  throw new Rejected(failure(error), reason);
}
