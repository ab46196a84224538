import type { AuditContext } from '../../src/contract/audit-context.ts';
import { type AuditEvent, BUCKETS_MS, type Stats } from '../../src/contract/audit.ts';
import type { JournalEntry, JournalEvent } from '../../src/contract/events.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { ok, refusal, type Result, unwrap } from '../../src/contract/refusals.ts';
import type { Report, Subscriptions } from '../../src/webhooks/subscription.ts';
import type { Env } from '../env.ts';
import type { Served } from '../remote.ts';
import { auditKeptMs } from '../retention.ts';
import { rowAfter } from '../storage/pages.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import { Blocks } from './blocks.ts';
import type { RecentCursors } from './cursors.ts';
import { excerptOf, extentOf, isOnRecord } from './excerpts.ts';
import { Followers } from './followers.ts';
import { eventsIn } from './intake.ts';
import { Periods } from './periods.ts';
import type { AuditQuery, Excerpt, Extent, LedgerProtocol, RunStory } from './protocol.ts';
import { prune, pruningDueMs } from './pruning.ts';
import { storyOf } from './runs.ts';
import { LEDGER_SCHEMA } from './schema.ts';
import { listEvents, type Log } from './search.ts';
import { statsOf } from './stats.ts';
import { WebhookJobs } from './webhook-jobs.ts';

/** A workspace's audit log: a hash chain, fed in batches by every other object's journal, and followed by webhooks. */
export class Ledger extends StoredObject implements Served<LedgerProtocol> {
  readonly #log: Log = { db: this.db, blocks: new Blocks(this.db), periods: new Periods(this.db) };
  readonly #followers = new Followers(this.#log);
  readonly #webhookJobs = new WebhookJobs({
    env: this.env,
    blocks: this.#log.blocks,
    followers: this.#followers,
    commit: (work) => unwrap(this.transaction(work)),
    record: (event) => this.#add([{ ...event, atMs: Date.now() }]),
  });

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'ledger',
      schema: LEDGER_SCHEMA,
      whenAbsent: refusal('not_found', 'The audit log is empty.'),
    });
  }

  append(source: string, entries: JournalEntry[]): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, ({ nowMs }) => {
      const taken = this.#log.blocks.cursors.of(source);
      // guard: repeated-shipment-is-taken-once
      const fresh = entries.filter(({ cursor }) => cursor > taken);
      const last = fresh.at(-1);
      if (last)
        this.#add(eventsIn(source, fresh, nowMs), { [source]: { cursor: last.cursor, heardMs: nowMs } });
    });
  }

  list(query: AuditQuery): Result<Page<AuditEvent>> {
    return this.read(EVEN_IF_EMPTY, () => {
      rowAfter(query);
      return this.db.exists ? listEvents(this.#log, query) : { items: [], next: null };
    });
  }

  stats(query: Checked<'getStats'>): Result<Stats> {
    return this.read(EVEN_IF_EMPTY, () => statsOf(this.db.exists ? this.#log : undefined, query, Date.now()));
  }

  getRun(id: string): Result<RunStory> {
    return this.read(EVEN_IF_EMPTY, () => storyOf(this.db.exists ? this.#log : undefined, id));
  }

  extent(range: Checked<'exportAudit'>, audit?: AuditContext): Result<Extent> {
    return this.transaction(EVEN_IF_EMPTY, ({ nowMs }) => {
      const extent = extentOf(this.#log, range);
      const after = extent.start.seq;
      // guard: export-is-logged
      if (audit && !isOnRecord(this.#log, audit, after, nowMs))
        this.#add([{ ...audit, outcome: 'allowed', atMs: nowMs, details: { after } }]);
      return extent;
    });
  }

  excerpt(after: number, through: number): Result<Excerpt> {
    return this.read(() => excerptOf(this.#log, after, through));
  }

  setWebhooks(webhooks: Subscriptions): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, () => this.#followers.replace(webhooks));
  }

  getWebhookReports(): Result<Map<string, Report>> {
    return this.read(EVEN_IF_EMPTY, () =>
      this.db.exists ? this.#followers.reports() : new Map<string, Report>(),
    );
  }

  override async deleteForGood(): Promise<Result<boolean>> {
    const isFollowed =
      this.db.exists && !unwrap(this.transaction(({ nowMs }) => this.#followers.removeWhenCaughtUp(nowMs)));
    return isFollowed ? ok(false) : super.deleteForGood();
  }

  protected alarmJobs(): AlarmJob[] {
    return [
      ...this.#webhookJobs.all(),
      {
        name: 'pruning',
        dueMs: () => pruningDueMs(this.#log, this.#keptMs),
        run: () => this.transaction(({ nowMs }) => prune(this.#log, this.#keptMs, nowMs)),
      },
    ];
  }

  #add(events: JournalEvent[], cursors: RecentCursors = {}): void {
    this.#log.blocks.append(events, cursors, Date.now(), Math.min(BUCKETS_MS.day, this.#keptMs));
  }

  get #keptMs(): number {
    return auditKeptMs(this.env);
  }
}
