import type { AuditContext } from '../../src/contract/events.ts';
import type { Acked } from '../../src/contract/inbox.ts';
import type { DeliveryState } from '../../src/contract/messages.ts';
import type { Page } from '../../src/contract/operation.ts';
import { asFailure, failure, ok, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Route, Tally } from '../../src/contract/sessions.ts';
import { isFinal } from '../../src/transport/delivery.ts';
import { type Charter, type Lease, NO_MAIL, withCharter, withRoute } from '../../src/transport/lease.ts';
import type { Env } from '../env.ts';
import { Cell } from '../storage/cell.ts';
import { SHIP_AFTER_MS } from '../storage/journal.ts';
import { type Chore, earliest } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { Waiters } from '../storage/waiters.ts';
import { accept, type Acceptance, recall, type Send } from './accept.ts';
import { acknowledge, type Acknowledgement } from './acknowledge.ts';
import { aftermath, type Effect, MEMBERSHIP, type Notice, type State } from './aftermath.ts';
import { Deliveries } from './deliveries.ts';
import { dispatch, type Dispatched, type Pull, release } from './dispatch.ts';
import {
  type Inspected,
  inspectOne,
  inspectPage,
  type Listing,
  type Reader,
  type Sighting,
} from './inspect.ts';
import { News } from './news.ts';
import { reply, type Reply } from './reply.ts';
import { SESSION_SCHEMA } from './schema.ts';
import { Transaction } from './transaction.ts';

/** How a session stands. Of two, the one with the higher version is true. */
export interface Report {
  lease: Lease;
  tally: Tally;
  version: number;
}

/** An answer to the inbox. It carries the notice, because a session never calls back into its caller. */
export interface ToInbox<Item> {
  items: Item[];
  notice: Notice;
}

export interface Watch {
  messageId: string;
  until: 'final' | 'reply';
  waitMs: number;
}

/** Where the notice is sent or handed back straight away, the alarm is only the fallback, and can wait. */
const FALLBACK_NOTICE_MS = SHIP_AFTER_MS;

/** Sending and dispatching set no deadline that is nearer than this. */
const NEAREST_DEADLINE_MS = 1000;

