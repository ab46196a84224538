// `AbortSignal.timeout` cannot be called off, and a pending timer keeps a Durable Object awake. These leave none behind.
import { untilAborted } from '../contract/aborting.ts';

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => (timer = setTimeout(resolve, ms)));
  return untilAborted(elapsed, signal).finally(() => clearTimeout(timer));
}

export const TIMED_OUT = new Error('timed out');
/** The runtime writes out the stack of an error that is an abort's reason, and makes one if it is given none. */
export const OVER = 'over';

/** The signal is aborted with `TIMED_OUT` when time is up, and otherwise when the work ends, to drop what it left open. */
export async function withDeadline<T>(ms: number, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(TIMED_OUT), ms);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    controller.abort(OVER);
  }
}

/** Undefined, or what `late` gives or throws, if the work takes longer. The work is not stopped. */
export function waitAtMost<T, Late = undefined>(
  ms: number,
  work: Promise<T>,
  late?: () => Late,
): Promise<T | Late> {
  let timer: ReturnType<typeof setTimeout>;
  const elapsed = new Promise<void>((resolve) => (timer = setTimeout(resolve, ms))).then(late);
  return Promise.race([work, elapsed]).finally(() => clearTimeout(timer));
}

export type Wait = typeof waitAtMost;

const SHARED_MS = 1000;
const ENDED = Symbol();

/** One timer for all the waits in a request's first second. A timer each would be a twentieth of a send's cost. */
export function sharedTimer(): { wait: Wait; end: () => void } {
  const { promise: ended, resolve } = Promise.withResolvers<typeof ENDED>();
  const timer = setTimeout(() => resolve(ENDED), SHARED_MS);
  return {
    async wait(ms, work, late) {
      const untilMs = Date.now() + ms;
      if (ms < SHARED_MS) return waitAtMost(ms, work, late);
      const first = await Promise.race([work, ended]);
      return first === ENDED ? waitAtMost(untilMs - Date.now(), work, late) : first;
    },
    end() {
      clearTimeout(timer);
      resolve(ENDED);
    },
  };
}
