import { ok, type Result } from '../../src/contract/refusals.ts';
import { mintId } from '../../src/crypto/ids.ts';
import type { Dispatched } from '../session/dispatch.ts';
import { Waiters } from '../storage/waiters.ts';
import type { Wish } from './collect.ts';
import type { Proof } from './devices.ts';
import { sessionsOf } from './flags.ts';
import type { Host } from './host.ts';

/** Moves mail from flagged sessions to requests that ask for it. */
export class Polls {
  readonly #host: Host;
  readonly #waiters = new Waiters();

  constructor(host: Host) {
    this.#host = host;
  }

  async take(proof: Proof, wish: Omit<Wish, 'agent' | 'holder'>): Promise<Result<Dispatched[]>> {
    const { admit, collect, commit, flags, giveBack } = this.#host;
    const holder = mintId('poll');
    const gathered: Dispatched[] = [];
    await collect({ ...wish, holder }, { take: (some) => void gathered.push(...some) });
    const messages = flags.stillWanted(gathered);
    // The credential may have died while the sessions were answering.
    const still = admit(proof);
    if (still.ok) return ok(messages);
    commit(() => giveBack(holder, sessionsOf(messages)));
    return still;
  }

  /** True as soon as there is mail from these senders, or a refusal to hear. False if the time ran out. */
  async wait(proof: Proof, waitMs: number, senders?: string[]): Promise<boolean> {
    const { admit, flags } = this.#host;
    const untilMs = Date.now() + waitMs;
    while (admit(proof).ok) {
      const dueMs = flags.firstMs(senders) ?? Infinity;
      if (dueMs <= Date.now()) break;
      if (!(await this.#waiters.wait(Math.min(dueMs, untilMs) - Date.now()))) return dueMs < untilMs;
    }
    return true;
  }

  wake(): void {
    this.#waiters.wake();
  }
}
