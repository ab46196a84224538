import type { JSONRPCMessage, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { utf8Length } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuse } from '../contract/refusals.ts';
import { openHeaders } from '../crypto/sealed-headers.ts';
import type { SigningSecrets } from '../crypto/secrets.ts';
import { flawInAddress } from './address.ts';
import { isDeeperThan, type JsonObject, member } from './json.ts';
import { envelopeOf, IDENTITY } from './requests.ts';

export type Sdk = typeof import('@modelcontextprotocol/client');
export type Gateway = SigningSecrets & { ALLOW_LOOPBACK_UPSTREAMS?: string };

export interface Endpoint {
  name: string;
  url: string;
  sealedHeaders: string;
}

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export type RpcAnswer = { result: JsonObject; error?: never } | { result?: never; error: RpcError };

export interface Progress {
  progress: number;
  total?: number;
}

export interface RequestOptions {
  capabilities?: JsonObject;
  headers?: Record<string, string>;
  onProgress?: (progress: Progress) => void;
}

export interface Talk {
  /** For everything that is said, from the handshake on. */
  seconds: number;
  signal?: AbortSignal;
  /** Counts the bytes that cross, in both directions. */
  meter?: { bytes: number };
}

/** Says what went wrong in Leasehold's own words: an upstream's would be untrusted text, and may hold its secrets. */
export const unavailable = (upstream: string, problem: string, details = {}): never =>
  refuse('upstream_unavailable', `The upstream ${upstream} ${problem}.`, { upstream, ...details });

const FAREWELL_MS = 1000;
/** Each is answered with a request of Leasehold's, so an upstream must not be able to ask without end. */
const MOST_SERVER_REQUESTS = 100;

/**
 * One conversation with an upstream, one request at a time. It uses the SDK's transport without its client, which would
 * decide for itself what to declare, what to retry and which answers to accept.
 */
export class Connection {
  readonly name: string;
  readonly sdk: Sdk;
  readonly #transport: StreamableHTTPClientTransport;
  readonly #meter: { bytes: number };
  #isModern = true;
  /** Whether the current request is answered in a stream, which may go on after it has been sent. */
  #isStreaming = false;
  #lastId = 0;
  #receivedBytes = 0;
  #serverRequests = 0;
  /** Once set, the conversation is over. */
  #problem: string | undefined;
  #waiting: { id: number; options: RequestOptions; settle: (answer?: RpcAnswer) => void } | undefined;

