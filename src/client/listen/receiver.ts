import { type Ack, type Acked, type Message, SOCKET } from '../../contract/inbox.ts';
import { LIMITS } from '../../contract/limits.ts';
import { askedWaitMs, errorOf, hasCode } from '../errors.ts';
import { operationMethods, type OperationMethods } from '../operations.ts';
import type { ClientOptions } from '../options.ts';
import { backoffMs, Notifier, onAbort, sleep } from '../time.ts';
import { tokenOf } from '../wire.ts';
import { openSocket } from './open-socket.ts';
import { isTransient } from './outcomes.ts';
import type { Settings } from './settings.ts';
import { InboxSocket, type SocketEvents } from './socket.ts';
import type { ListenerStatus } from './types.ts';

/** What the receiver hands messages to. */
export interface Consumer extends Pick<SocketEvents, 'message' | 'revoked'> {
  /** How many more handlers could start now. */
  room: () => number;
  status: (status: ListenerStatus) => void;
  report: (error: unknown) => void;
}

const POLL_SECONDS = 25;
const TIMEOUT_SECONDS = { socket: 5, http: 10 };
/** A socket that lasted this long was a success, and the backoff starts over. */
const STEADY_MS = 10_000;

/** Receives from the inbox: by socket when it can have one, and by long-poll whenever it has none. */
export class Receiver {
  readonly #settings: Settings;
  readonly #consumer: Consumer;
  readonly #signal: AbortSignal;
  readonly #changed = new Notifier();
  #client: ClientOptions;
  #methods: OperationMethods;
  #socket: InboxSocket | undefined;
  #shouldPoll: boolean;

  /** Mail comes until `signal` fires. Acks can still be sent after that. */
  constructor(client: ClientOptions, settings: Settings, consumer: Consumer, signal: AbortSignal) {
    this.#client = { ...client, retries: 0 };
    this.#methods = operationMethods(this.#client);
    this.#settings = settings;
    this.#consumer = consumer;
    this.#signal = signal;
    this.#shouldPoll = settings.transport === 'poll';
  }

  get hasSocket(): boolean {
    return this.#socket?.isOpen ?? false;
  }

  /** Rejects with whatever makes it impossible to go on. */
  async run(): Promise<void> {
    await this.#register();
    await Promise.all([this.#keepSocket(), this.#poll()]);
  }

  /** Says that the consumer has room again. */
  wakePoll(): void {
    this.#changed.notify();
  }

  /** Repeating an ack is harmless, so whatever the socket does not answer goes again over HTTP. */
  async ack(acks: Ack[]): Promise<Acked[]> {
    const timeoutMs = 1000 * Math.min(TIMEOUT_SECONDS.socket, this.#settings.ackSeconds / 3);
    const items = this.hasSocket ? await this.#socket?.ack(acks, timeoutMs) : undefined;
    return items ?? (await this.#methods.ack({ acks }, { timeoutSeconds: TIMEOUT_SECONDS.http })).items;
  }

  /** This happens once. A listener that registered again would take the agent back from wherever it had moved. */
  async #register(): Promise<void> {
    if (tokenOf(this.#client).startsWith('lh_device_')) return;
    const { device, runtime, move } = this.#settings;
    for (let failures = 0; !this.#signal.aborted; failures++) {
      try {
        const { token } = await this.#methods.registerDevice(
          { device, runtime, move },
          { signal: this.#signal },
        );
        this.#client = { ...this.#client, credential: token };
        this.#methods = operationMethods(this.#client);
        return;
      } catch (thrown) {
        await this.#backOff(thrown, failures);
      }
    }
  }

  async #keepSocket(): Promise<void> {
    if (this.#settings.transport === 'poll') return;
    for (let failures = 0; !this.#signal.aborted; failures++) {
      const sinceMs = Date.now();
      const { wasOpen, code } = await this.#useSocket();
      if (code === SOCKET.closed.credential)
        throw errorOf('invalid_credential', 'The device was replaced, its key revoked or its agent halted.');
      if (wasOpen) this.#consumer.status(code === SOCKET.closed.suspended ? 'suspended' : 'connecting');
      if (wasOpen && Date.now() - sinceMs > STEADY_MS) failures = 0;
      this.#shouldPoll = true;
      this.#changed.notify();
      await sleep(backoffMs(failures), this.#signal);
    }
  }

  /** A failed handshake does not say why. If the cause matters, the poll that follows meets it too. */
  async #useSocket(): Promise<{ wasOpen: boolean; code?: number }> {
    const { ackSeconds, pingSeconds } = this.#settings;
    const limits = { signal: this.#signal, timeoutSeconds: pingSeconds };
    const ws = await openSocket(this.#client, { ackSeconds }, limits).catch(() => undefined);
    if (!ws) return { wasOpen: false };
    let wasOpen = false;
    const open = (): void => {
      wasOpen = true;
      this.#shouldPoll = false;
      this.#consumer.status('socket');
    };
    const socket = (this.#socket = new InboxSocket(ws, 1000 * pingSeconds, { ...this.#consumer, open }));
    const unwatch = onAbort(this.#signal, () => socket.close());
    const code = await socket.ended;
    unwatch();
    return { wasOpen, code };
  }

  /** A poll that is under way when a socket opens is left to finish, since it may be carrying mail. */
  async #poll(): Promise<void> {
    for (let failures = 0, hasPolled = false; !this.#signal.aborted;) {
      const max = Math.min(this.#consumer.room(), LIMITS.receive.most);
      if (!this.#shouldPoll || max <= 0) {
        hasPolled &&= this.#shouldPoll;
        await this.#changed.wait(Infinity, this.#signal);
        continue;
      }
      try {
        // The first one does not wait, so that the status is known at once.
        for (const message of await this.#receive(max, hasPolled ? POLL_SECONDS : 0))
          this.#consumer.message(message, 0);
        [failures, hasPolled] = [0, true];
        if (!this.hasSocket) this.#consumer.status('poll');
      } catch (thrown) {
        hasPolled = false;
        await this.#backOff(thrown, failures++);
      }
    }
  }

  async #receive(max: number, waitSeconds: number): Promise<Message[]> {
    const { ackSeconds } = this.#settings;
    const limits = { signal: this.#signal, timeoutSeconds: TIMEOUT_SECONDS.http };
    return (await this.#methods.receive({ max, waitSeconds, ackSeconds }, limits)).items;
  }

  /** An outage is reported once, not at every try. */
  async #backOff(thrown: unknown, failures: number): Promise<void> {
    if (this.#signal.aborted) return;
    if (!isTransient(thrown)) throw thrown;
    if (failures === 0) this.#consumer.report(thrown);
    if (!this.hasSocket)
      this.#consumer.status(hasCode(thrown, 'agent_suspended') ? 'suspended' : 'connecting');
    await sleep(askedWaitMs(thrown) + backoffMs(failures), this.#signal);
  }
}
