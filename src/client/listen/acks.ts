import type { Ack, Acked } from '../../contract/inbox.ts';
import { LIMITS } from '../../contract/limits.ts';
import { errorOf } from '../errors.ts';

interface Waiting {
  ack: Ack;
  resolve: (item: Acked) => void;
  reject: (error: unknown) => void;
}

/** Gathers the acks of one moment into as few calls as they fit in, since each call counts against the rate limit. */
export class AckBatcher {
  readonly #send: (acks: Ack[]) => Promise<Acked[]>;
  readonly #waiting: Waiting[] = [];

  constructor(send: (acks: Ack[]) => Promise<Acked[]>) {
    this.#send = send;
  }

  add(ack: Ack): Promise<Acked> {
    if (this.#waiting.length === 0) setTimeout(() => this.#flush(), 0);
    return new Promise((resolve, reject) => this.#waiting.push({ ack, resolve, reject }));
  }

  #flush(): void {
    while (this.#waiting.length > 0) void this.#deliver(this.#waiting.splice(0, LIMITS.batch));
  }

  async #deliver(batch: Waiting[]): Promise<void> {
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
  }
}
