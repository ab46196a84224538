import type { AuditContext } from '../../src/contract/audit-context.ts';
import { founderOf } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Env } from '../env.ts';
import { TokenBucket } from '../storage/token-bucket.ts';

/** A long call lets others in after this much weight. */
const STEP_WEIGHT = 20;

/** What one call weighs against its caller's allowance. An owner has no bucket, and no limit. */
export class Work {
  readonly #bucket: TokenBucket | undefined;
  #sincePause = 0;

  constructor(bucket: TokenBucket | undefined) {
    this.#bucket = bucket;
  }

  /** Any allowance at all admits a call, since not all of its weight is known until it has run. */
  admit(weight = 0): void {
    const retryAfterMs = this.#bucket?.spend(0, Date.now()) ?? 0;
    if (retryAfterMs > 0)
      refuse('rate_limited', 'This agent and its family are past their rate of work on files.', {
        retryAfterMs,
      });
    this.add(weight);
  }

  add(weight: number): void {
    // guard: file-work-is-weighed
    this.#bucket?.spend(weight, Date.now());
  }

  /** For one of a call's many steps. Other calls may run before the next, so use it outside transactions. */
  async step(weight: number): Promise<void> {
    this.add(weight);
    if ((this.#sincePause += weight) < STEP_WEIGHT) return;
    this.#sincePause = 0;
    await scheduler.wait(0);
  }

  /** Holds back the answer to a change that overdrew, so that a program that makes one at a time is never refused. */
  async payOff(): Promise<void> {
    const owedMs = this.#bucket?.spend(0, Date.now()) ?? 0;
    if (owedMs > 0) await scheduler.wait(Math.min(owedMs, LIMITS.fileWork.heldSeconds * 1000));
  }
}

/** The rate of work on files, for each agent that an owner made, together with all that it spawned. */
export class WorkLimit {
  readonly #perSecond: number;
  readonly #buckets = new Map<string, TokenBucket>();

  constructor(env: Env) {
    this.#perSecond = Number(env.AGENT_RATE_LIMIT ?? LIMITS.requestsPerSecond);
  }

  of({ agent }: AuditContext): Work {
    if (agent === undefined) return new Work(undefined);
    const founder = founderOf(agent);
    const burst = this.#perSecond * LIMITS.fileWork.burstSeconds;
    const bucket = this.#buckets.get(founder) ?? new TokenBucket(this.#perSecond, burst);
    this.#buckets.set(founder, bucket);
    return new Work(bucket);
  }
}
