import type { Ack, Acked } from '../../contract/inbox.ts';
import { LIMITS } from '../../contract/limits.ts';
import { errorOf } from '../errors.ts';
import { Notifier, sleep } from '../time.ts';

interface Waiting {
  ack: Ack;
  resolve: (item: Acked) => void;
  reject: (error: unknown) => void;
}

/** The longest that an ack waits behind calls that are under way, so that one slow session holds up no other. */
const LINGER_MS = 100;

/** Each call counts against the rate limit, so acks gather while earlier ones are on their way, and go together. */
export class AckBatcher {
  readonly #send: (acks: Ack[]) => Promise<Acked[]>;
  readonly #waiting: Waiting[] = [];
  readonly #idle = new Notifier();
  #calls = 0;

  constructor(send: (acks: Ack[]) => Promise<Acked[]>) {
    this.#send = send;
  }

  add(ack: Ack): Promise<Acked> {
    if (this.#waiting.length === 0) void this.#flush();
    return new Promise((resolve, reject) => this.#waiting.push({ ack, resolve, reject }));
  }

  async #flush(): Promise<void> {
    if (this.#calls > 0) await this.#idle.wait(LINGER_MS);
    // Waits a tick, so that acks caused by the last answer or frames join this batch.
    await sleep(0);
    while (this.#waiting.length > 0) void this.#deliver(this.#waiting.splice(0, LIMITS.batch));
  }

  async #deliver(batch: Waiting[]): Promise<void> {
    this.#calls++;
    try {
      const items = await this.#send(batch.map(({ ack }) => ack));
      batch.forEach(({ ack, resolve, reject }, index) => {
        const item = items[index];
        // Only an answer about this very message can confirm that its handler may run.
        if (item?.sessionId === ack.sessionId && item.messageId === ack.messageId) resolve(item);
        else reject(errorOf('unavailable', 'The answer left out an ack.'));
      });
    } catch (thrown) {
      for (const { reject } of batch) reject(thrown);
    }
    if (--this.#calls === 0) this.#idle.notify();
  }
}
