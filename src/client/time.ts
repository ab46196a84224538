const BACKOFF_MS = { first: 200, most: 15_000 };

/** Doubles with each failure. Half of it is random, so that clients cut off together do not return together. */
export function backoffMs(failures: number): number {
  const ceilingMs = Math.min(BACKOFF_MS.first * 2 ** failures, BACKOFF_MS.most);
  return (ceilingMs * (1 + Math.random())) / 2;
}

/** Calls back once the signal has fired, at once if it already has. Returns the way to stop watching. */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (signal?.aborted) callback();
  else signal?.addEventListener('abort', callback, { once: true });
  return () => signal?.removeEventListener('abort', callback);
}

/** Resolves when the time is up or the signal fires, whichever is first. */
export async function pause(ms: number, signal?: AbortSignal): Promise<void> {
  let wake = (): void => undefined;
  const woken = new Promise<void>((resolve) => (wake = resolve));
  const timer = setTimeout(wake, ms);
  const unwatch = onAbort(signal, wake);
  await woken;
  clearTimeout(timer);
  unwatch();
}
