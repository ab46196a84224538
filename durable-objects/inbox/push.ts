import { SOCKET } from '../../src/contract/inbox.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Refusal } from '../../src/contract/refusals.ts';
import type { Dispatched } from '../session/protocol.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { collect } from './collect.ts';
import type { Receiver } from './devices.ts';
import type { InboxParts } from './parts.ts';
import { FALLBACK_PUSH_MS, sessionsOf } from './ready-sessions.ts';
import type { Socket } from './sockets.ts';

const ROUNDS_AT_ONCE = 8;

/** Moves mail from flagged sessions to connected sockets. */
export class Push implements AlarmJob {
  readonly name = 'push';
  readonly #parts: InboxParts;
  #running: Promise<void> | undefined;
  #hasRecovered = false;

  constructor(parts: InboxParts) {
    this.#parts = parts;
  }

  dueMs(): number | null {
    const freeMs = this.#parts.sockets.firstFreeMs;
    const flaggedMs = freeMs === null ? null : this.#parts.ready.firstMs();
    return freeMs === null || flaggedMs === null ? null : Math.max(flaggedMs + FALLBACK_PUSH_MS, freeMs);
  }

  get isRunning(): boolean {
    return this.#running !== undefined;
  }

  /** One push runs at a time, which keeps each session's messages in order on the wire. */
  run(): Promise<void> {
    return (this.#running ??= this.#rounds());
  }

  /** Takes mail back from sockets that are gone, or as good as gone, for a receiver that has just shown up. */
  reclaim(): void {
    this.#closeSilent();
    if (!this.#hasRecovered) this.#recoverOrphans();
    this.#hasRecovered = true;
  }

  /** Who is on this socket. If that is no longer anyone, it is closed. */
  admit(socket: Socket): Receiver | undefined {
    const admitted = this.#parts.admit(socket.attachment.proof);
    if (admitted.ok) return admitted.value;
    this.close(socket, closeCodeOf(admitted.error), admitted.error.code);
    return undefined;
  }

  close(socket: Socket, code: number, reason: string): void {
    if (this.#parts.db.exists) this.#giveBackHoldings(socket.attachment.id);
    socket.close(code, reason);
  }

  /** A silent socket would otherwise take every redelivery from a receiver that works. */
  #closeSilent(): void {
    for (const socket of this.#parts.sockets.open) {
      if (socket.isSilent(Date.now()))
        this.close(socket, SOCKET.closed.silent, 'no answer within the ack deadline');
    }
  }

  /** A restart drops sockets without a close event. This gives back what they held. */
  #recoverOrphans(): void {
    const open = new Set(this.#parts.sockets.open.map((socket) => socket.attachment.id));
    for (const id of this.#parts.db.column<string>('SELECT DISTINCT socket FROM holdings')) {
      if (!open.has(id)) this.#giveBackHoldings(id);
    }
  }

  async #rounds(): Promise<void> {
    const { ready, sockets } = this.#parts;
    try {
      // Lets the call that gave notice return first: the push calls that same session.
      await scheduler.wait(0);
      for (let round = 0; round < ROUNDS_AT_ONCE && ready.next(1, Date.now()).length > 0; round++) {
        if (sockets.open.some((socket) => !socket.isSilent(Date.now()))) this.#closeSilent();
        const socket = sockets.nextFree(Date.now());
        if (!socket) return;
        await this.#serve(socket);
      }
    } finally {
      this.#running = undefined;
    }
  }

  async #serve(socket: Socket): Promise<void> {
    const { ready, sockets } = this.#parts;
    const receiver = this.admit(socket);
    if (!receiver) return;
    const { id, ackMs } = socket.attachment;
    // Smaller helpings let replicas share a backlog.
    const most = sockets.open.length > 1 ? LIMITS.receive.default : LIMITS.receive.most;
    await collect(
      this.#parts,
      { route: receiver.route, most, ackMs, holder: id },
      {
        take: (messages) => this.#handOver(socket, ready.stillWanted(messages)),
        isGone: () => !socket.isOpen,
      },
    );
  }

  async #handOver(socket: Socket, messages: Dispatched[]): Promise<void> {
    const { db, transaction, giveBack } = this.#parts;
    const [{ id }, sessionIds] = [socket.attachment, sessionsOf(messages)];
    if (sessionIds.length === 0) return;
    // The socket may have closed, or its credential died, while the session was answering.
    if (!socket.isOpen || !this.admit(socket)) return transaction(() => giveBack(id, sessionIds));
    for (const sessionId of sessionIds) db.run('INSERT OR IGNORE INTO holdings VALUES (?, ?)', id, sessionId);
    socket.push(messages, Date.now());
    // Lets the frames leave: workerd would sync the next commit to disk first.
    await scheduler.wait(0);
  }

  #giveBackHoldings(socketId: string): void {
    const { db, transaction, giveBack } = this.#parts;
    transaction(() =>
      giveBack(socketId, db.column('DELETE FROM holdings WHERE socket = ? RETURNING session_id', socketId)),
    );
  }
}

const closeCodeOf = ({ code }: Refusal): number =>
  code === 'agent_suspended' ? SOCKET.closed.suspended : SOCKET.closed.credential;
