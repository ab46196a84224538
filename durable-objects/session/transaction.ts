import type { AuditContext } from '../../src/contract/audit-context.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Route, Tally } from '../../src/contract/sessions.ts';
import {
  advance,
  elapse,
  hasLeft,
  isFinal,
  isInFlight,
  type Progress,
  type Step,
  tallyOf,
} from '../../src/transport/delivery.ts';
import { asOf, codeOf, type Lease, letsMailOut, routeRefusal, withRoute } from '../../src/transport/lease.ts';
import { isRecalled, type MailFound, RECALLED } from '../../src/transport/recall.ts';
import { eachRow } from '../storage/batches.ts';
import type { Database } from '../storage/database.ts';
import type { Facts, Journal } from '../storage/journal.ts';
import { StoppedRuns } from '../storage/stopped-runs.ts';
import type { Deliveries, Stored } from './deliveries.ts';

/** What a session keeps in one row, so that no step has to count its deliveries. */
export interface Counts {
  lease: Lease;
  /** Frozen by the ending, which is why that is one small write. */
  tally: Tally;
  inFlight: number;
  lastSeq: number;
  /** Spares most sessions the look for a stopped run. */
  hasStops?: boolean;
}

export interface Stop {
  found: MailFound;
  /** Whether it came before the session's ending, and so is what ended the run's messages. */
  isFirst: boolean;
}

/** A session within one synchronous transaction: the lease as of now, and the deliveries that it governs. */
export class Transaction implements Counts {
  tally: Tally;
  inFlight: number;
  lastSeq: number;
  hasStops: boolean | undefined;
  readonly nowMs: number;
  readonly deliveries: Deliveries;
  /** The ids of the messages that changed, for those who wait on them. */
  readonly touched = new Set<string>();
  /** The ids of the recalled messages that a device may be working on. */
  readonly recalled: string[] = [];
  readonly stops: StoppedRuns<Stop>;
  #lease: Lease;
  readonly #db: Database;
  readonly #journal: Journal;

  constructor(db: Database, journal: Journal, deliveries: Deliveries, counts: Counts, nowMs: number) {
    this.#db = db;
    this.#journal = journal;
    this.deliveries = deliveries;
    this.nowMs = nowMs;
    this.#lease = counts.lease;
    this.tally = counts.tally;
    this.inFlight = counts.inFlight;
    this.lastSeq = counts.lastSeq;
    this.hasStops = counts.hasStops;
    this.stops = new StoppedRuns(db);
    this.lease = asOf(counts.lease, nowMs);
  }

  get lease(): Lease {
    return this.#lease;
  }

  /** An ending freezes the tally, so mail that a stop has taken, and has yet to rewrite, leaves it first. */
  set lease(lease: Lease) {
    // guard: ending-leaves-out-what-a-stop-took
    if (lease.ending && !this.#lease.ending && this.hasStops) {
      const { stopped, exposed } = this.deliveries.unfinishedOfStoppedRuns();
      this.count('stopped', -stopped);
      this.count('exposed', -exposed);
      this.count('delivered', exposed);
    }
    this.#lease = lease;
  }

  /** The lease check. */
  requireLive(): void {
    if (this.lease.ending) refuse(routeRefusal(this.lease.ending.way, { sessionId: this.lease.id }));
  }

  stopOf(traceId: string | undefined): Stop | undefined {
    return this.hasStops ? this.stops.find(traceId) : undefined;
  }

  /** The message may have finished before its run was stopped. */
  isTakenBack(row: Stored): boolean {
    return isRecalled(row) || this.stopOf(row.traceId)?.isFirst === true;
  }

  /** Undefined if the message has finished. */
  recall(row: Stored, context: AuditContext): Stored | undefined {
    const after = this.step(row, { type: 'revoke', reason: RECALLED.code });
    if (!after) return undefined;
    if (hasLeft(row)) this.recalled.push(row.messageId);
    this.record(context, { outcome: 'ended', code: RECALLED.code, details: { counted: tallyOf(row) } });
    return after;
  }

  learnRoute(route: Route): void {
    this.lease = withRoute(this.lease, route, this.nowMs);
  }

  /** How many more messages may go out now. */
  get freeSlots(): number {
    return letsMailOut(this.lease) ? LIMITS.inFlightPerSession - this.inFlight : 0;
  }

  /** Takes a step if the table allows it. */
  step(row: Stored, step: Step): Stored | undefined {
    const after = advance(row, step, this.nowMs);
    return after && this.#save(row, after);
  }

  /** Brings a row up to date with the clock and the lease, however late the alarm is. */
  current(row: Stored): Stored {
    // guard: stop-reaches-each-row
    const isStopped = !isFinal(row.state) && this.stopOf(row.traceId)?.isFirst;
    if (isStopped) return this.recall(row, { ...this.contextOf(row), type: 'message.revoke' }) ?? row;
    // guard: ending-reaches-each-row
    const { ending, held } = this.lease;
    const after = ending
      ? advance(row, { type: 'revoke', reason: codeOf(ending.way) }, ending.atMs)
      : elapse(row, held, this.nowMs);
    if (!after || after === row) return row;
    const context = this.contextOf(row);
    const saved = this.#save(row, after);
    if (ending) {
      this.record(context, {
        type: 'message.revoke',
        outcome: 'ended',
        code: codeOf(ending.way),
        details: { counted: tallyOf(row) },
      });
    } else if (after.state === 'failed') {
      this.record(context, { type: 'message.fail', outcome: 'ended', details: { reason: after.reason } });
    } else if (after.state !== row.state) {
      this.record(context, { type: 'message.requeue', details: { state: after.state } });
    }
    return saved;
  }

  /** Brings one batch of overdue rows up to date. After an ending, this is the cascade. */
  catchUp(): void {
    this.each(this.deliveries.due(this.nowMs, this.lease.ending !== null), (row) => {
      // A row with nothing overdue was set aside, and is put back in line.
      if (this.current(row) === row) this.deliveries.update(row.seq, row);
    });
  }

  each(rows: Stored[], handle: (row: Stored) => void): void {
    eachRow(this.#db, rows, handle, (row, untilMs) => this.deliveries.setAside(row.seq, untilMs));
  }

  /** Read it before changing the row: it throws if the row is damaged. */
  contextOf(row: Stored): AuditContext {
    return { ...(JSON.parse(row.context) as AuditContext), messageId: row.messageId };
  }

  record(context: AuditContext, facts: Facts = {}): void {
    this.#journal.record(context, { ...facts, sessionId: this.lease.id });
  }

  count(bucket: keyof Tally | undefined, change: number): void {
    if (bucket) this.tally = { ...this.tally, [bucket]: this.tally[bucket] + change };
  }

  #save(before: Stored, after: Progress): Stored {
    this.deliveries.update(before.seq, after);
    this.touched.add(before.messageId);
    this.inFlight += Number(isInFlight(after.state)) - Number(isInFlight(before.state));
    if (!this.lease.ending && tallyOf(after) !== tallyOf(before)) {
      this.count(tallyOf(before), -1);
      this.count(tallyOf(after), 1);
    }
    return { ...before, ...after };
  }
}
