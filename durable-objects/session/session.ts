import { LRUCache } from 'lru-cache';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Acked } from '../../src/contract/inbox.ts';
import type { DeliveryState } from '../../src/contract/messages.ts';
import type { Page } from '../../src/contract/operation.ts';
import { asFailure, failure, ok, refusal, type Result, unwrap } from '../../src/contract/refusals.ts';
import type { Route } from '../../src/contract/sessions.ts';
import { isFinal } from '../../src/transport/delivery.ts';
import { NO_MAIL, type SessionTerms, withTerms } from '../../src/transport/lease.ts';
import type { MailFound, RunStop } from '../../src/transport/recall.ts';
import type { Env } from '../env.ts';
import { answerReleasedNames, type Served } from '../remote.ts';
import { Cell } from '../storage/cell.ts';
import { SHIP_AFTER_MS } from '../storage/journal.ts';
import { type AlarmJob, earliest } from '../storage/schedule.ts';
import { StoppedRuns } from '../storage/stopped-runs.ts';
import { EVEN_IF_EMPTY, type Options, StoredObject } from '../storage/stored-object.ts';
import { Waiters } from '../storage/waiters.ts';
import { accept, findReceipts } from './accept.ts';
import { acknowledge } from './acknowledge.ts';
import { Deliveries } from './deliveries.ts';
import { dispatch, holderOf, release } from './dispatch.ts';
import { inspectOne, inspectPage, inspectRecent } from './inspect.ts';
import { type Effect, MEMBERSHIP, nextState, RECALLS, type State } from './next-state.ts';
import { Notices } from './notices.ts';
import {
  type Acceptance,
  type Acknowledgement,
  type DeliveryStatus,
  type Dispatched,
  type InContext,
  type Inspected,
  type Listing,
  type Pull,
  type Reply,
  type Send,
  SESSION_CALLS,
  type SessionProtocol,
  type SessionReport,
  type ToInbox,
  type Viewer,
  type Watch,
} from './protocol.ts';
import { findMail, markStopped, recallBatch, recallMessage, runOfCause } from './recall.ts';
import { reply } from './reply.ts';
import { SESSION_SCHEMA } from './schema.ts';
import { Transaction } from './transaction.ts';

/** Where the notice is sent or handed back straight away, the alarm is only the fallback, and can wait. */
const FALLBACK_NOTICE_MS = SHIP_AFTER_MS;

/** Sending and dispatching set no deadline that is nearer than this. */
const NEAREST_DEADLINE_MS = 1000;

/** One route lease and the deliveries made under it. Every step of a delivery checks the lease as it commits. */
export class Session extends StoredObject implements Served<SessionProtocol> {
  readonly #state = new Cell<State>(this.db, 'state');
  readonly #deliveries = new Deliveries(this.db);
  readonly #outbox = this.openOutbox<Effect>((effect) => this.#tellInbox(effect));
  readonly #notices = new Notices(this.#state, this.objects);
  readonly #waiters = new Waiters();
  /** A pull that was given up may still arrive. Forgetting one only leaves its mail to the ack deadline. */
  readonly #undone = new LRUCache<string, true>({ max: 100 });

