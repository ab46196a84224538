import { Cell } from './cell.ts';
import type { Database } from './database.ts';
import { logFault } from './faults.ts';

/** Work that an object does when its time comes. */
export interface Chore {
  name: string;
  /** Derived from stored rows. Null when there is nothing to do. */
  dueMs(): number | null;
  /** Does one bounded batch. If more is due, the alarm comes straight back. */
  run(nowMs: number): void | Promise<void>;
}

const BACKOFF_MS = { first: 1000, most: 300_000 };

/** The runtime refuses an alarm that is centuries away. One that rings early only sets itself again. */
const LONGEST_SLEEP_MS = 366 * 24 * 3_600_000;

export const backoffMs = (failures: number): number =>
  Math.min(BACKOFF_MS.first * 2 ** failures, BACKOFF_MS.most);

export function earliest(...times: (number | null)[]): number | null {
  const known = times.filter((time) => time !== null);
  return known.length > 0 ? Math.min(...known) : null;
}

type Setbacks = Partial<Record<string, { failures: number; untilMs: number }>>;

/** Shares an object's one alarm among its chores. */
export class Schedule {
  readonly #storage: DurableObjectStorage;
  readonly #db: Database;
  readonly #chores: () => Chore[];
  /** Stored, because an idle object forgets within seconds and would then retry at full speed forever. */
  readonly #setbacks: Cell<Setbacks>;
  /** What this instance last set. A new instance knows nothing, and so sets the alarm on its first commit. */
  #armedMs = Infinity;
  #ringing = false;

  constructor(storage: DurableObjectStorage, db: Database, chores: () => Chore[]) {
    this.#storage = storage;
    this.#db = db;
    this.#chores = chores;
    this.#setbacks = new Cell(db, 'setbacks');
  }

  /**
   * Call it with no await since the write that made the work, and the two commit together. If that work can wait
   * `patienceMs` and the alarm is set to ring by then, no chore has to be asked.
   */
  arm(patienceMs = 0): void {
    if (this.#ringing || this.#armedMs <= Date.now() + patienceMs) return;
    const dueMs = earliest(...this.#chores().map((chore) => this.#dueMs(chore)));
    // An alarm that is too early is left alone: moving it costs a row, and it sets itself right when it rings.
    if (dueMs === null || this.#armedMs <= dueMs) return;
    this.#armedMs = dueMs;
    void this.#storage.setAlarm(Math.max(1, Math.min(dueMs, Date.now() + LONGEST_SLEEP_MS)));
  }

  /** The alarm handler. A chore that throws is put off by itself, so the platform's few retries are never needed. */
  async ring(): Promise<void> {
    const startMs = Date.now();
    this.#ringing = true;
    try {
      await Promise.all(this.#chores().map((chore) => this.#runIfDue(chore)));
      // workerd loses an alarm that is set for the same millisecond as the one that is ringing.
      if (Date.now() === startMs) await scheduler.wait(1);
    } finally {
      this.#ringing = false;
      this.#armedMs = Infinity;
      this.arm();
      this.#db.cells.store();
    }
  }

  async #runIfDue(chore: Chore): Promise<void> {
    const nowMs = Date.now();
    try {
      if (nowMs < this.#restsUntilMs(chore) || nowMs < (chore.dueMs() ?? Infinity)) return;
      await chore.run(nowMs);
      if (this.#known()[chore.name]) this.#note(chore, undefined);
    } catch (fault) {
      logFault(`the ${chore.name} chore`, fault);
      const failures = this.#known()[chore.name]?.failures ?? 0;
      this.#note(chore, { failures: failures + 1, untilMs: Date.now() + backoffMs(failures) });
    }
  }

  #dueMs(chore: Chore): number | null {
    try {
      const dueMs = chore.dueMs();
      return dueMs === null ? null : Math.max(dueMs, this.#restsUntilMs(chore));
    } catch {
      // The alarm meets the same fault, logs it and backs off. The commit that asked must not fail for it.
      return Math.max(Date.now(), this.#restsUntilMs(chore));
    }
  }

  #restsUntilMs(chore: Chore): number {
    return this.#known()[chore.name]?.untilMs ?? 0;
  }

  #known(): Setbacks {
    return this.#setbacks.get() ?? {};
  }

  #note(chore: Chore, setback: Setbacks[string]): void {
    this.#setbacks.note({ ...this.#known(), [chore.name]: setback });
  }
}
