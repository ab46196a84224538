import { Buffer } from 'node:buffer';
import { utf8Length } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';

/** Counts the bytes that cross, in both directions. */
export interface ByteMeter {
  bytes: number;
}

type Reader = ReadableStreamDefaultReader<Uint8Array>;

/** The HTTP under one conversation with an upstream. It follows no redirect, and takes only so many bytes. */
export class Wire {
  /** Set when an answer comes as a stream, which may go on after its request has been sent. */
  isStreaming = false;
  readonly #meter: ByteMeter;
  readonly #onProblem: (problem: string) => void;
  #receivedBytes = 0;

  constructor(meter: ByteMeter, onProblem: (problem: string) => void) {
    this.#meter = meter;
    this.#onProblem = onProblem;
  }

  async fetch(target: string | URL, init: RequestInit = {}): Promise<Response> {
    // A standing stream carries only what is not relayed. One that resumes an answer is let through.
    if (init.method === 'GET' && !new Headers(init.headers).has('last-event-id'))
      return new Response(null, { status: 405 });
    if (typeof init.body === 'string') this.#meter.bytes += utf8Length(init.body);
    const response = await fetch(target, { ...init, redirect: 'manual' });
    if (response.status >= 300 && response.status < 400) {
      await response.body?.cancel();
      this.#onProblem('answered with a redirect, and those are never followed');
      throw new Error('a redirect');
    }
    const type = response.headers.get('content-type') ?? '';
    this.isStreaming ||= /^text\/event-stream/i.test(type);
    const reader = (response.body as ReadableStream<Uint8Array> | null)?.getReader();
    if (!reader) return response;
    // JSON is of no use until it is whole, and a stream written in JavaScript is slow.
    const body = /^application\/json/i.test(type) ? await this.#whole(reader) : this.#streamed(reader);
    return new Response(body, response);
  }

  async #whole(reader: Reader): Promise<Uint8Array> {
    const chunks: Uint8Array[] = [];
    for (let chunk = await this.#next(reader); chunk; chunk = await this.#next(reader)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  #streamed(reader: Reader): ReadableStream<Uint8Array> {
    return new ReadableStream({
      pull: async (controller) => {
        const chunk = await this.#next(reader);
        if (chunk) controller.enqueue(chunk);
        else controller.close();
      },
      cancel: () => reader.cancel(),
    });
  }

  /** Undefined at the end of the body, or at the limit. */
  async #next(reader: Reader): Promise<Uint8Array | undefined> {
    const { done, value } = await reader.read();
    if (done) return undefined;
    this.#meter.bytes += value.length;
    this.#receivedBytes += value.length;
    if (this.#receivedBytes <= LIMITS.upstreamResultBytes) return value;
    this.#onProblem(`answered with more than ${LIMITS.upstreamResultBytes} bytes`);
    await reader.cancel();
    return undefined;
  }
}