  static {
    answerReleasedNames(this.prototype, SESSION_CALLS);
  }

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'session',
      schema: SESSION_SCHEMA,
      whenAbsent: refusal('not_found', 'There is no such session.'),
    });
  }

  send(send: Send, tentative = false): Result<Acceptance[]> {
    const hadMail = this.#hasMail();
    const result = this.#step((tx) => accept(tx, send), {
      audit: tentative ? undefined : send.audit,
      noticeDelayMs: FALLBACK_NOTICE_MS,
      alarmSlackMs: NEAREST_DEADLINE_MS,
    });
    if (!hadMail && this.#hasMail()) this.ctx.waitUntil(this.#notices.giveNotice().catch(asFailure));
    return result;
  }

  findReceipts(send: Send): Result<Acceptance[] | null> {
    return this.#step((tx) => findReceipts(tx, send));
  }

  dispatch(pull: Pull): Result<ToInbox<Dispatched>> {
    const isUndone = this.#undone.has(pull.holder) || this.#undone.has(holderOf(pull));
    return this.#forInbox((tx) => (isUndone ? [] : dispatch(tx, pull)), NEAREST_DEADLINE_MS);
  }

  acknowledge(request: Acknowledgement): Result<ToInbox<Acked>> {
    return this.#forInbox((tx) =>
      acknowledge(tx, request, (context, error) => this.journal.recordRefusal(context, error)),
    );
  }

  release(holder: string, neverLeft = false): Result<ToInbox<never>> {
    if (neverLeft) this.#undone.set(holder, true);
    return this.#forInbox((tx) => release(tx, holder, neverLeft));
  }

  reply(request: Reply): Result<DeliveryState> {
    return this.#step((tx) => reply(tx, request), { audit: request.audit });
  }

  learnRoute(route: Route): Result<ToInbox<never>> {
    return this.#forInbox((tx) => tx.learnRoute(route));
  }

  async sync(terms: SessionTerms, stoppedRuns: string[] = []): Promise<Result<SessionReport>> {
    if (!this.db.exists) {
      const created = this.transaction(EVEN_IF_EMPTY, () => this.#state.set(initialState(terms)));
      if (!created.ok) return created;
    }
    this.#step((tx) => {
      // guard: new-session-knows-recent-stops
      for (const id of stoppedRuns) markStopped(tx, id);
      tx.lease = withTerms(tx.lease, terms);
    });
    const inboxKnows = await this.#outbox.deliver([MEMBERSHIP]);
    if (inboxKnows || !terms.ending) return this.report();
    return failure(
      refusal('unavailable', "The session has ended, but the recipient's device has not been told yet."),
    );
  }

  report(): Result<SessionReport> {
    const result = this.#step(() => undefined);
    if (!result.ok) return result;
    const { lease, tally, version } = this.#state.require();
    return ok({ lease, tally, version });
  }

  list(viewer: Viewer, query: Listing): Result<Page<Inspected>> {
    return this.#step((tx) => inspectPage(tx, viewer, query));
  }

  listRecent(sender: string): Result<InContext[]> {
    return this.#step((tx) => inspectRecent(tx, sender));
  }

  async watch(viewer: Viewer, watch: Watch): Promise<Result<DeliveryStatus>> {
    const { messageId, waitMs, withContextId } = watch;
    const look = (by: Viewer, inContext = false): Result<DeliveryStatus> =>
      this.#step((tx) => inspectOne(tx, by, messageId, inContext));
    const untilMs = Date.now() + waitMs;
    for (let waiting = waitMs > 0; waiting;) {
      const seen = look('sender' in viewer ? viewer : { payloadsUnder: null });
      if (!seen.ok || isSettled(seen.value, watch)) break;
      waiting = await this.#waiters.wait(untilMs - Date.now(), messageId);
    }
    return look(viewer, withContextId);
  }

  findCause(recipient: string, messageId: string): Result<{ traceId: string }> {
    return this.#step((tx) => runOfCause(tx, recipient, messageId));
  }

  findMail(runId: string): Result<MailFound> {
    return this.#step((tx) => findMail(tx, runId));
  }

  async stopRun(stop: RunStop): Promise<Result<MailFound>> {
    const found = this.#step((tx) => markStopped(tx, stop.id));
    if (!found.ok) return found;
    this.#waiters.wake();
    for (let afterSeq: number | null = 0; afterSeq !== null;) {
      const from: number = afterSeq;
      afterSeq = unwrap(this.#step((tx) => recallBatch(tx, stop, from)));
      // Other mail goes on between batches.
      if (afterSeq !== null) await scheduler.wait(0);
    }
    return (await this.#outbox.deliverUnder(RECALLS))
      ? found
      : failure(refusal('unavailable', "The recipient's device has not been told yet."));
  }

  async recallMessage(
    viewer: Viewer,
    messageId: string,
    audit: AuditContext,
  ): Promise<Result<{ delivery: Inspected; complete: boolean }>> {
    const recalled = this.#step((tx) => recallMessage(tx, viewer, messageId, audit), { audit });
    return recalled.ok
      ? ok({ delivery: recalled.value, complete: await this.#outbox.deliverUnder(RECALLS) })
      : recalled;
  }

  protected alarmJobs(): AlarmJob[] {
    const stops = new StoppedRuns(this.db);
    return [
      this.#outbox,
      {
        name: 'stopped runs',
        dueMs: () => (this.#state.require().hasStops ? stops.nextPruneMs() : null),
        run: (nowMs) => stops.prune(nowMs),
      },
      {
        name: 'deadlines',
        dueMs: () => {
          const { ending, expiresMs } = this.#state.require().lease;
          return earliest(this.#deliveries.nextDueMs(ending?.atMs), ending ? null : expiresMs);
        },
        run: () => this.#step((tx) => tx.catchUp()),
      },
      {
        name: 'retention',
        dueMs: () => this.#deliveries.nextRemovalMs(),
        run: (nowMs) => this.transaction(() => this.#deliveries.removeOld(nowMs)),
      },
      ...this.#notices.alarmJobs,
    ];
  }

  /** Every change to a session is one of these: load the lease, do the work, store both, with no await between. */
  #step<T>(work: (tx: Transaction) => T, options: Options & { noticeDelayMs?: number } = {}): Result<T> {
    return this.transaction(options, ({ nowMs }) => {
      const before = this.#state.require();
      const tx = new Transaction(this.db, this.journal, this.#deliveries, before, nowMs);
      const value = work(tx);
      const after = nextState(tx, before, this.#outbox, options.noticeDelayMs ?? 0);
      this.#state.set(after);
      // Waiters run after this transaction, and read what it left.
      this.#waiters.wake(after.lease === before.lease ? tx.touched : undefined);
      return value;
    });
  }

  #hasMail(): boolean {
    return this.db.exists && this.#state.require().notice.hasMail;
  }

  #forInbox<Item>(work: (tx: Transaction) => Item[] | void, alarmSlackMs = 0): Result<ToInbox<Item>> {
    const result = this.#step(work, { noticeDelayMs: FALLBACK_NOTICE_MS, alarmSlackMs });
    return result.ok ? ok({ items: result.value ?? [], notice: this.#state.require().notice }) : result;
  }

  async #tellInbox(effect: Effect): Promise<void> {
    const { id, from, to } = this.#state.require().lease;
    const inbox = this.objects.inbox(to);
    if (effect.type === 'ended') return inbox.sessionEnded(id, effect.code);
    if (effect.type === 'recalled') return inbox.messagesRecalled(id, effect.messageIds);
    const route = await inbox.register(id, from);
    if (route) this.#step((tx) => tx.learnRoute(route));
  }
}

/** The state before any terms are applied, so that an opening is announced as any other change is. */
const initialState = (terms: SessionTerms): State => ({
  lease: { ...terms, approved: false, ending: null, route: null, revision: 0 },
  tally: NO_MAIL,
  inFlight: 0,
  lastSeq: 0,
  notice: { hasMail: false, number: 0 },
  noticeDueMs: null,
  version: 0,
  reportDueMs: null,
});

function isSettled({ delivery, routeError }: DeliveryStatus, { until, leaves }: Watch): boolean {
  if (leaves && delivery.state !== leaves) return true;
  if (until === 'final') return isFinal(delivery.state);
  return delivery.reply !== null || delivery.state === 'failed' || routeError !== null;
}
