import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { JournalEntry, JournalEvent } from '../../src/contract/events.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Refusal } from '../../src/contract/refusals.ts';
import { BATCH, eachRow } from './batches.ts';
import type { Database } from './database.ts';
import { type AlarmJob, earliest } from './schedule.ts';
import { TokenBucket } from './token-bucket.ts';
import { Unshipped } from './unshipped.ts';

/** Events wait this long for company, so that a busy object ships once a second and not once a request. */
export const SHIP_AFTER_MS = 1000;

export type Facts = Partial<Omit<JournalEvent, 'atMs'>>;

/** The details of a refusal that are safe and useful to keep. The rest may quote the request. */
const KEPT_DETAILS = ['cause', 'grantId', 'ruleIndex', 'approvalId'];

/** An object's audit events, from the commit of the change that they describe until the ledger has them. */
export class Journal implements AlarmJob {
  readonly name = 'journal';
  readonly #db: Database;
  readonly #ship: (entries: JournalEntry[]) => Promise<unknown>;
  readonly #unshipped: Unshipped;
  readonly #refusalRates = new Map<string | undefined, TokenBucket>();
  #unwritten: JournalEvent[] = [];
  #recordsRefusals = true;

  constructor(db: Database, ship: (entries: JournalEntry[]) => Promise<unknown>) {
    this.#db = db;
    this.#ship = ship;
    this.#unshipped = new Unshipped(db);
  }

  /** Records a decision in the transaction under way. Unless the facts say otherwise, it was allowed. */
  record(context: AuditContext, facts: Facts = {}): void {
    this.#unwritten.push({ atMs: Date.now(), outcome: 'allowed', ...context, ...facts });
  }

  recordRefusal(context: AuditContext, { code, kind, details }: Refusal): void {
    if (!this.#recordsRefusals) return;
    const facts = { outcome: 'refused', code, kind } as const;
    if (this.#isFlood(context.agent))
      return this.#count({ type: context.type, agent: context.agent, ...facts });
    const kept = Object.entries(details).filter(([name]) => KEPT_DETAILS.includes(name));
    this.record(context, kept.length > 0 ? { ...facts, details: Object.fromEntries(kept) } : facts);
  }

  /** For an object that is to be deleted. A caller that kept trying a dead credential would keep it from ever emptying. */
  stopRecordingRefusals(): void {
    this.#recordsRefusals = false;
  }

  /** Runs a transaction's work and writes what it recorded, many events to a row. If it throws, they are dropped. */
  around<T>(work: () => T): T {
    try {
      const value = work();
      while (this.#unwritten.length > 0) this.#unshipped.add(this.#unwritten.splice(0, BATCH.rows));
      return value;
    } finally {
      this.#unwritten = [];
    }
  }

  dueMs(): number | null {
    const oldestMs = earliest(this.#unshipped.oldestMs(), this.#oldestCountMs());
    return oldestMs === null ? null : oldestMs + SHIP_AFTER_MS;
  }

  async run(): Promise<void> {
    // While the ledger is down, counts stay counts and do not pile up as events.
    if (this.#unshipped.oldestMs() === null) this.#turnCountsIntoEvents();
    const entries = this.#unshipped.read();
    const last = entries.at(-1);
    if (!last) return;
    await this.#ship(entries);
    this.#unshipped.removeThrough(last.cursor);
    this.#turnCountsIntoEvents();
  }

  #isFlood(agent: string | undefined): boolean {
    const { perSecond, burst } = LIMITS.recordedRefusals;
    const rate = this.#refusalRates.get(agent) ?? new TokenBucket(perSecond, burst);
    this.#refusalRates.set(agent, rate);
    return rate.take(Date.now()) > 0;
  }

  #count(event: Facts): void {
    const upsert = 'INSERT INTO refusal_counts VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1';
    this.#db.run(upsert, JSON.stringify(event), Date.now());
  }

  #oldestCountMs(): number | null {
    return this.#db.minimum('SELECT min(at_ms) FROM refusal_counts');
  }

  #turnCountsIntoEvents(): void {
    if (this.#oldestCountMs() === null) return;
    const rows = this.#db.all<{ event: string; atMs: number; count: number }>(
      'SELECT event, at_ms AS atMs, count FROM refusal_counts ORDER BY at_ms LIMIT ?',
      BATCH.rows,
    );
    this.#db.transaction(() =>
      eachRow(
        this.#db,
        rows,
        ({ event, atMs, count }) => {
          this.#unshipped.add([{ ...(JSON.parse(event) as JournalEvent), atMs, count }]);
          this.#db.run('DELETE FROM refusal_counts WHERE event = ?', event);
        },
        ({ event }, untilMs) =>
          this.#db.run('UPDATE refusal_counts SET at_ms = ? WHERE event = ?', untilMs, event),
      ),
    );
  }
}