/** One route lease and the deliveries made under it. Every step of a delivery checks the lease as it commits. */
export class Session extends StoredObject {
  readonly #state = new Cell<State>(this.db, 'state');
  readonly #deliveries = new Deliveries(this.db);
  readonly #outbox = this.openOutbox<Effect>((effect) => this.#tellInbox(effect));
  readonly #news = new News(this.#state, this.objects);
  readonly #waiters = new Waiters();

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'session',
      schema: SESSION_SCHEMA,
      whenAbsent: refusal('not_found', 'There is no such session.'),
    });
  }

  /** A `tentative` send is a guess at the pair's session. If it is refused the caller asks again, so that is not recorded. */
  send(send: Send, tentative = false): Result<Acceptance[]> {
    const { result, isNews } = this.#step(tentative ? null : send.audit, (tx) => accept(tx, send), {
      noticeDelayMs: FALLBACK_NOTICE_MS,
      patienceMs: NEAREST_DEADLINE_MS,
    });
    if (isNews) this.ctx.waitUntil(this.#news.giveNotice().catch(asFailure));
    return result;
  }

  recall(send: Send): Result<Acceptance[] | null> {
    return this.#step(null, (tx) => recall(tx, send)).result;
  }

  dispatch(pull: Pull): Result<ToInbox<Dispatched>> {
    return this.#forInbox((tx) => dispatch(tx, pull), NEAREST_DEADLINE_MS);
  }

  acknowledge(request: Acknowledgement): Result<ToInbox<Acked>> {
    return this.#forInbox((tx) =>
      acknowledge(tx, request, (context, error) => this.journal.recordRefusal(context, error)),
    );
  }

  release(holder: string): Result<ToInbox<never>> {
    return this.#forInbox((tx) => {
      release(tx, holder);
      return [];
    });
  }

  reply(request: Reply): Result<DeliveryState> {
    return this.#step(request.audit, (tx) => reply(tx, request)).result;
  }

  /** The recipient's device appeared or moved. */
  learnRoute(route: Route): Result<ToInbox<never>> {
    return this.#forInbox((tx) => {
      tx.lease = withRoute(tx.lease, route, tx.nowMs);
      return [];
    });
  }

  /** Takes the directory's word, in any order. An ending that comes first leaves a session that was never live. */
  async sync(charter: Charter): Promise<Result<Report>> {
    if (!this.db.exists) this.establish(null, () => this.#state.set(unborn(charter)));
    this.#step(null, (tx) => void (tx.lease = withCharter(tx.lease, charter)));
    const inboxKnows = await this.#outbox.deliver([MEMBERSHIP]);
    if (inboxKnows || !charter.ending) return this.report();
    return failure(
      refusal('unavailable', "The session has ended, but the recipient's device has not been told yet."),
    );
  }

  report(): Result<Report> {
    const { result } = this.#step(null, () => undefined);
    if (!result.ok) return result;
    const { lease, tally, version } = this.#state.require();
    return ok({ lease, tally, version });
  }

  list(reader: Reader, query: Listing): Result<Page<Inspected>> {
    return this.#step(null, (tx) => inspectPage(tx, reader, query)).result;
  }

  /** Answers when the delivery gets that far, when it no longer can, or when the time is up. */
  async watch(reader: Reader, { messageId, until, waitMs }: Watch): Promise<Result<Sighting>> {
    const look = (by: Reader): Result<Sighting> =>
      this.#step(null, (tx) => inspectOne(tx, by, messageId)).result;
    const untilMs = Date.now() + waitMs;
    for (let waiting = waitMs > 0; waiting;) {
      const seen = look('sender' in reader ? reader : { payloadsUnder: null });
      if (!seen.ok || isSettled(seen.value, until)) break;
      waiting = await this.#waiters.wait(untilMs - Date.now(), messageId);
    }
    return look(reader);
  }

  protected chores(): Chore[] {
    return [
      this.#outbox,
      {
        name: 'deadlines',
        dueMs: () => {
          const { ending, expiresMs } = this.#state.require().lease;
          return earliest(this.#deliveries.nextDueMs(ending?.atMs), ending ? null : expiresMs);
        },
        run: () => void this.#step(null, (tx) => tx.catchUp()),
      },
      {
        name: 'retention',
        dueMs: () => this.#deliveries.nextRemovalMs(),
        run: (nowMs) => this.commit(() => this.#deliveries.removeOld(nowMs)),
      },
      ...this.#news.chores,
    ];
  }

  /** Every change to a session is one of these: load the lease, do the work, store both, with no await between. */
  #step<T>(
    audit: AuditContext | null,
    work: (tx: Transaction) => T,
    { noticeDelayMs = 0, patienceMs = 0 } = {},
  ): { result: Result<T>; isNews: boolean } {
    let isNews = false;
    const step = (nowMs: number): T => {
      const before = this.#state.require();
      const tx = new Transaction(this.db, this.journal, before, nowMs);
      const value = work(tx);
      const after = aftermath(tx, before, this.#outbox, noticeDelayMs);
      this.#state.set(after);
      isNews = after.notice.number > before.notice.number;
      // Waiters run after this transaction, and read what it left.
      this.#waiters.wake(after.lease === before.lease ? tx.touched : undefined);
      return value;
    };
    const result = this.decide(audit, step, patienceMs);
    return { result, isNews };
  }

  #forInbox<Item>(work: (tx: Transaction) => Item[], patienceMs = 0): Result<ToInbox<Item>> {
    const { result } = this.#step(null, work, { noticeDelayMs: FALLBACK_NOTICE_MS, patienceMs });
    return result.ok ? ok({ items: result.value, notice: this.#state.require().notice }) : result;
  }

  async #tellInbox(effect: Effect): Promise<void> {
    const { id, from, to } = this.#state.require().lease;
    const inbox = this.objects.inbox(to);
    if (effect.type === 'ended') return inbox.sessionEnded(id, effect.code);
    const route = await inbox.register(id, from);
    if (route) this.#step(null, (tx) => void (tx.lease = withRoute(tx.lease, route, tx.nowMs)));
  }
}

/** The state before the first charter is applied, so that an opening has the same aftermath as any other change. */
const unborn = (charter: Charter): State => ({
  lease: { ...charter, approved: false, ending: null, route: null, revision: 0 },
  tally: NO_MAIL,
  inFlight: 0,
  lastSeq: 0,
  notice: { hasMail: false, number: 0 },
  noticeDueMs: null,
  version: 0,
  reportDueMs: null,
});

function isSettled({ delivery, routeError }: Sighting, until: Watch['until']): boolean {
  if (until === 'final') return isFinal(delivery.state);
  return delivery.reply !== null || delivery.state === 'failed' || routeError !== null;
}
