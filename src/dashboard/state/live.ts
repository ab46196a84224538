import { useEffect, useState } from 'preact/hooks';
import { type Client, LeaseholdError } from '../../client/index.ts';
import { useApi } from './api.ts';

const POLL_MS = { least: 3000, most: 30_000 };
/** A slow answer lengthens the pause, so that a dashboard never adds much to a service in trouble. */
const PAUSE_PER_MS_WAITED = 5;

/** With both `data` and `error`, the data is the last that could be read. */
export interface Live<T> {
  data?: T;
  readAtMs?: number;
  error?: unknown;
}

const changes = new EventTarget();

/** Makes everything on screen read again, after the owner has changed something. */
export const refreshAll = (): void => void changes.dispatchEvent(new Event('change'));

/** `onDemand` is for a costly read: it is repeated after a change or a return to the tab, not by the clock. */
export type Refresh = 'live' | 'onDemand' | 'once';

/** Repeats `work` while the tab is visible and it answers true, until the signal aborts. */
function poll(
  work: (isWanted: () => boolean) => Promise<boolean>,
  refresh: Refresh,
  signal: AbortSignal,
): void {
  let timer: number | undefined;
  let latest = 0;
  let goesOn = true;
  async function run(): Promise<void> {
    clearTimeout(timer);
    if (document.hidden || signal.aborted) return;
    const [mine, startedMs] = [++latest, Date.now()];
    goesOn = await work(() => mine === latest && !signal.aborted);
    if (!goesOn || mine !== latest || refresh !== 'live') return;
    const pauseMs = Math.max(POLL_MS.least, (Date.now() - startedMs) * PAUSE_PER_MS_WAITED);
    timer = window.setTimeout(start, Math.min(pauseMs, POLL_MS.most));
  }
  const start = (): void => void run();
  document.addEventListener('visibilitychange', () => goesOn && start(), { signal });
  changes.addEventListener('change', start, { signal });
  start();
}

/** Reads now, and by default again every few seconds. `inputs` are the values that `read` depends on. */
export function useLive<T>(
  read: (api: Client) => Promise<T>,
  inputs: unknown[] = [],
  refresh: Refresh = 'live',
): Live<T> {
  const api = useApi();
  const key = JSON.stringify(inputs);
  const [state, setState] = useState<Live<T> & { key: string }>({ key });
  useEffect(() => {
    const controller = new AbortController();
    async function work(isWanted: () => boolean): Promise<boolean> {
      try {
        const data = await read(api);
        if (isWanted()) setState({ key, data, readAtMs: Date.now() });
        return true;
      } catch (error) {
        if (isWanted()) setState((last) => ({ ...(last.key === key && last), key, error }));
        // Each refusal is an event in the audit log, so a question that is refused for good is repeated only on request.
        return !(error instanceof LeaseholdError) || error.retryable || error.kind === 'unavailable';
      }
    }
    if (refresh === 'once') void work(() => !controller.signal.aborted);
    else poll(work, refresh, controller.signal);
    return () => controller.abort();
  }, [api, key]);
  // What was read for other inputs is never shown as the answer to these.
  return state.key === key ? state : {};
}
