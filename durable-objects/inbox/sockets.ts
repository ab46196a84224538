import { type FrameDown, SOCKET } from '../../src/contract/inbox.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { mintId } from '../../src/crypto/ids.ts';
import type { Dispatched } from '../session/protocol.ts';
import { earliest } from '../storage/schedule.ts';
import type { Proof } from './protocol.ts';

/** Kept on the socket itself, where it survives hibernation. */
interface Attachment {
  id: string;
  proof: Proof;
  ackMs: number;
  /** Set when mail is pushed, and cleared by any frame from the device. */
  unanswered: { sinceMs: number; windowEndsMs: number; bytes: number } | null;
}

/** Counted with each payload, so that a window also bounds the number of small messages. */
const FRAME_BYTES = 1024;

/** One device's WebSocket. */
export class Socket {
  readonly #ws: WebSocket;

  constructor(ws: WebSocket) {
    this.#ws = ws;
  }

  get attachment(): Attachment {
    return this.#ws.deserializeAttachment() as Attachment;
  }

  get isOpen(): boolean {
    return this.#ws.readyState === WebSocket.READY_STATE_OPEN;
  }

  /** It was pushed mail and has said nothing for a whole ack deadline, as a half-open socket would. */
  isSilent(nowMs: number): boolean {
    const { unanswered, ackMs } = this.attachment;
    return unanswered !== null && unanswered.sinceMs + ackMs <= nowMs;
  }

  /** When it may next be pushed mail. A socket that says nothing gets one window for each ack deadline. */
  get freeMs(): number {
    const { unanswered } = this.attachment;
    return unanswered && unanswered.bytes >= LIMITS.socketWindowBytes ? unanswered.windowEndsMs : 0;
  }

  heard(): void {
    const { attachment } = this;
    if (attachment.unanswered) this.#ws.serializeAttachment({ ...attachment, unanswered: null });
  }

  push(messages: Dispatched[], nowMs: number): void {
    const { attachment } = this;
    const { unanswered: before, ackMs } = attachment;
    const unanswered =
      before && nowMs < before.windowEndsMs
        ? before
        : { sinceMs: before?.sinceMs ?? nowMs, windowEndsMs: nowMs + ackMs, bytes: 0 };
    for (const { payload, bytes, ...message } of messages) {
      // The payload is JSON text already, so it is spliced in and never parsed here.
      this.#ws.send(
        `{"type":"message","message":${JSON.stringify(message).slice(0, -1)},"payload":${payload}}}`,
      );
      unanswered.bytes += bytes + FRAME_BYTES;
    }
    this.#ws.serializeAttachment({ ...attachment, unanswered });
  }

  send(frame: FrameDown): void {
    if (this.isOpen) this.#ws.send(JSON.stringify(frame));
  }

  close(code: number, reason: string): void {
    if (this.#ws.readyState !== WebSocket.READY_STATE_CLOSED) this.#ws.close(code, reason);
  }
}

/** The sockets of an agent's replicas. */
export class Sockets {
  readonly #ctx: DurableObjectState;
  #turn = 0;

  constructor(ctx: DurableObjectState) {
    this.#ctx = ctx;
    ctx.setWebSocketAutoResponse(new WebSocketRequestResponsePair(SOCKET.ping, SOCKET.pong));
  }

  get open(): Socket[] {
    return this.#ctx
      .getWebSockets()
      .map((ws) => new Socket(ws))
      .filter((socket) => socket.isOpen);
  }

  /** Returns the device's end. */
  accept(proof: Proof, ackMs: number): WebSocket {
    if (this.open.length >= LIMITS.socketsPerAgent)
      refuse('limit_reached', `An agent may have ${LIMITS.socketsPerAgent} sockets open.`);
    const { 0: theirs, 1: ours } = new WebSocketPair();
    this.#ctx.acceptWebSocket(ours);
    ours.serializeAttachment({ id: mintId('socket'), proof, ackMs, unanswered: null } satisfies Attachment);
    return theirs;
  }

  /** The sockets take turns. */
  nextFree(nowMs: number): Socket | undefined {
    const free = this.open.filter((socket) => socket.freeMs <= nowMs);
    return free[this.#turn++ % free.length];
  }

  get firstFreeMs(): number | null {
    return earliest(...this.open.map((socket) => socket.freeMs));
  }
}
