import type { JSONRPCMessage, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { isDeeperThan } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuse } from '../contract/refusals.ts';
import { type JsonObject, member } from './json.ts';
import { envelopeOf, IDENTITY } from './requests.ts';
import { type ByteMeter, Wire } from './wire.ts';

export type Sdk = typeof import('@modelcontextprotocol/client');

interface Server {
  name: string;
  url: string;
  headers: Record<string, string>;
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
  readonly #wire: Wire;
  #isModern = true;
  #lastId = 0;
  #serverRequests = 0;
  /** Once set, the conversation is over. */
  #problem: string | undefined;
  #waiting: { id: number; options: RequestOptions; settle: (answer?: RpcAnswer) => void } | undefined;

  constructor(sdk: Sdk, { name, url, headers }: Server, meter: ByteMeter) {
    this.name = name;
    this.sdk = sdk;
    this.#wire = new Wire(meter, (problem) => this.break(problem));
    this.#transport = new sdk.StreamableHTTPClientTransport(new URL(url), {
      requestInit: { headers },
      fetch: (target, init) => this.#wire.fetch(target, init),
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
    this.#wire.isStreaming = false;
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
      if (!this.#wire.isStreaming) onRequestStreamEnd();
    });
  }

  break(problem: string): void {
    this.#problem ??= problem;
    this.#waiting?.settle();
  }

  /** Ends a 2025 session, which also stops whatever still runs in it. */
  async close(): Promise<void> {
    if (this.#transport.sessionId) {
      const timer = setTimeout(() => void this.#transport.close(), FAREWELL_MS);
      await this.#transport.terminateSession().catch(() => undefined);
      clearTimeout(timer);
    }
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
}
