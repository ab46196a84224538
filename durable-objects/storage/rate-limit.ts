import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import { TokenBucket } from './token-bucket.ts';

/** The per-agent limit on requests. */
export class RateLimit {
  readonly #perSecond: number;
  readonly #bucket: TokenBucket;

  constructor(env: Env) {
    this.#perSecond = Number(env.AGENT_RATE_LIMIT ?? LIMITS.requestsPerSecond);
    this.#bucket = new TokenBucket(this.#perSecond, this.#perSecond * LIMITS.burstSeconds);
  }

  admit(nowMs: number): void {
    const retryAfterMs = this.#bucket.take(nowMs);
    if (retryAfterMs > 0)
      refuse('rate_limited', `This agent is past ${this.#perSecond} requests a second.`, { retryAfterMs });
  }
}
