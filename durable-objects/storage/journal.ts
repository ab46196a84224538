import type { AuditContext, JournalEntry, JournalEvent } from '../../src/contract/events.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Refusal } from '../../src/contract/refusals.ts';
import { BATCH, eachRow } from './batches.ts';
import { Cell } from './cell.ts';
import type { Database } from './database.ts';
import { type Chore, earliest } from './schedule.ts';
import { TokenBucket } from './token-bucket.ts';

/** Events wait this long for company, so that a busy object ships once a second and not once a request. */
export const SHIP_AFTER_MS = 1000;
const SHIPMENT_BYTES = 1024 * 1024;
const CURSORS_PER_MS = 1000;

type Facts = Partial<Omit<JournalEvent, 'atMs'>>;

/** The details of a refusal that are safe and useful to keep. The rest may quote the request. */
const KEPT_DETAILS = ['cause', 'grantId'];

/** An object's audit events, from the commit of the change that they describe until the ledger has them. */
export class Journal implements Chore {
  readonly name = 'journal';
  readonly #db: Database;
  readonly #ship: (entries: JournalEntry[]) => Promise<unknown>;
  readonly #shipped: Cell<number>;
  readonly #refusalRates = new Map<string | undefined, TokenBucket>();
  #unwritten: JournalEvent[] = [];

  constructor(db: Database, ship: (entries: JournalEntry[]) => Promise<unknown>) {
    this.#db = db;
    this.#ship = ship;
    this.#shipped = new Cell(db, 'shipped');
  }

  /** Records a decision in the transaction under way. Unless the facts say otherwise, it was allowed. */
  record(context: AuditContext, facts: Facts = {}): void {
    this.#unwritten.push({ atMs: Date.now(), outcome: 'allowed', ...context, ...facts });
  }

  recordRefusal(context: AuditContext, { code, kind, details }: Refusal): void {
    const facts = { outcome: 'refused', code, kind } as const;
    if (this.#isFlood(context.agent))
      return this.#count({ type: context.type, agent: context.agent, ...facts });
    const kept = Object.entries(details).filter(([name]) => KEPT_DETAILS.includes(name));
    this.record(context, kept.length > 0 ? { ...facts, details: Object.fromEntries(kept) } : facts);
  }

  /** Runs a transaction's work and writes what it recorded, many events to a row. If it throws, they are dropped. */
  around<T>(work: () => T): T {
    try {
      const value = work();
      while (this.#unwritten.length > 0) this.#write(this.#unwritten.splice(0, BATCH.rows));
      return value;
    } finally {
      this.#unwritten = [];
    }
  }

  /** The entries after a cursor that have not been shipped yet. */
  read(after: number): JournalEntry[] {
    const query =
      'SELECT cursor, CAST(events AS TEXT) AS events FROM journal WHERE cursor > ? ORDER BY cursor LIMIT ?';
    return this.#db.batch<JournalEntry>(
      SHIPMENT_BYTES,
      (entry) => entry.events.length,
      query,
      after,
      4 * BATCH.rows,
    );
  }

  dueMs(): number | null {
    const oldestMs = earliest(
      // The cursor bounds the time, so that a damaged one cannot put shipping off for good.
      this.#db.number(`SELECT min(at_ms, cursor / ${CURSORS_PER_MS}) FROM journal ORDER BY cursor LIMIT 1`),
      this.#db.number('SELECT min(at_ms) FROM refusal_counts'),
    );
    return oldestMs === null ? null : oldestMs + SHIP_AFTER_MS;
  }

  async run(): Promise<void> {
    let entries = this.read(0);
    // While the ledger is down, counts stay counts and do not pile up as events.
    if (entries.length === 0) entries = this.#db.transaction(() => this.#writeCounts());
    const last = entries.at(-1);
    if (!last) return;
    await this.#ship(entries);
    this.#db.transaction(() => {
      this.#db.run('DELETE FROM journal WHERE cursor <= ?', last.cursor);
      this.#shipped.set(last.cursor);
      this.#writeCounts();
    });
  }

  #write(events: JournalEvent[]): void {
    // A cursor is never used twice. It keeps up with the clock, so that holds even if storage is restored to an earlier
    // time: counting on from there, new entries would look to the ledger like repeats.
    const last = this.#db.number('SELECT max(cursor) FROM journal') ?? this.#shipped.get() ?? 0;
    const cursor = Math.max(last + 1, Date.now() * CURSORS_PER_MS);
    this.#db.run('INSERT INTO journal VALUES (?, ?, ?)', cursor, Date.now(), JSON.stringify(events));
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

  #writeCounts(): JournalEntry[] {
    const events: JournalEvent[] = [];
    const rows = this.#db.all<{ event: string; atMs: number; count: number }>(
      'SELECT event, at_ms AS atMs, count FROM refusal_counts ORDER BY at_ms LIMIT ?',
      BATCH.rows,
    );
    eachRow(
      this.#db,
      rows,
      ({ event, atMs, count }) => {
        events.push({ ...(JSON.parse(event) as JournalEvent), atMs, count });
        this.#db.run('DELETE FROM refusal_counts WHERE event = ?', event);
      },
      ({ event }, untilMs) =>
        this.#db.run('UPDATE refusal_counts SET at_ms = ? WHERE event = ?', untilMs, event),
    );
    if (events.length === 0) return [];
    this.#write(events);
    return this.read(0);
  }
}
