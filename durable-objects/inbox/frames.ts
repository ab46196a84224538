import { type FrameDown, FrameUp } from '../../src/contract/inbox.ts';
import { utf8Length } from '../../src/contract/json.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { validate } from '../../src/contract/operation.ts';
import { refusal } from '../../src/contract/refusals.ts';

type ErrorFrame = Extract<FrameDown, { type: 'error' }>;

const Named = FrameUp.pick({ id: true }).loose();

const bad = (...why: Parameters<typeof refusal>): ErrorFrame => ({ type: 'error', error: refusal(...why) });

/** Reads a frame from a device. For a bad one it gives the frame to answer with, and the socket stays open. */
export function readFrame(data: string | ArrayBuffer): FrameUp | ErrorFrame {
  if (typeof data !== 'string') return bad('invalid_request', 'A frame must be JSON text, not binary.');
  if (utf8Length(data) > LIMITS.bodyBytes)
    return bad('too_large', `A frame may be ${LIMITS.bodyBytes} bytes at most.`);
  let json: unknown;
  try {
    json = JSON.parse(data);
  } catch {
    return bad('invalid_request', 'The frame is not valid JSON.');
  }
  const frame = validate(FrameUp, json);
  // A device may be waiting for the answer under the frame's id, however wrong the rest of it is.
  return frame.ok ? frame.value : { type: 'error', error: frame.error, id: Named.safeParse(json).data?.id };
}
