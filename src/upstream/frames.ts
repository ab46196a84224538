// Cuts a body into JSON-RPC messages. Servers mislabel their bodies, so the first character says which framing it has.
import { Buffer } from 'node:buffer';
import { createParser } from 'eventsource-parser';
import { parseJson } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import type { Cause } from './failures.ts';
import { isObject, type JsonObject } from './json.ts';

/** Where a stream that ended early can be taken up again. */
export interface Bookmark {
  eventId?: string;
  retryMs?: number;
}

/** Text that is not JSON is no message, and a batch is several. */
function messagesIn(text: string): JsonObject[] {
  try {
    return [parseJson(text)].flat().filter(isObject);
  } catch {
    return [];
  }
}

export class Frames {
  /** The size of the message being read, or of the one just read. */
  bytes = 0;
  /** Set once there is no point in reading on. */
  problem: Cause | undefined;
  readonly #decoder = new TextDecoder();
  readonly #parser;
  #framing: 'json' | 'events' | undefined;
  #json = '';
  #events: string[] = [];
  #endedInReturn = false;
  #isBetweenMessages = false;
  #hasEnded = false;

  constructor(bookmark: Bookmark) {
    this.#parser = createParser({
      onRetry: (ms) => (bookmark.retryMs = ms),
      onEvent: ({ id, event, data }) => {
        if (event === 'endpoint' && !data.startsWith('{')) this.problem = 'old_transport';
        else if (Buffer.byteLength(data) > LIMITS.upstreamResultBytes) this.problem = 'too_large';
        else this.#events.push(data);
        // An event that the end of the body may have cut short has to be sent again.
        if (id !== undefined && !this.#hasEnded) bookmark.eventId = id;
      },
    });
  }

  /** The messages that this chunk completes. */
  feed(chunk: Uint8Array): JsonObject[] {
    this.bytes = (this.#isBetweenMessages ? 0 : this.bytes) + chunk.length;
    let text = this.#decoder.decode(chunk, { stream: true });
    if (!this.#framing) {
      text = text.trimStart();
      if (text.startsWith('<')) this.problem = 'web_page';
      if (text) this.#framing = /^[{[]/.test(text) ? 'json' : 'events';
    }
    if (this.#framing === 'json') this.#json += text;
    else this.#parser.feed(this.#withLineFeeds(text));
    this.#isBetweenMessages = this.#events.length > 0;
    if (!this.#isBetweenMessages && this.bytes > LIMITS.upstreamResultBytes) this.problem = 'too_large';
    return this.#events.splice(0).flatMap(messagesIn);
  }

  /** The messages that the end of the body completes. */
  end(): JsonObject[] {
    this.#hasEnded = true;
    this.#parser.feed('\n\n');
    const texts = this.#framing === 'json' ? [this.#json] : this.#events.splice(0);
    this.#json = '';
    return texts.flatMap(messagesIn);
  }

  /** The parser would hold back a line that ends in a carriage return, until it has seen what follows. */
  #withLineFeeds(text: string): string {
    const rest = this.#endedInReturn && text.startsWith('\n') ? text.slice(1) : text;
    this.#endedInReturn = text.endsWith('\r');
    return rest.replace(/\r\n?/g, '\n');
  }
}
