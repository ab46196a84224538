import { ok, type Result } from '../../src/contract/refusals.ts';
import type { Dispatched } from '../session/protocol.ts';
import { Waiters } from '../storage/waiters.ts';
import { collect, type PullOptions } from './collect.ts';
import type { InboxParts } from './parts.ts';
import type { Proof } from './protocol.ts';
import { sessionsOf } from './ready-sessions.ts';

/** Moves mail from flagged sessions to requests that ask for it. */
export class Polls {
  readonly #parts: InboxParts;
  readonly #waiters = new Waiters();

  constructor(parts: InboxParts) {
    this.#parts = parts;
  }

  async take(proof: Proof, options: PullOptions): Promise<Result<Dispatched[]>> {
    const { admit, transaction, ready, giveBack } = this.#parts;
    const gathered: Dispatched[] = [];
    await collect(this.#parts, options, { take: (some) => void gathered.push(...some) });
    const messages = ready.stillWanted(gathered);
    // The credential may have died while the sessions were answering.
    const still = admit(proof);
    if (still.ok) return ok(messages);
    transaction(() => giveBack(options.holder, sessionsOf(messages)));
    return still;
  }

  /** True as soon as there is mail from these senders, or a refusal to hear. False if the time ran out. */
  async wait(proof: Proof, waitMs: number, senders?: string[]): Promise<boolean> {
    const { admit, ready } = this.#parts;
    const untilMs = Date.now() + waitMs;
    while (admit(proof).ok) {
      const dueMs = ready.firstMs(senders) ?? Infinity;
      if (dueMs <= Date.now()) break;
      if (!(await this.#waiters.wait(Math.min(dueMs, untilMs) - Date.now()))) return dueMs < untilMs;
    }
    return true;
  }

  wake(): void {
    this.#waiters.wake();
  }
}