  constructor(sdk: Sdk, { name, url }: Endpoint, headers: Record<string, string>, meter = { bytes: 0 }) {
    this.name = name;
    this.sdk = sdk;
    this.#meter = meter;
    this.#transport = new sdk.StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers },
      fetch: (target, init) => this.#fetch(target, init),
    });
    this.#transport.onmessage = (message) => this.#hear(message);
  }

  start(): Promise<void> {
    return this.#transport.start();
  }

  /** The handshake of the 2025 revisions. It declares nothing, since requests from a server are not relayed. */
  async initialize(): Promise<void> {
    this.#isModern = false;
    const params = {
      protocolVersion: this.sdk.LATEST_PROTOCOL_VERSION,
      capabilities: {},
      clientInfo: IDENTITY,
    };
    const offered = member((await this.request('initialize', params)).result, 'protocolVersion');
    const version = this.sdk.SUPPORTED_PROTOCOL_VERSIONS.find((each) => each === offered);
    this.#transport.setProtocolVersion(version ?? unavailable(this.name, 'speaks no known version of MCP'));
    await this.#await(0, {}, async (settle) => {
      await this.#transport.send({ jsonrpc: '2.0', method: 'notifications/initialized' });
      settle({ result: {} });
    });
  }

  request(method: string, fields: JsonObject, options: RequestOptions = {}): Promise<RpcAnswer> {
    const id = ++this.#lastId;
    this.#isStreaming = false;
    const _meta = {
      ...(this.#isModern && envelopeOf(options.capabilities ?? {})),
      ...(options.onProgress && { progressToken: id }),
    };
    const params = Object.keys(_meta).length > 0 ? { ...fields, _meta } : fields;
    // The transport says that a stream has ended only after it has passed on all that was in it.
    const onRequestStreamEnd = (): void => {
      if (this.#waiting?.id === id) this.break('finished without an answer');
    };
    return this.#await(id, options, async () => {
      const message = { jsonrpc: '2.0', id, method, params } as const;
      await this.#transport.send(message, { headers: options.headers, onRequestStreamEnd });
      if (!this.#isStreaming) onRequestStreamEnd();
    });
  }

  break(problem: string): void {
    this.#problem ??= problem;
    this.#waiting?.settle();
  }

  /** Ends a 2025 session, which also stops whatever still runs in it. */
  async close(): Promise<void> {
    const timer = setTimeout(() => void this.#transport.close(), FAREWELL_MS);
    await this.#transport.terminateSession().catch(() => undefined);
    clearTimeout(timer);
    await this.#transport.close();
  }

  async #await(
    id: number,
    options: RequestOptions,
    send: (settle: (answer: RpcAnswer) => void) => Promise<void>,
  ): Promise<RpcAnswer> {
    let status: number | undefined;
    const answer = await new Promise<RpcAnswer | undefined>((resolve) => {
      if (this.#problem) return resolve(undefined);
      const settle = (heard?: RpcAnswer): void => {
        if (this.#waiting?.id === id) this.#waiting = undefined;
        resolve(heard);
      };
      this.#waiting = { id, options, settle };
      send(settle).catch((fault: unknown) => {
        if (fault instanceof this.sdk.SdkHttpError) status = fault.status;
        settle();
      });
    });
    if (answer) return answer;
    if (status && !this.#problem) return unavailable(this.name, `answered with HTTP ${status}`, { status });
    return unavailable(this.name, this.#problem ?? 'could not be reached, or did not answer in MCP');
  }

  #hear(message: JSONRPCMessage): void {
    const waiting = this.#waiting;
    if (!('method' in message)) {
      if (isDeeperThan(message, 2 * LIMITS.jsonDepth))
        this.break('answered with JSON that is nested too deep');
      else if (waiting && message.id === waiting.id)
        waiting.settle('error' in message ? { error: message.error } : { result: message.result });
    } else if ('id' in message) {
      if (++this.#serverRequests > MOST_SERVER_REQUESTS)
        return this.break('sent too many requests of its own');
      const error = {
        code: this.sdk.METHOD_NOT_FOUND,
        message: 'Leasehold relays no request from a server.',
      };
      const reply = message.method === 'ping' ? { result: {} } : { error };
      this.#transport.send({ jsonrpc: '2.0', id: message.id, ...reply }).catch(() => undefined);
    } else if (message.method === 'notifications/progress') {
      // Only the numbers: a message would reach the agent before it could be remembered.
      const { progress, total } = message.params ?? {};
      if (typeof progress === 'number')
        waiting?.options.onProgress?.(typeof total === 'number' ? { progress, total } : { progress });
    }
  }

  async #fetch(target: string | URL, init: RequestInit = {}): Promise<Response> {
    // A standing stream carries only what is not relayed. One that resumes an answer is let through.
    if (init.method === 'GET' && !new Headers(init.headers).has('last-event-id'))
      return new Response(null, { status: 405 });
    if (typeof init.body === 'string') this.#meter.bytes += utf8Length(init.body);
    const response = await fetch(target, { ...init, redirect: 'manual' });
    if (response.status >= 300 && response.status < 400) {
      await response.body?.cancel();
      this.break('answered with a redirect, and those are never followed');
      throw new Error('a redirect');
    }
    this.#isStreaming ||= /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
    return response.body ? new Response(this.#counted(response.body), response) : response;
  }

  #counted(body: ReadableStream): ReadableStream<Uint8Array> {
    const reader = (body as ReadableStream<Uint8Array>).getReader();
    return new ReadableStream({
      pull: async (controller) => {
        const { done, value } = await reader.read();
        if (done) return controller.close();
        this.#meter.bytes += value.length;
        if ((this.#receivedBytes += value.length) <= LIMITS.upstreamResultBytes)
          return controller.enqueue(value);
        this.break(`answered with more than ${LIMITS.upstreamResultBytes} bytes`);
        controller.close();
        await reader.cancel();
      },
      cancel: () => reader.cancel(),
    });
  }
}

/** Runs a conversation within its limits. Whatever goes wrong with the upstream is `upstream_unavailable`. */
export async function talkTo<T>(
  env: Gateway,
  endpoint: Endpoint,
  { seconds, signal, meter }: Talk,
  converse: (connection: Connection) => Promise<T>,
): Promise<T> {
  const { name, url, sealedHeaders } = endpoint;
  if (flawInAddress(url, env)) unavailable(name, 'has an address that this deployment does not allow');
  const headers =
    (await openHeaders(env, url, sealedHeaders)) ??
    unavailable(name, 'was registered under a retired signing secret, so an owner must register it again');
  // Loaded on first use: it is large, and most isolates never call a tool.
  const connection = new Connection(await import('@modelcontextprotocol/client'), endpoint, headers, meter);
  const leave = (): void => connection.break('was left, because the caller went away');
  const timer = setTimeout(() => connection.break(`did not answer in ${seconds} seconds`), seconds * 1000);
  signal?.addEventListener('abort', leave);
  if (signal?.aborted) leave();
  try {
    await connection.start();
    return await converse(connection);
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener('abort', leave);
    await connection.close();
  }
}
