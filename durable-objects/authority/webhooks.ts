import { LIMITS } from '../../src/contract/limits.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Subscription, Subscriptions } from '../../src/webhooks/subscription.ts';
import { Cell } from '../storage/cell.ts';
import { type Database, IN_LIST } from '../storage/database.ts';
import type { Outbox } from '../storage/outbox.ts';
import { pageByRow } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';

export type WebhooksEffect = { type: 'webhooks' } & Subscriptions;

/** The key of the one effect that takes the whole list to the ledger. */
export const WEBHOOKS_TOPIC = 'webhooks/';

/** The webhooks as owners set them. The ledger, which has the events, is told of each change and delivers. */
export class Webhooks extends Store {
  readonly #outbox: Pick<Outbox<WebhooksEffect>, 'add'>;
  readonly #revision = new Cell<number>(this.db, 'webhooks revision');

  constructor(db: Database, outbox: Pick<Outbox<WebhooksEffect>, 'add'>) {
    super(db);
    this.#outbox = outbox;
  }

  find(id: string): Subscription | undefined {
    return this.db.parsed<Subscription>('SELECT subscription FROM webhooks WHERE id = ?', id)[0];
  }

  require(id: string): Subscription {
    return this.find(id) ?? refuse('not_found', 'There is no such webhook.');
  }

  list(query: PageQuery): Page<Subscription> {
    const itemOf = (row: { subscription: string }): Subscription =>
      JSON.parse(row.subscription) as Subscription;
    return pageByRow(this.db, 'SELECT n, subscription FROM webhooks', query, itemOf);
  }

  /** The ids of those whose URL one of these keys set. */
  madeUnder(keyIds: string[]): string[] {
    const query = `SELECT id FROM webhooks WHERE subscription ->> 'keyId' ${IN_LIST} ORDER BY n`;
    return this.db.column(query, JSON.stringify(keyIds));
  }

  put(subscription: Subscription): void {
    const { id, name } = subscription;
    const others = this.#all().filter((each) => each.id !== id);
    if (others.length >= LIMITS.webhooksPerWorkspace)
      refuse('limit_reached', `The workspace already has ${LIMITS.webhooksPerWorkspace} webhooks.`);
    if (name !== null && others.some((each) => each.name === name))
      refuse('conflict', 'Another webhook has that name.');
    const upsert = `INSERT INTO webhooks (id, subscription) VALUES (?, ?)
      ON CONFLICT DO UPDATE SET subscription = excluded.subscription`;
    this.db.run(upsert, id, JSON.stringify(subscription));
    this.#tellLedger();
  }

  remove(id: string): void {
    this.db.run('DELETE FROM webhooks WHERE id = ?', id);
    // guard: deleted-webhook-hears-nothing
    this.#tellLedger();
  }

  #all(): Subscription[] {
    return this.db.parsed('SELECT subscription FROM webhooks ORDER BY n');
  }

  /** The revision keeps up with the clock, so the ledger still listens after this object is restored to an earlier time. */
  #tellLedger(): void {
    const revision = Math.max((this.#revision.get() ?? 0) + 1, Date.now());
    this.#revision.set(revision);
    this.#outbox.add(WEBHOOKS_TOPIC, { type: 'webhooks', revision, all: this.#all() });
  }
}
