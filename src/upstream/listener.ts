// What a server sends before its answer: progress, and requests of its own.
import { LIMITS } from '../contract/limits.ts';
import { asFailure } from '../contract/refusals.ts';
import { fail } from './failures.ts';
import { isTooDeep, type JsonObject, member } from './json.ts';
import { QUESTIONS } from './questions.ts';
import { INVALID_PARAMS, isId, isSameId, METHOD_NOT_FOUND, type RpcAnswer, type RpcId } from './rpc.ts';

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

export interface ServerRequest {
  id: RpcId;
  method: string;
  params: JsonObject;
}

/** Each call is awaited before anything later is handled. If one throws, the request rejects with that. */
export interface Listeners {
  onProgress?: (progress: Progress) => Promise<void>;
  /** Returns the reply to send at once, or undefined if someone else will respond. */
  onRequest?: (request: ServerRequest) => Promise<RpcAnswer | undefined>;
}

interface Responder {
  name: string;
  respond(id: RpcId, reply: RpcAnswer): Promise<void>;
}

export const NOT_RELAYED = {
  error: { code: METHOD_NOT_FOUND, message: 'Leasehold cannot relay this request.' },
};
const MALFORMED = { error: { code: INVALID_PARAMS, message: 'The request is not one that MCP allows.' } };

const isFiniteNumber = (value: unknown): value is number => Number.isFinite(value);

/** Listens on behalf of one request. */
export class Listener {
  readonly #server: Responder;
  readonly #id: RpcId;
  readonly #listeners: Listeners;
  readonly #heard = { progress: 0, requests: 0 };

  constructor(server: Responder, id: RpcId, listeners: Listeners) {
    this.#server = server;
    this.#id = id;
    this.#listeners = listeners;
  }

  async hear({ id, method, params }: JsonObject): Promise<void> {
    if (method === 'notifications/progress') return this.#progress(params);
    if (typeof method !== 'string' || !isId(id)) return;
    // Each costs a request of Leasehold's, so an upstream must not be able to ask without end.
    if (++this.#heard.requests > LIMITS.upstreamStream.requests) fail(this.#server.name, 'too_many_requests');
    const reply = await this.#replyTo(id, method, params ?? {});
    // The server may answer all the same, and if it does not the request runs out of time.
    if (reply) await this.#server.respond(id, reply).catch(asFailure);
  }

  async #progress(params: unknown): Promise<void> {
    const [progress, total, message] = ['progress', 'total', 'message'].map((name) => member(params, name));
    if (!isSameId(member(params, 'progressToken'), this.#id) || !isFiniteNumber(progress)) return;
    if (++this.#heard.progress > LIMITS.upstreamStream.progress) return;
    await this.#listeners.onProgress?.({
      progress,
      ...(isFiniteNumber(total) && { total }),
      ...(typeof message === 'string' && { message: message.slice(0, LIMITS.noteChars) }),
    });
  }

  async #replyTo(id: RpcId, method: string, given: unknown): Promise<RpcAnswer | undefined> {
    const { onRequest } = this.#listeners;
    if (!onRequest) return method === 'ping' ? { result: {} } : NOT_RELAYED;
    if (method !== 'ping' && !QUESTIONS.has(method)) return NOT_RELAYED;
    if (String(id).length > LIMITS.upstreamHandleChars.request || isTooDeep(given)) return MALFORMED;
    const params = method === 'ping' ? {} : QUESTIONS.get(method)?.safeParse(given).data;
    return params ? onRequest({ id, method, params }) : MALFORMED;
  }
}
