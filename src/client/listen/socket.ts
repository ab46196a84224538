import {
  type Ack,
  type Acked,
  type FrameDown,
  type FrameUp,
  type Message,
  SOCKET,
} from '../../contract/inbox.ts';
import { parseJson } from '../../contract/json.ts';
import type { RefusalCode } from '../../contract/refusals.ts';
import type { WebSocketLike } from '../options.ts';

export interface SocketEvents {
  open: () => void;
  message: (message: Message, size: number) => void;
  /** The whole session, or only these messages of it. */
  revoked: (sessionId: string, code: RefusalCode, messageIds?: string[]) => void;
}

const OPEN = 1;
const NORMAL_CLOSURE = 1000;

/** One WebSocket to the inbox, from its handshake to its end. It never reconnects. */
export class InboxSocket {
  /** Resolves with the close code, if the service gave one. */
  readonly ended: Promise<number | undefined>;
  readonly #ws: WebSocketLike;
  readonly #events: SocketEvents;
  readonly #pings: ReturnType<typeof setInterval>;
  readonly #awaited = new Map<string, (items?: Acked[]) => void>();
  #resolveEnded: (code?: number) => void = () => undefined;
  #hasEnded = false;
  #awaitsPong = true;
  #lastId = 0;

  constructor(ws: WebSocketLike, pingMs: number, events: SocketEvents) {
    this.#ws = ws;
    this.#events = events;
    this.ended = new Promise((resolve) => (this.#resolveEnded = resolve));
    this.#pings = setInterval(() => this.#ping(), pingMs);
    ws.addEventListener('open', () => this.#opened());
    ws.addEventListener('message', ({ data }) => this.#read(data));
    ws.addEventListener('close', ({ code }) => this.close(code));
    ws.addEventListener('error', () => this.#terminate());
    if (ws.readyState === OPEN) queueMicrotask(() => this.#opened());
  }

  get isOpen(): boolean {
    return !this.#hasEnded && this.#ws.readyState === OPEN;
  }

  /** Undefined if the frame was refused or not answered in time. The acks may have been taken all the same. */
  async ack(acks: Ack[], timeoutMs: number): Promise<Acked[] | undefined> {
    const id = String(++this.#lastId);
    const answer = new Promise<Acked[] | undefined>((resolve) => this.#awaited.set(id, resolve));
    const timer = setTimeout(() => this.#awaited.get(id)?.(), timeoutMs);
    this.#send(JSON.stringify({ type: 'ack', acks, id } satisfies FrameUp));
    const items = await answer;
    clearTimeout(timer);
    this.#awaited.delete(id);
    return items;
  }

  #opened(): void {
    this.#awaitsPong = false;
    if (!this.#hasEnded) this.#events.open();
  }

  /** A half-open socket looks healthy until a ping goes unanswered. The handshake counts as the first ping. */
  #ping(): void {
    if (this.#awaitsPong) return this.#terminate();
    this.#awaitsPong = true;
    this.#send(SOCKET.ping);
  }

  #send(text: string): void {
    try {
      this.#ws.send(text);
    } catch {
      this.#terminate();
    }
  }

  #read(data: unknown): void {
    this.#awaitsPong = false;
    if (this.#hasEnded || typeof data !== 'string' || data === SOCKET.pong) return;
    const frame = frameIn(data);
    if (!frame) return this.#terminate();
    if (frame.type === 'message') this.#events.message(frame.message, data.length);
    else if (frame.type === 'revoked') this.#events.revoked(frame.sessionId, frame.code);
    else if (frame.type === 'recalled') this.#events.revoked(frame.sessionId, frame.code, frame.messageIds);
    else this.#awaited.get(frame.id ?? '')?.(frame.type === 'acked' ? frame.items : undefined);
  }

  #terminate(): void {
    if (this.#hasEnded) return;
    this.close();
    this.#ws.terminate?.();
  }

  /** `code` is the service's, if it closed first. */
  close(code?: number): void {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    clearInterval(this.#pings);
    for (const resolve of this.#awaited.values()) resolve();
    this.#resolveEnded(code);
    try {
      this.#ws.close(NORMAL_CLOSURE);
    } catch {
      // A Worker throws if the socket is closed already.
    }
  }
}

function frameIn(text: string): FrameDown | null {
  try {
    return parseJson(text) as FrameDown | null;
  } catch {
    return null;
  }
}
