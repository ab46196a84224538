import { untilAborted } from '../contract/aborting.ts';
import { parseJson } from '../contract/json.ts';
import { type Refusal, refusal, type RefusalCode } from '../contract/refusals.ts';
import { askedWaitMs, errorOf, LeaseholdError } from './errors.ts';
import type { CallOptions, ClientOptions } from './options.ts';
import { backoffMs, LONGEST_TIMER_MS, onAbort, sleep } from './time.ts';
import { identityHeaders } from './wire.ts';

const DEFAULTS = { retries: 4, timeoutSeconds: 60 };
/** If the service asks for a longer wait than this, the caller gets the refusal and decides. */
const LONGEST_WAIT_MS = 30_000;

/** The retryable refusals that are given before anything is done. */
const NO_EFFECT: readonly RefusalCode[] = [
  'rate_limited',
  'backlog_full',
  'quota_exceeded',
  'authority_unresolved',
  'lineage_unresolved',
];
/** How Node says that no connection was made. Other runtimes do not say. */
const NEVER_CONNECTED: readonly unknown[] = [
  'ECONNREFUSED',
  'ENOTFOUND',
  'EAI_AGAIN',
  'UND_ERR_CONNECT_TIMEOUT',
];

export interface HttpRequest<Value> {
  method: string;
  url: URL;
  headers?: Record<string, string>;
  body?: RequestInit['body'];
  /** Whether doing it twice is the same as doing it once. */
  isRepeatable: boolean;
  /** Set where no credential is wanted. */
  isPublic?: boolean;
  /** How long the service was asked to hold the request. */
  waitSeconds?: number;
  /** Reads a successful answer. If this throws, the answer counts as lost. */
  read: (response: Response) => Promise<Value>;
}

type Attempt<Value> = { value: Value } | { error: LeaseholdError };

/** One HTTP request, tried again only if it is repeatable or certainly did nothing. */
export async function fetchWithRetry<Value>(
  client: ClientOptions,
  request: HttpRequest<Value>,
  options: CallOptions = {},
): Promise<Value> {
  const { signal, retries = client.retries ?? DEFAULTS.retries } = options;
  let inDoubt = false;
  for (let failures = 0; ; failures++) {
    signal?.throwIfAborted();
    const outcome = await attempt(client, request, options);
    if ('value' in outcome) return outcome.value;
    signal?.throwIfAborted();
    const { error } = outcome;
    error.inDoubt = inDoubt ||= error.inDoubt;
    const askedMs = askedWaitMs(error);
    const isSafe = error.retryable && (request.isRepeatable || !inDoubt);
    if (!isSafe || !(failures < retries) || askedMs > LONGEST_WAIT_MS) throw error;
    await sleep(askedMs + backoffMs(failures), signal);
  }
}

async function attempt<Value>(
  client: ClientOptions,
  { method, url, body, read, waitSeconds = 0, ...request }: HttpRequest<Value>,
  { signal, timeoutSeconds = client.timeoutSeconds ?? DEFAULTS.timeoutSeconds }: CallOptions,
): Promise<Attempt<Value>> {
  const headers = { ...(!request.isPublic && identityHeaders(client)), ...request.headers };
  const send = client.fetch ?? fetch;
  // Not `AbortSignal.timeout`, which cannot be cleared, and would cut off a stream or socket that `read` returns.
  const abort = new AbortController();
  const timer = setTimeout(
    () => abort.abort(new Error('it took too long')),
    Math.min(1000 * (timeoutSeconds + waitSeconds), LONGEST_TIMER_MS),
  );
  const unwatch = onAbort(signal, () => abort.abort());
  try {
    // Following a redirect would turn a POST into a GET, whose answer could pass for success.
    const response = await send(url.href, {
      method,
      headers,
      body,
      redirect: 'manual',
      signal: abort.signal,
    });
    const isSuccess = response.ok || response.status === 101;
    // In Node, a read never settles if the signal fires after the last byte has come and before it is unzipped.
    if (isSuccess) return { value: await untilAborted(read(response), abort.signal) };
    return { error: await untilAborted(readRefusal(response, url), abort.signal) };
  } catch (thrown) {
    return { error: noAnswerError(url, thrown) };
  } finally {
    clearTimeout(timer);
    unwatch();
  }
}

export const readJson = async (response: Response): Promise<unknown> => parseJson(await response.text());

function noAnswerError(url: URL, cause: unknown): LeaseholdError {
  const inner = (cause as { cause?: { code?: unknown } } | undefined)?.cause?.code;
  const why = typeof inner === 'string' ? inner : cause instanceof Error ? cause.message : String(cause);
  const error = new LeaseholdError(refusal('unavailable', `No usable answer from ${url.origin}: ${why}.`), {
    cause,
  });
  error.inDoubt = !NEVER_CONNECTED.includes(inner);
  if (error.inDoubt) return error;
  return Object.assign(error, { hint: 'Nothing was sent. Check the URL, and that the service is running.' });
}

async function readRefusal(response: Response, url: URL): Promise<LeaseholdError> {
  const body = (await readJson(response).catch(() => null)) as { error?: Partial<Refusal> } | null;
  const isOurs = typeof body?.error?.code === 'string' && typeof body.error.kind === 'string';
  const error = isOurs ? new LeaseholdError(body.error as Refusal) : foreignError(response.status, url);
  error.inDoubt = error.retryable && !NO_EFFECT.includes(error.code);
  const askedMs = retryAfterMs(response.headers.get('retry-after'));
  if (askedMs > 0) error.details.retryAfterMs ??= askedMs;
  return error;
}

/** An answer from a proxy, or from some other server at this URL. */
function foreignError(status: number, url: URL): LeaseholdError {
  const message = `${url.origin} answered HTTP ${status}, and not as Leasehold does.`;
  if (status === 429) return errorOf('rate_limited', message, { status });
  if (status === 413) return errorOf('too_large', message, { status });
  const error = errorOf('unavailable', message, { status });
  if (status >= 500 || status === 408) return error;
  return Object.assign(error, { retryable: false, hint: 'Check the URL, and any proxy in front of it.' });
}

/** The header holds seconds or a date. */
function retryAfterMs(header: string | null): number {
  if (header === null) return 0;
  return /^\d+$/.test(header) ? 1000 * Number(header) : Date.parse(header) - Date.now();
}
