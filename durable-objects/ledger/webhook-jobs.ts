import type { JournalEvent } from '../../src/contract/events.ts';
import { destinationOf, post } from '../../src/webhooks/post.ts';
import { afterMiss, type Miss, type Subscription, wants } from '../../src/webhooks/subscription.ts';
import type { Env } from '../env.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import type { Blocks } from './blocks.ts';
import { readEvents } from './chain.ts';
import type { Follower, Followers } from './followers.ts';

/** Within the 50 outside requests that the Free plan allows. The alarm comes straight back for more. */
const POSTS_IN_A_RUN = 25;

/** The platform lets an object wait on six connections at once. Failing endpoints may have half of them. */
export const RETRIES_AT_ONCE = 3;

interface Parts {
  env: Env;
  blocks: Blocks;
  followers: Followers;
  commit: (work: () => void) => void;
  /** Puts an event of the ledger's own in the log. */
  record: (event: Omit<JournalEvent, 'atMs'>) => void;
}

/** Each webhook is an alarm job of its own, which is due only while it is behind. So none waits for another. */
export class WebhookJobs {
  readonly #parts: Parts;
  readonly #retrying = new Set<string>();

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  all(): AlarmJob[] {
    return this.#parts.followers.all().map((follower) => ({
      name: `webhook ${follower.subscription.id}`,
      dueMs: () => this.#dueMs(follower),
      run: () => {
        const { id } = follower.subscription;
        if (follower.progress.failing) this.#retrying.add(id);
        return this.#deliverSome(follower).finally(() => this.#retrying.delete(id));
      },
    }));
  }

  #dueMs({ subscription, progress: { cursor, failing } }: Follower): number | null {
    if (!subscription.enabled || cursor >= this.#parts.blocks.head().seq) return null;
    if (!failing) return 0;
    // guard: failing-webhooks-leave-connections-free
    if (this.#retrying.size >= RETRIES_AT_ONCE) return null;
    return failing.retryMs;
  }

  /** Posts the next events of one block, in order, until one is not taken. */
  async #deliverSome({ subscription, progress }: Follower): Promise<void> {
    const { env, blocks, followers, commit } = this.#parts;
    const { id } = subscription;
    const { cursor, missed } = progress;
    const prunedSeq = blocks.anchor().seq;
    // guard: pruning-skips-nothing-silently
    if (cursor < prunedSeq) {
      return commit(() => {
        followers.note(id, { cursor: prunedSeq, missed: missed + prunedSeq - cursor });
        this.#recordEnding('webhook.gap', subscription, { after: cursor, through: prunedSeq });
      });
    }

    const firstSeq = blocks.holding(cursor + 1);
    const lines = blocks.linesOf(firstSeq).slice(cursor + 1 - firstSeq);
    const events = readEvents(lines).filter((event) => wants(subscription, event));
    const { revision } = followers;
    const destination = await destinationOf(env, subscription);
    for (const event of events.slice(0, POSTS_IN_A_RUN)) {
      // guard: changed-webhook-stops-its-backlog
      if (followers.revision !== revision) return;
      const miss = await post(env, destination, event);
      // guard: webhook-keeps-its-order
      if (miss) return commit(() => this.#noteMiss(subscription, event.seq, miss));
      commit(() => followers.note(id, { cursor: event.seq, deliveredMs: Date.now(), failing: null }));
    }
    // Its filters may have changed since it failed, and then there is nothing left to retry.
    if (events.length <= POSTS_IN_A_RUN && followers.revision === revision)
      commit(() => followers.note(id, { cursor: cursor + Math.max(1, lines.length), failing: null }));
  }

  #noteMiss(tried: Subscription, seq: number, miss: Miss): void {
    const { followers } = this.#parts;
    const now = followers.find(tried.id);
    // What an old URL answered says nothing of the new one.
    if (now?.subscription.resumes !== tried.resumes) return;
    const failing = afterMiss(now.progress.failing, miss, Date.now());
    followers.note(tried.id, { cursor: seq - 1, failing });
    if (failing.retryMs === null) this.#recordEnding('webhook.disable', tried, { error: miss.error });
  }

  #recordEnding(type: string, { id: webhookId, name, origin }: Subscription, more: object): void {
    this.#parts.record({ type, outcome: 'ended', details: { webhookId, name, origin, ...more } });
  }
}
