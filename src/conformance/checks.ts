import { LeaseholdError, type RefusalCode } from '../client/index.ts';
import { sleep } from '../client/time.ts';

const POLL = { tries: 240, pauseMs: 250 };

/** These may pass later, but they are decisions all the same. */
const DECIDED: RefusalCode[] = ['approval_required', 'quota_exceeded'];

/** An outage decides nothing, so it is never taken for a row's outcome. */
export const isOutage = (thrown: unknown): boolean =>
  thrown instanceof LeaseholdError && thrown.retryable && !DECIDED.includes(thrown.code);

/** An object may have more fields than those expected. An array must have just those items. */
function fits(actual: unknown, expected: unknown): boolean {
  if (typeof expected !== 'object' || expected === null) return actual === expected;
  if (typeof actual !== 'object' || actual === null) return false;
  if (Array.isArray(expected) && (!Array.isArray(actual) || actual.length !== expected.length)) return false;
  return Object.entries(expected).every(([name, value]) => fits(Reflect.get(actual, name), value));
}

/** An answer may hold a credential, and a report may be shared. */
const show = (value: unknown): string =>
  JSON.stringify(value ?? null)
    .replace(/\b(lh_[a-z]+_)[^"]+/g, '$1…')
    .slice(0, 600);

export function check(what: string, actual: unknown, expected: unknown): void {
  if (!fits(actual, expected)) throw new Error(`${what}: expected ${show(expected)}, got ${show(actual)}`);
}

export async function refused(
  call: Promise<unknown>,
  code: RefusalCode,
  details: object = {},
): Promise<void> {
  let answer: unknown;
  try {
    answer = await call;
  } catch (thrown) {
    if (!(thrown instanceof LeaseholdError) || isOutage(thrown)) throw thrown;
    return check('the refusal', { code: thrown.code, details: thrown.details }, { code, details });
  }
  throw new Error(`expected the refusal ${code}, got ${show(answer)}`);
}

/** Polls until `read` gives something. */
export async function eventually<Seen>(
  what: string,
  read: () => Promise<Seen | false | undefined>,
): Promise<Seen> {
  for (let tries = 0; tries < POLL.tries; tries++) {
    const seen = await read();
    if (seen) return seen;
    await sleep(POLL.pauseMs);
  }
  throw new Error(`gave up waiting for ${what}`);
}

/** Repeats a call that takes something back until every object concerned has committed. */
export const completed = <Answer extends { complete: boolean }>(
  call: () => Promise<Answer>,
): Promise<Answer> =>
  eventually('a complete answer', async () => {
    const answer = await call();
    return answer.complete && answer;
  });
