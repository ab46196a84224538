import type { Message } from '../../contract/inbox.ts';
import { errorOf, fieldError } from '../errors.ts';
import { operationMethods } from '../operations.ts';
import type { ClientOptions } from '../options.ts';
import { onAbort, sleep } from '../time.ts';
import type { Input } from '../../contract/operations.ts';
import type { Handler, TurnClient } from '../interface.ts';
import { AckBatcher } from './acks.ts';
import { Receiver } from './receiver.ts';
import { Pool } from './pool.ts';
import { settingsOf } from './settings.ts';
import type { Listener, ListenerStatus, ListenOptions } from './types.ts';

type OpenTurn = (input: Input<'openTurn'>) => Promise<TurnClient>;

const GRACE_SECONDS = 30;
/** Only a socket is told of an ending. Without one, a running handler asks this often. */
const WATCH_MS = 2000;

function logError(error: unknown, message?: Message): void {
  console.error(message ? `leasehold: message ${message.messageId}:` : 'leasehold:', error);
}

/** Feeds messages from the receiver to the pool of handlers, and shuts both down. */
class InboxListener implements Listener {
  readonly ready: Promise<void>;
  readonly closed: Promise<void>;
  readonly #receiver: Receiver;
  readonly #pool: Pool;
  readonly #onError: NonNullable<ListenOptions['onError']>;
  readonly #onStatus: ListenOptions['onStatus'];
  /** Fires when no more mail is to be taken. */
  readonly #stopping = new AbortController();
  /** Fires when running handlers are no longer waited for. */
  readonly #cutOff = new AbortController();
  #status: ListenerStatus = 'connecting';
  #failure: { error: unknown } | undefined;
  #connected = (): void => undefined;

  constructor(client: ClientOptions, openTurn: OpenTurn, handler: Handler, options: ListenOptions) {
    const { signal, onError = logError, onStatus, ...rest } = options;
    const settings = settingsOf(rest);
    const acks = new AckBatcher((batch) => this.#receiver.ack(batch));
    this.#onError = onError;
    this.#onStatus = onStatus;
    this.#pool = new Pool(settings, {
      handler,
      ack: (ack) => acks.add(ack),
      openTurn: ({ sessionId, messageId }, settings) =>
        openTurn({ purpose: client.purpose, ...settings, cause: { sessionId, messageId } }),
      reply: ({ sessionId, messageId }, payload, signal, credential = client.credential) =>
        operationMethods({ ...client, credential, retries: 0 }).reply(
          { sessionId, messageId, payload },
          { signal },
        ),
      report: (error, message) => this.#report(error, message),
      fail: (error) => this.#fail(error),
      watchMs: () => (this.#status === 'suspended' || this.#receiver.hasSocket ? Infinity : WATCH_MS),
      onRoom: () => this.#receiver.wakePoll(),
    });
    this.#receiver = new Receiver(
      client,
      settings,
      {
        message: (message, size) => this.#pool.take(message, size),
        revoked: (sessionId, code, messageIds) =>
          this.#pool.abort(
            errorOf(code, messageIds ? 'The message has been recalled.' : 'The session has ended.', {
              sessionId,
            }),
            (message) => message.sessionId === sessionId && (messageIds?.includes(message.messageId) ?? true),
          ),
        room: () => this.#pool.room,
        status: (status) => {
          if (!this.#stopping.signal.aborted) this.#setStatus(status);
        },
        report: (error) => this.#report(error),
      },
      this.#stopping.signal,
    );
    this.closed = this.#run(signal);
    this.ready = Promise.race([new Promise<void>((resolve) => (this.#connected = resolve)), this.closed]);
    // `onError` hears of a failure too, so a caller need not await either promise.
    this.ready.catch(() => undefined);
  }

  get status(): ListenerStatus {
    return this.#status;
  }

  readonly stop: Listener['stop'] = async ({ graceSeconds = GRACE_SECONDS } = {}) => {
    this.#stopping.abort();
    void sleep(1000 * graceSeconds, this.#cutOff.signal).then(() => this.#cutOff.abort());
    await this.closed.catch(() => undefined);
  };

  async #run(signal?: AbortSignal): Promise<void> {
    // Lets the constructor finish, and its caller take hold of the listener, before anything is called back.
    await Promise.resolve();
    const unwatch = onAbort(signal, () => void this.stop());
    await this.#receiver.run().catch((error: unknown) => this.#fail(error));
    await this.#pool.close(this.#cutOff.signal);
    this.#cutOff.abort();
    unwatch();
    this.#setStatus('closed');
    if (this.#failure) throw this.#failure.error;
  }

  #fail(error: unknown): void {
    if (this.#failure || this.#status === 'closed') return;
    this.#failure = { error };
    this.#pool.abort(error);
    this.#stopping.abort();
    this.#cutOff.abort();
    this.#report(error);
  }

  #setStatus(status: ListenerStatus): void {
    if (status === this.#status) return;
    this.#status = status;
    if (status === 'socket' || status === 'poll') {
      this.#connected();
      this.#pool.check();
    }
    callSafely(() => this.#onStatus?.(status));
  }

  #report(error: unknown, message?: Message): void {
    callSafely(() => this.#onError(error, message));
  }
}

/** A callback that throws must not leave a message half handled. */
function callSafely(callback: () => void): void {
  try {
    callback();
  } catch (thrown) {
    logError(thrown);
  }
}

export function listen(
  client: ClientOptions,
  openTurn: OpenTurn,
  handler: Handler,
  options: ListenOptions = {},
): Listener {
  if (typeof handler !== 'function') throw fieldError('handler', 'must be a function');
  return new InboxListener(client, openTurn, handler, options);
}
