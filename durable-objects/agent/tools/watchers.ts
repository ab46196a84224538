import { LRUCache } from 'lru-cache';
import type { Refusal } from '../../../src/contract/refusals.ts';
import { CANCELLED } from '../../../src/tasks/life.ts';
import { Waiters } from '../../storage/waiters.ts';

/** Well within the time that a Worker waits for an object. */
const WATCH_MS = 10_000;

/** Requests that wait to hear that they are off. Nothing rests on them: they only make a stop prompt. */
export class Watchers extends Waiters {
  /** A cancel may overtake its request. */
  readonly #cancelled = new LRUCache<string, true>({ max: 1000, ttl: 60_000 });

  cancel(request: string): void {
    this.#cancelled.set(request, true);
    this.wake();
  }

  isCancelled(request: string | undefined): boolean {
    return request !== undefined && this.#cancelled.has(request);
  }

  /** `stopOf` gives null once the call has ended, since nobody is listening then. */
  async watch(
    callId: string,
    request: string | undefined,
    stopOf: () => Refusal | null | undefined,
  ): Promise<Refusal | null> {
    const untilMs = Date.now() + WATCH_MS;
    const look = (): Refusal | null | undefined =>
      this.isCancelled(request) ? (stopOf() ?? CANCELLED) : stopOf();
    while (look() === undefined) if (!(await this.wait(untilMs - Date.now(), callId))) break;
    return look() ?? null;
  }
}
