import { FrameUp } from '../../src/contract/inbox.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { validate } from '../../src/contract/operation.ts';
import { failure, refusal, type Result } from '../../src/contract/refusals.ts';

/** Reads a frame from a device. A bad one is refused by name, and the socket stays open. */
export function readFrame(data: string | ArrayBuffer): Result<FrameUp> {
  if (typeof data !== 'string')
    return failure(refusal('invalid_request', 'A frame must be JSON text, not binary.'));
  if (data.length > LIMITS.bodyBytes)
    return failure(refusal('too_large', `A frame may be ${LIMITS.bodyBytes} bytes at most.`));
  try {
    return validate(FrameUp, JSON.parse(data));
  } catch {
    return failure(refusal('invalid_request', 'The frame is not valid JSON.'));
  }
}
