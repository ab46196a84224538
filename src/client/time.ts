const BACKOFF_MS = { first: 200, most: 15_000 };

/** Doubles with each failure. Half of it is random, so that clients cut off together do not return together. */
export function backoffMs(failures: number): number {
  const ceilingMs = Math.min(BACKOFF_MS.first * 2 ** failures, BACKOFF_MS.most);
  return (ceilingMs * (1 + Math.random())) / 2;
}

/**
 * Calls back once the signal has fired, at once if it already has. Returns the way to stop watching.
 * On Node 20, `AbortSignal.any` leaks on a long-lived signal, and loses a timeout to the garbage collector.
 */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (signal?.aborted) callback();
  else signal?.addEventListener('abort', callback, { once: true });
  return () => signal?.removeEventListener('abort', callback);
}

/** A timer set for longer than this fires at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

/** Lets a loop sleep until something has changed. */
export class Notifier {
  readonly #waiters = new Set<() => void>();

  notify(): void {
    for (const wake of this.#waiters) wake();
  }

  /** Resolves when it is notified, the time is up or the signal fires, whichever is first. */
  async wait(ms: number, signal?: AbortSignal): Promise<void> {
    let wake = (): void => undefined;
    const woken = new Promise<void>((resolve) => (wake = resolve));
    const timer = setTimeout(wake, Math.min(ms, LONGEST_TIMER_MS));
    const unwatch = onAbort(signal, wake);
    this.#waiters.add(wake);
    await woken;
    this.#waiters.delete(wake);
    clearTimeout(timer);
    unwatch();
  }
}

export const sleep = (ms: number, signal?: AbortSignal): Promise<void> => new Notifier().wait(ms, signal);
