import { parseJson } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuseField } from '../contract/operation.ts';
import { type Refusal, refuse } from '../contract/refusals.ts';
import { type Wait, waitAtMost } from '../upstream/waiting.ts';

const broken = (): never => refuseField('body', 'broke off before its end');

/** Waits for more of a body, and refuses one that has broken off or stalled. */
function waitFor<T>(read: Promise<T>, untilMs: number, wait: Wait = waitAtMost): Promise<T> {
  const stalled = (): never => refuseField('body', `stalled for ${LIMITS.bodyPace.seconds} s before its end`);
  // guard: stalled-body-is-ended
  return wait(untilMs - Date.now(), read.catch(broken), stalled);
}

const nextDeadlineMs = (): number => Date.now() + LIMITS.bodyPace.seconds * 1000;

/** Reads a body, and stops reading as soon as it is known to be too large. */
export async function readBytes(request: Request, mostBytes: number, wait?: Wait): Promise<Uint8Array> {
  const tooLarge = (): never =>
    refuse('too_large', `The body may be ${mostBytes} bytes at most.`, { mostBytes });
  const declared = Number(request.headers.get('content-length') ?? NaN);
  if (declared > mostBytes) tooLarge();
  // Most bodies are small, and one read costs less than a stream.
  if (declared <= LIMITS.bodyPace.bytes) {
    const bytes = new Uint8Array(await waitFor(request.arrayBuffer(), nextDeadlineMs(), wait));
    return bytes.length > mostBytes ? tooLarge() : bytes;
  }
  if (!request.body) return new Uint8Array();
  const chunks: Uint8Array[] = [];
  const isWhole = await readUpTo(request, mostBytes, (chunk) => chunks.push(chunk));
  return isWhole ? new Uint8Array(await new Blob(chunks).arrayBuffer()) : tooLarge();
}

/** False if the body goes on past the limit. One that has stalled stays locked, so that nothing waits for it again. */
async function readUpTo(
  request: Request,
  mostBytes: number,
  take: (chunk: Uint8Array) => void,
): Promise<boolean> {
  const reader = (request.body as ReadableStream<Uint8Array>).getReader();
  let [dueBytes, untilMs] = [0, 0];
  for (let size = 0; size <= mostBytes;) {
    // A byte now and then does not buy more time.
    if (size >= dueBytes) [dueBytes, untilMs] = [size + LIMITS.bodyPace.bytes, nextDeadlineMs()];
    const { done, value } = await waitFor(reader.read(), untilMs);
    if (done) return true;
    take(value);
    size += value.length;
  }
  reader.releaseLock();
  return false;
}

const MOST_DISCARDED_BYTES = 4 * LIMITS.bodyBytes;

/**
 * Answering with part of a body unread drops the connection, and the caller may never see the refusal. So a body of
 * moderate size is read off and thrown away. One far past the limit is not waited for.
 */
export async function discardUnread(request: Request): Promise<void> {
  if (!request.body || request.body.locked) return;
  if (Number(request.headers.get('content-length')) > MOST_DISCARDED_BYTES) return;
  await readUpTo(request, MOST_DISCARDED_BYTES, () => undefined).catch(() => false);
}

// It drops a byte-order mark.
const decoder = new TextDecoder('utf-8', { fatal: true, ignoreBOM: false });

function decode(bytes: Uint8Array): string {
  try {
    return decoder.decode(bytes);
  } catch {
    return refuseField('body', 'is not UTF-8');
  }
}

export const isUnparsable = ({ message }: Refusal): boolean =>
  /^body: is not (valid JSON|UTF-8)/.test(message);

/** The content type is ignored, since curl's default is not JSON's. An empty body is `{}`. */
export async function readJson(request: Request, wait?: Wait): Promise<unknown> {
  const text = decode(await readBytes(request, LIMITS.bodyBytes, wait));
  if (text.trim() === '') return {};
  try {
    return parseJson(text);
  } catch (fault) {
    const where = /at position \d+/.exec(String(fault));
    return refuseField('body', `is not valid JSON${where ? ` ${where[0]}` : ''}`);
  }
}
