import type { Message } from '../../contract/inbox.ts';
import type { Input } from '../../contract/operations.ts';

export type ListenerStatus = 'connecting' | 'socket' | 'poll' | 'suspended' | 'closed';

/** `device`, `runtime` and `move` register the device, so they apply only to an agent key. */
export interface ListenOptions extends Input<'registerDevice'> {
  /** How many handlers run at once. The default is 10. */
  concurrency?: number;
  /** How many messages may wait here for a handler. More are handed back as busy. The default is 1,000. */
  buffer?: number;
  /** How long after this process dies its messages are offered again. It does not limit a handler. */
  ackSeconds?: number;
  /** With `auto`, the default, it uses a socket, and polls whenever it has none. */
  transport?: 'auto' | 'poll';
  /** How often the socket is checked, and how long it has to answer. The default is 10. */
  pingSeconds?: number;
  /** Stops the listener, as `stop()` does. */
  signal?: AbortSignal;
  /** Hears of whatever goes wrong, with the message concerned if there is one. The default writes to the console. */
  onError?: (error: unknown, message?: Message) => void;
  onStatus?: (status: ListenerStatus) => void;
}

export interface Listener {
  readonly status: ListenerStatus;
  /** Resolves when it can first receive. If it ends before that, this settles as `closed` does. */
  readonly ready: Promise<void>;
  /** Resolves once it has stopped. It rejects if the listener cannot go on, as when its credential dies. */
  readonly closed: Promise<void>;
  /** Takes no more messages, and gives running handlers `graceSeconds` (30) to finish before it aborts them. */
  stop: (options?: { graceSeconds?: number }) => Promise<void>;
}
