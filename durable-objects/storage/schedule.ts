import { type Result, unwrap } from '../../src/contract/refusals.ts';
import { waitAtMost } from '../../src/upstream/waiting.ts';
import { logFault } from '../faults.ts';
import { Cell } from './cell.ts';
import type { Database } from './database.ts';

/** Work that an object does when its time comes. */
export interface AlarmJob {
  name: string;
  /** Derived from stored rows. Null when there is nothing to do. */
  dueMs(): number | null;
  /** Does one bounded batch. If more is due, the alarm comes straight back. */
  run(nowMs: number): void | Result<unknown> | Promise<void>;
}

const BACKOFF_MS = { first: 1000, most: 300_000 };

/** The runtime refuses an alarm that is centuries away. One that fires early only sets itself again. */
const LONGEST_SLEEP_MS = 366 * 24 * 3_600_000;

export const backoffMs = (failures: number): number =>
  Math.min(BACKOFF_MS.first * 2 ** failures, BACKOFF_MS.most);

export function earliest(...times: (number | null)[]): number | null {
  const known = times.filter((time) => time !== null);
  return known.length > 0 ? Math.min(...known) : null;
}

/** The alarm waits this long for its jobs. A slower one goes on by itself, and the alarm is free for the others. */
const QUICK_MS = 100;
/** While such a job runs, an alarm stays set, in case the object is reset before the job ends. */
const WATCHDOG_MS = 30_000;

type Backoffs = Partial<Record<string, { failures: number; untilMs: number }>>;

/** Shares an object's one alarm among its jobs, each of which runs, fails and backs off by itself. */
export class Schedule {
  readonly #ctx: DurableObjectState;
  readonly #db: Database;
  readonly #jobs: () => AlarmJob[];
  /** Stored, because an idle object forgets within seconds and would then retry at full speed forever. */
  readonly #backoffs: Cell<Backoffs>;
  readonly #running = new Set<string>();
  /** What this instance last set. A new instance knows nothing, and so sets the alarm on its first commit. */
  #armedMs = Infinity;
  #isInAlarm = false;

  constructor(ctx: DurableObjectState, db: Database, jobs: () => AlarmJob[]) {
    this.#ctx = ctx;
    this.#db = db;
    this.#jobs = jobs;
    this.#backoffs = new Cell(db, 'setbacks');
  }

  get isBusy(): boolean {
    return this.#isInAlarm || this.#running.size > 0;
  }

  /**
   * Call it with no await since the write that made the work, and the two commit together. If that work can wait
   * `slackMs` and the alarm is set for then or sooner, no job has to be asked.
   */
  arm(slackMs = 0): void {
    if (this.#isInAlarm || this.#armedMs <= Date.now() + slackMs) return;
    const dueMs = earliest(...this.#jobs().map((job) => this.#dueMs(job)));
    // An alarm that is too early is left alone: moving it costs a row, and it sets itself right when it fires.
    if (dueMs === null || this.#armedMs <= dueMs) return;
    this.#armedMs = dueMs;
    const atMs = Math.max(1, Math.min(dueMs, Date.now() + LONGEST_SLEEP_MS));
    // Code can run on for a moment in an object that has been reset, whose storage refuses everything.
    this.#ctx.storage.setAlarm(atMs).catch((fault: unknown) => {
      this.#armedMs = Infinity;
      logFault('setting the alarm', fault);
    });
  }

  /** The alarm handler. A job that throws is put off by itself, so the platform's few retries are never needed. */
  async runDueJobs(): Promise<void> {
    const startMs = Date.now();
    this.#isInAlarm = true;
    const idle = this.#jobs().filter(({ name }) => !this.#running.has(name));
    const runs = Promise.all(idle.map((job) => this.#runIfDue(job)));
    this.#ctx.waitUntil(runs);
    try {
      await waitAtMost(QUICK_MS, runs);
      // workerd loses an alarm that is set for the same millisecond as the one that is running.
      if (Date.now() === startMs) await scheduler.wait(1);
    } finally {
      this.#isInAlarm = false;
      this.#armedMs = Infinity;
      this.#armAndStore();
    }
  }

  async #runIfDue(job: AlarmJob): Promise<void> {
    const nowMs = Date.now();
    try {
      if (nowMs < this.#backoffEndsMs(job) || nowMs < (job.dueMs() ?? Infinity)) return;
      this.#running.add(job.name);
      const outcome = await job.run(nowMs);
      if (outcome) unwrap(outcome);
      if (this.#backoffs.get()?.[job.name]) this.#note(job, undefined);
    } catch (fault) {
      logFault(`the ${job.name} job`, fault);
      const failures = this.#backoffs.get()?.[job.name]?.failures ?? 0;
      this.#note(job, { failures: failures + 1, untilMs: Date.now() + backoffMs(failures) });
    }
    this.#running.delete(job.name);
    if (!this.#isInAlarm) this.#armAndStore();
  }

  #armAndStore(): void {
    this.arm();
    this.#db.cells.store();
  }

  #dueMs(job: AlarmJob): number | null {
    if (this.#running.has(job.name)) return Date.now() + WATCHDOG_MS;
    try {
      const dueMs = job.dueMs();
      return dueMs === null ? null : Math.max(dueMs, this.#backoffEndsMs(job));
    } catch {
      // The alarm meets the same fault, logs it and backs off. The commit that asked must not fail for it.
      return Math.max(Date.now(), this.#backoffEndsMs(job));
    }
  }

  #backoffEndsMs({ name }: AlarmJob): number {
    return this.#backoffs.get()?.[name]?.untilMs ?? 0;
  }

  #note({ name }: AlarmJob, backoff: Backoffs[string]): void {
    this.#backoffs.note({ ...this.#backoffs.get(), [name]: backoff });
  }
}
