import { logFault } from '../faults.ts';
import { BATCH } from './batches.ts';
import type { Database } from './database.ts';
import { type AlarmJob, backoffMs } from './schedule.ts';

/**
 * Carries an effect to another object, and throws if it did not arrive. It may return what to do with the answer,
 * which is committed together with the effect's removal.
 */
export type Deliver<Effect> = (effect: Effect, key: string) => Promise<(() => void) | void>;

interface Row {
  key: string;
  effect: string;
  failures: number;
  dueMs: number;
}

/** Keeps a request well inside the platform's 1,000 subrequests. The alarm takes what is left. */
const BATCHES_AT_ONCE = 4;
export const MOST_AT_ONCE = BATCHES_AT_ONCE * BATCH.calls;

/** After this long a request starts no further batch, so that it answers before its own caller gives up. */
const REQUEST_WAIT_MS = 5000;

/** Matches a column against the keys of the effects that have not arrived. */
export const UNDELIVERED = 'IN (SELECT key FROM outbox)';

/** The waiting keys that are listed in ?1, and those that start with something listed there. */
const EACH_LISTED = 'SELECT o.key FROM json_each(?1) p CROSS JOIN outbox o';
const WITH_KEYS = `${EACH_LISTED} WHERE o.key = p.value`;
const WITH_PREFIXES = `${EACH_LISTED} WHERE o.key >= p.value AND o.key < p.value || char(1114111)`;

/** A batch of them, less those in ?2, that has failed least. Only failed ones are sorted, or each batch would read all. */
function nextBatchOf(owed: string): string {
  const untried = `${owed} AND o.key NOT IN (SELECT value FROM json_each(?2))`;
  const failed = `${untried} AND failures > 0 ORDER BY failures LIMIT ${BATCH.calls}`;
  return `key IN (${untried} AND failures = 0 UNION ALL SELECT key FROM (${failed}) LIMIT ${BATCH.calls}) ORDER BY failures`;
}

/**
 * Effects on other objects. Each is stored with the change that causes it, tried at once, and then by alarm until it
 * arrives. It may arrive twice or out of order, so receivers are idempotent. One that has an `untilMs` is dropped then.
 */
export class Outbox<Effect> implements AlarmJob {
  readonly name = 'outbox';
  readonly #db: Database;
  readonly #commit: (work: () => void) => void;
  readonly #deliver: Deliver<Effect>;
  readonly #underWay = new Map<string, Promise<boolean>>();

  constructor(db: Database, commit: (work: () => void) => void, deliver: Deliver<Effect>) {
    this.#db = db;
    this.#commit = commit;
    this.#deliver = deliver;
  }

  /** Replaces whatever waits under the same key, so the newer effect must say all that the older did. */
  add(key: string, effect: Effect, dueMs = Date.now()): void {
    const insert = 'INSERT OR REPLACE INTO outbox (key, effect, due_ms) VALUES (?, ?, ?)';
    this.#db.run(insert, key, JSON.stringify(effect), dueMs);
  }

  remove(key: string): void {
    this.#db.run('DELETE FROM outbox WHERE key = ?', key);
  }

  /** Tries these keys now, and says whether all of them have arrived. */
  async deliver(keys: string[]): Promise<boolean> {
    return this.dueMs() === null || this.#deliverWhere(WITH_KEYS, JSON.stringify(keys));
  }

  /** The same, for every key that starts with one of the prefixes. */
  async deliverUnder(prefixes: string | string[]): Promise<boolean> {
    if (this.dueMs() === null) return true;
    const isOwed = (prefix: string): boolean => this.#db.has(WITH_PREFIXES, JSON.stringify([prefix]));
    // There may be too many for one statement, and nearly all have arrived.
    const owed = [prefixes].flat().filter(isOwed);
    return owed.length === 0 || this.#deliverWhere(WITH_PREFIXES, JSON.stringify(owed));
  }

  dueMs(): number | null {
    return this.#db.minimum('SELECT min(due_ms) FROM outbox');
  }

  async run(nowMs: number): Promise<void> {
    await this.#tryBatch('due_ms <= ? ORDER BY due_ms', nowMs);
  }

  async #deliverWhere(owed: string, binding: string): Promise<boolean> {
    const untilMs = Date.now() + REQUEST_WAIT_MS;
    const failed: string[] = [];
    for (let batch = 0; batch < BATCHES_AT_ONCE; batch++) {
      failed.push(...(await this.#tryBatch(nextBatchOf(owed), binding, JSON.stringify(failed))));
      if (!this.#db.has(owed, binding)) return true;
      if (Date.now() >= untilMs) break;
    }
    return false;
  }

  /** Returns the keys of those that did not arrive. */
  async #tryBatch(clause: string, ...bindings: (string | number)[]): Promise<string[]> {
    const query = `SELECT key, effect, failures, due_ms AS dueMs FROM outbox WHERE ${clause} LIMIT ${BATCH.calls}`;
    const rows = this.#db.batch<Row>(BATCH.bytes, (row) => row.effect.length, query, ...bindings);
    const arrived = await Promise.all(rows.map((row) => this.#tryOnce(row)));
    return rows.filter((_, index) => !arrived[index]).map((row) => row.key);
  }

  /** A request and the alarm that want the same effect share one call. */
  #tryOnce(row: Row): Promise<boolean> {
    const name = `${row.key} ${row.effect}`;
    let attempt = this.#underWay.get(name);
    if (!attempt) {
      attempt = this.#carry(row).finally(() => this.#underWay.delete(name));
      this.#underWay.set(name, attempt);
    }
    return attempt;
  }

  // Both statements match the effect as well as the key: it may have been replaced during the call.
  async #carry({ key, effect, failures, dueMs }: Row): Promise<boolean> {
    try {
      const parsed = JSON.parse(effect) as Effect & { untilMs?: number };
      const withAnswer =
        Date.now() > (parsed.untilMs ?? Infinity) ? undefined : await this.#deliver(parsed, key);
      this.#commit(() => {
        this.#db.run('DELETE FROM outbox WHERE key = ? AND effect = ?', key, effect);
        withAnswer?.();
      });
      return true;
    } catch (fault) {
      logFault(`the effect ${key}`, fault);
      // A try ahead of its time is free, or an owner who kept asking would push the alarm's own try minutes away.
      if (Date.now() < dueMs) return false;
      const putOff = 'UPDATE outbox SET failures = failures + 1, due_ms = ? WHERE key = ? AND effect = ?';
      this.#commit(() => this.#db.run(putOff, Date.now() + backoffMs(failures), key, effect));
      return false;
    }
  }
}
