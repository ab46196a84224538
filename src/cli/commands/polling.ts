import { setTimeout as sleep } from 'node:timers/promises';
import { LeaseholdError } from '../../client/index.ts';
import type { Context } from '../context.ts';

const POLL_MS = 1000;

/** Runs `look` once a second until the user stops it. It outlasts an outage. */
export async function keepPolling(
  { terminal }: Context,
  signal: AbortSignal,
  look: () => Promise<void>,
): Promise<void> {
  do {
    try {
      await look();
    } catch (thrown) {
      if (signal.aborted) return;
      if (!(thrown instanceof LeaseholdError && thrown.retryable)) throw thrown;
      terminal.note(`warning: ${thrown.message} Trying again.`);
    }
  } while (await sleep(POLL_MS, true, { signal }).catch(() => false));
}
