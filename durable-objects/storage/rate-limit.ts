import { founderOf } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { asFailure, refuse } from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import { TokenBucket } from './token-bucket.ts';

/** A spawned agent reports with its first request in this time, and after so many. */
const REPORT_EVERY = { ms: 1000, requests: 10 };

/** The call by which a spawned agent's object reports to its founder's object of the same kind. */
export interface FamilyRate {
  /** Takes requests that were served from the family's allowance, and answers how long until any debt is paid. */
  chargeFamily(requests: number): number;
}

type Founder = (id: string) => { chargeFamily(requests: number): Promise<number> };

/**
 * The limit on an agent's requests, and the one that all the agents spawned under one founder share. The founder's object
 * keeps the shared one. No request waits for it: each is reported afterwards, and what went over is a debt to be waited out.
 */
export class RateLimit {
  readonly #ctx: DurableObjectState;
  readonly #perSecond: number;
  readonly #own: TokenBucket;
  readonly #founder: string;
  /** Set for a spawned agent. */
  readonly #reach: Founder | undefined;
  /** Used only in a founder's object. */
  readonly #shared: TokenBucket;
  #unreported = 0;
  #reportedMs = -Infinity;
  #isReporting = false;
  #debtEndsMs = 0;

  constructor(ctx: DurableObjectState, env: Env, agent: string, reach: Founder) {
    const bucket = (perSecond: number): TokenBucket =>
      new TokenBucket(perSecond, perSecond * LIMITS.burstSeconds);
    this.#ctx = ctx;
    this.#perSecond = Number(env.AGENT_RATE_LIMIT ?? LIMITS.requestsPerSecond);
    this.#own = bucket(this.#perSecond);
    this.#shared = bucket(this.#perSecond * LIMITS.familyRateFactor);
    this.#founder = founderOf(agent);
    this.#reach = agent === this.#founder ? undefined : reach;
  }

  /** A new agent knows of no debt and so is served at first. That is why a founder spawns none during one. */
  admit(nowMs: number, isSpawn = false): void {
    // guard: family-shares-one-rate
    if (nowMs < this.#debtEndsMs) this.#refuseFamily(this.#debtEndsMs - nowMs);
    const retryAfterMs = this.#own.take(nowMs);
    if (retryAfterMs > 0)
      refuse('rate_limited', `This agent is past ${this.#perSecond} requests a second.`, { retryAfterMs });
    if (this.#reach) return this.#count(this.#reach, nowMs);
    const waitMs = isSpawn ? this.#shared.take(nowMs) : 0;
    // guard: family-in-debt-spawns-nothing
    if (waitMs > 0) this.#refuseFamily(waitMs);
  }

  chargeFamily(requests: number, nowMs: number): number {
    return this.#shared.spend(requests, nowMs);
  }

  #count(reach: Founder, nowMs: number): void {
    const isDue = ++this.#unreported >= REPORT_EVERY.requests || nowMs >= this.#reportedMs + REPORT_EVERY.ms;
    if (isDue && !this.#isReporting) this.#ctx.waitUntil(this.#report(reach));
  }

  /** While the founder's object does not answer, the agent's own limit is all that holds. */
  async #report(reach: Founder): Promise<void> {
    this.#isReporting = true;
    try {
      do {
        const requests = this.#unreported;
        [this.#unreported, this.#reportedMs] = [0, Date.now()];
        const waitMs = await reach(this.#founder).chargeFamily(requests);
        if (waitMs > 0) this.#debtEndsMs = Date.now() + waitMs;
      } while (this.#unreported >= REPORT_EVERY.requests);
    } catch (thrown) {
      asFailure(thrown);
    } finally {
      this.#isReporting = false;
    }
  }

  #refuseFamily(retryAfterMs: number): never {
    const perSecond = this.#perSecond * LIMITS.familyRateFactor;
    const message = `The agents spawned under ${this.#founder} are together past ${perSecond} requests a second.`;
    return refuse('rate_limited', message, { retryAfterMs });
  }
}
