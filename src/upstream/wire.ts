import { Buffer } from 'node:buffer';
import { untilAborted } from '../contract/aborting.ts';
import { LIMITS } from '../contract/limits.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { parseUrl } from './address.ts';
import { type Cause, type Details, fail } from './failures.ts';
import { type Bookmark, Frames } from './frames.ts';
import type { JsonObject } from './json.ts';
import type { MemoryShare } from './memory.ts';
import type { AccessToken } from './login/bearer.ts';
import { IDENTITY } from './requests.ts';
import { TIMED_OUT } from './waiting.ts';

/** Counts the bytes that cross, in both directions. */
export interface ByteMeter {
  bytes: number;
}

export type HeaderValues = Record<string, string>;

export interface WireSettings {
  name: string;
  url: string;
  headers: () => Promise<HeaderValues>;
  /** For an upstream that wants a token: one other than `rejected`. */
  token?: (rejected?: string) => Promise<AccessToken>;
  /** Runs before a request or a first message leaves, if that has waited for the token's issuer or for a 401. It may refuse. */
  afterWaiting?: () => Promise<void>;
  signal: AbortSignal;
  meter: ByteMeter;
  memory: MemoryShare;
}

/** With these, and with a redirect, a server turns a request away before it runs. */
const TURNED_AWAY = [400, 401, 403, 404, 405, 406, 407, 411, 413, 414, 415, 421, 429, 431];
const RETRY_SECONDS = { default: 1, most: 24 * 60 * 60 };

const isRedirect = (status: number): boolean => status >= 300 && status < 400;
export const turnedAway = ({ status }: Response): boolean =>
  isRedirect(status) || TURNED_AWAY.includes(status);

/** An unread body would keep one of the platform's six connections. */
export const discard = (response: Response): void => void response.body?.cancel().catch(() => undefined);

function causeOfStatus(status: number): Cause {
  if (isRedirect(status)) return 'redirect';
  if (status === 401 || status === 403) return 'unauthorized';
  if (status === 404 || status === 405) return 'wrong_path';
  if (status === 429) return 'rate_limited';
  return status >= 500 || status === 408 ? 'outage' : 'rejected';
}

/** The header has a number of seconds, or a date. */
function retrySecondsOf({ headers }: Response): number {
  const text = headers.get('retry-after') ?? '';
  const seconds = /^\d+(\.\d+)?$/.test(text) ? Number(text) : (Date.parse(text) - Date.now()) / 1000;
  if (Number.isNaN(seconds)) return RETRY_SECONDS.default;
  return Math.min(Math.max(Math.ceil(seconds), 0), RETRY_SECONDS.most);
}

/** The HTTP under one conversation with an upstream. It follows no redirect, and takes only so many bytes. */
export class Wire {
  readonly #settings: WireSettings;
  #receivedBytes = 0;
  #hasGotIn = false;

  constructor(settings: WireSettings) {
    this.#settings = settings;
  }

  /**
   * Resolves with a response of any status. A 401 earns one new token and one more try. `isRequest` marks a failure
   * before anything was sent as one that did not run.
   */
  async send(method: string, own: HeaderValues, message?: JsonObject, isRequest = false): Promise<Response> {
    const { token: ask } = this.#settings;
    if (!ask) return this.#sendOnce(method, own, message, isRequest);
    const sendWith = (token: string): Promise<Response> =>
      this.#sendOnce(method, { ...own, authorization: `Bearer ${token}` }, message, isRequest);
    // What follows within a call, such as a resumption, does not undo that the call has left.
    const isDeparture = isRequest || !this.#hasGotIn;
    const token = await this.#token(ask(), isDeparture);
    let response = await sendWith(token);
    if (response.status === 401) {
      discard(response);
      response = await sendWith(await this.#token(ask(token), isDeparture, true));
    }
    this.#hasGotIn = true;
    return response;
  }

  /** The messages of a body as they come. Nothing more is read while the caller handles one. */
  async *read(response: Response, bookmark: Bookmark = {}): AsyncGenerator<JsonObject> {
    const { name, signal, meter, memory } = this.#settings;
    const reader = (response.body as ReadableStream<Uint8Array> | null)?.getReader();
    if (!reader) return;
    const frames = new Frames(bookmark);
    try {
      for (;;) {
        const { done, value } = await reader.read().catch(() => this.#lost());
        if (done) return yield* frames.end();
        meter.bytes += value.length;
        this.#receivedBytes += value.length;
        if (this.#receivedBytes > LIMITS.upstreamConversationBytes) fail(name, 'too_much');
        yield* frames.feed(value);
        if (frames.problem) fail(name, frames.problem);
        if (!(await memory.resize(frames.bytes, signal).catch(() => this.#lost()))) fail(name, 'no_memory');
      }
    } finally {
      reader.cancel().catch(() => undefined);
    }
  }

  /** Waits for work that is not the upstream's, but no longer than the conversation lasts. */
  async during<T>(work: Promise<T>, details?: Details): Promise<T> {
    const { signal } = this.#settings;
    try {
      return await untilAborted(work, signal);
    } catch (thrown) {
      if (signal.aborted && thrown === signal.reason) this.#lost(details);
      throw thrown;
    }
  }

  /** Fails for the status of a response. */
  reject(response: Response, details: Details = {}): never {
    const { name, url } = this.#settings;
    const { status, headers } = response;
    discard(response);
    const location = isRedirect(status) && headers.get('location');
    const target = location ? parseUrl(location, url)?.href : undefined;
    const wait = status === 429 && { retryAfterSeconds: retrySecondsOf(response) };
    return fail(
      name,
      causeOfStatus(status),
      { status, ...wait, ...details },
      target?.slice(0, LIMITS.upstreamUrlChars),
    );
  }

  async #sendOnce(
    method: string,
    own: HeaderValues,
    message: JsonObject | undefined,
    isRequest: boolean,
  ): Promise<Response> {
    const { url, signal, meter } = this.#settings;
    const headers = new Headers({ 'user-agent': `${IDENTITY.name}/${IDENTITY.version}` });
    const common = await this.during(this.#settings.headers(), { notRun: isRequest });
    const accept = method === 'GET' ? 'text/event-stream' : 'application/json, text/event-stream';
    for (const [name, value] of Object.entries({ ...common, ...own, accept })) headers.set(name, value);
    const body = message && JSON.stringify({ jsonrpc: '2.0', ...message });
    if (body) headers.set('content-type', 'application/json');
    if (signal.aborted) this.#lost({ notRun: isRequest });
    meter.bytes += Buffer.byteLength(body ?? '');
    return fetch(url, { method, headers, body, signal, redirect: 'manual' }).catch(() => this.#lost());
  }

  async #token(asked: Promise<AccessToken>, isDeparture: boolean, isAgain = false): Promise<string> {
    const asking = asked.catch((thrown: unknown) => {
      const { error } = asFailure(thrown);
      return refuse({ ...error, details: { ...error.details, notRun: isDeparture } });
    });
    const { token, hasWaited } = await this.during(asking, { notRun: isDeparture });
    // guard: call-that-waited-for-a-token-is-judged-again
    if (isDeparture && (hasWaited || isAgain)) await this.#settings.afterWaiting?.();
    return token;
  }

  #lost(details?: Details): never {
    const { name, signal } = this.#settings;
    if (!signal.aborted) return fail(name, 'connection', details);
    return fail(name, signal.reason === TIMED_OUT ? 'timeout' : 'abandoned', details);
  }
}
