import { timeText } from '../../src/contract/fields.ts';
import type { Progress, Report, Subscription, Subscriptions } from '../../src/webhooks/subscription.ts';
import { Cell } from '../storage/cell.ts';
import { IN_LIST } from '../storage/database.ts';
import { listEvents, type Log } from './search.ts';

/** A webhook, with its place in the log. */
export interface Follower {
  subscription: Subscription;
  progress: Progress;
}

const SELECT =
  "SELECT json_object('subscription', json(subscription), 'progress', json(progress)) FROM followers";

/** How long a ledger that is to be deleted waits for a webhook that is behind. */
const CATCH_UP_MS = 60_000;

/** The cursors are kept beside the events, so following the log takes no call, and pruning cannot pass one unseen. */
export class Followers {
  readonly #log: Log;
  readonly #revision: Cell<number>;
  readonly #endMs: Cell<number>;

  constructor(log: Log) {
    this.#log = log;
    this.#revision = new Cell(log.db, 'webhooks revision');
    this.#endMs = new Cell(log.db, 'webhooks end');
  }

  /** Rises with every change that an owner makes. */
  get revision(): number {
    return this.#revision.get() ?? 0;
  }

  /** Takes the authority's word, in any order. */
  replace({ revision, all }: Subscriptions): void {
    // guard: older-webhook-list-changes-nothing
    if (revision <= this.revision) return;
    const { db } = this.#log;
    this.#revision.set(revision);
    db.run(`DELETE FROM followers WHERE id NOT ${IN_LIST}`, JSON.stringify(all.map(({ id }) => id)));
    for (const subscription of all) {
      const before = this.find(subscription.id);
      const progress = before?.progress ?? this.#startOf(subscription);
      const failing = before?.subscription.resumes === subscription.resumes ? progress.failing : null;
      const values = [subscription, { ...progress, failing }].map((each) => JSON.stringify(each));
      db.run('INSERT OR REPLACE INTO followers VALUES (?, ?, ?)', subscription.id, ...values);
    }
  }

  /** Removes them all, once those that answer have had the last events, which tell of the deletion. False until then. */
  removeWhenCaughtUp(nowMs: number): boolean {
    const [endMs, headSeq] = [this.#endMs.get() ?? nowMs + CATCH_UP_MS, this.#log.blocks.head().seq];
    this.#endMs.set(endMs);
    const isCatchingUp = ({ subscription, progress }: Follower): boolean =>
      subscription.enabled && !progress.failing && progress.cursor < headSeq;
    if (nowMs < endMs && this.all().some(isCatchingUp)) return false;
    this.replace({ revision: this.revision + 1, all: [] });
    return true;
  }

  all(): Follower[] {
    return this.revision > 0 ? this.#log.db.parsed(SELECT) : [];
  }

  find(id: string): Follower | undefined {
    return this.#log.db.parsed<Follower>(`${SELECT} WHERE id = ?`, id)[0];
  }

  /** It may have been deleted while an attempt was under way. */
  note(id: string, change: Partial<Progress>): void {
    const before = this.find(id)?.progress;
    if (before)
      this.#log.db.run(
        'UPDATE followers SET progress = ? WHERE id = ?',
        JSON.stringify({ ...before, ...change }),
        id,
      );
  }

  reports(): Map<string, Report> {
    const [prunedSeq, headSeq] = [this.#log.blocks.anchor().seq, this.#log.blocks.head().seq];
    return new Map(
      this.all().map(({ subscription, progress: { cursor, missed, ...rest } }) => {
        const reached = Math.max(cursor, prunedSeq);
        return [subscription.id, { ...rest, missed: missed + reached - cursor, behind: headSeq - reached }];
      }),
    );
  }

  /** If the ledger was down, later events may have come before the news of the webhook did. */
  #startOf({ createdMs }: Subscription): Progress {
    const [first] = listEvents(this.#log, { since: timeText(createdMs), limit: 1, order: 'asc' }).items;
    const cursor = first ? first.seq - 1 : this.#log.blocks.head().seq;
    return { cursor, missed: 0, deliveredMs: null, failing: null };
  }
}
