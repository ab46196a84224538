import type { Dispatched, Notice } from '../session/protocol.ts';
import { IN_LIST, LIMIT } from '../storage/database.ts';
import { where } from '../storage/pages.ts';
import { backoffMs } from '../storage/schedule.ts';
import { Store } from '../storage/store.ts';

/** A registration is overtaken by seconds at most, so only the latest endings need remembering. */
const TOMBSTONES_KEPT = 10_000;

/** A notice starts a push at once. The alarm follows this much later, in case the object was reset in between. */
export const FALLBACK_PUSH_MS = 1000;

const PLACES_PER_MS = 1000;
/** Longer than the Worker waits for a poll. */
const RECENT_MS = 120_000;

export const sessionsOf = (messages: Dispatched[]): string[] => [
  ...new Set(messages.map((message) => message.sessionId)),
];

/** A session that is served twice in a row within this time is busy. A flag this old still leaves the push its time. */
const BUSY_MS = FALLBACK_PUSH_MS / 2;

const QUEUE_INDEX = 'sessions_flagged ON sessions (flagged_ms, place) WHERE flagged_ms IS NOT NULL';

/** The queue's index bills a row each time that a flag goes up. Reading this few sessions costs far less. */
const SESSIONS_WITHOUT_INDEX = { from: 8, upTo: 16 };

/** The sessions that lead to this agent, and a queue of those that have mail. Being served sends one to the back. */
export class ReadySessions extends Store {
  #lastPlace = 0;
  #lastServed = { id: '', atMs: 0 };
  /**
   * A busy session that has no mail. Its stored flag stays up, which saves two rows for each message that follows.
   * Forgetting this costs one empty pull.
   */
  #emptied = '';

  register(id: string, sender: string): void {
    if (this.db.has('SELECT 1 FROM ended_sessions WHERE id = ?', id)) return;
    this.db.run('INSERT OR IGNORE INTO sessions (id, sender) VALUES (?, ?)', id, sender);
    this.#fitIndex();
  }

  /** Leaves a tombstone, in case the ending has overtaken the registration. */
  forget(id: string): void {
    this.db.run('DELETE FROM sessions WHERE id = ?', id);
    this.db.run('DELETE FROM holdings WHERE session_id = ?', id);
    const n = this.db.number('INSERT OR IGNORE INTO ended_sessions (id) VALUES (?) RETURNING n', id);
    if (n !== null) this.db.run('DELETE FROM ended_sessions WHERE n <= ?', n - TOMBSTONES_KEPT);
    this.#fitIndex();
  }

  /** A session that has ended since it answered may have told its owner so. Its mail goes no further. */
  stillWanted(messages: Dispatched[]): Dispatched[] {
    const live = sessionsOf(messages).filter((id) => this.db.has('SELECT 1 FROM sessions WHERE id = ?', id));
    return messages.filter(({ sessionId }) => live.includes(sessionId));
  }

  registered(): string[] {
    return this.db.column('SELECT id FROM sessions');
  }

  /** A session that is already in the queue keeps its place. */
  raise(id: string, number: number, nowMs: number): void {
    if (id === this.#emptied) return this.#raiseEmptied(number, nowMs);
    this.db.run(
      `UPDATE sessions SET notice = ?1, place = iif(flagged_ms IS NULL, ?2, place), flagged_ms = min(coalesce(flagged_ms, ?3), ?3)
       WHERE id = ?4 AND notice < ?1`,
      ...[number, this.#place(nowMs), nowMs, id],
    );
  }

  /** Takes a session's answer to a pull. If a newer notice came meanwhile, the answer is stale and the flag stays. */
  served(id: string, { hasMail, number }: Notice, nowMs: number): void {
    const isBusy = id === this.#lastServed.id && nowMs - this.#lastServed.atMs < BUSY_MS;
    this.#lastServed = { id, atMs: nowMs };
    const current =
      'SELECT 1 FROM sessions WHERE id = ? AND notice = ? AND flagged_ms IS NOT NULL AND NOT failures';
    if (isBusy && !hasMail && this.db.has(current, id, number)) return void (this.#emptied = id);
    if (id === this.#emptied) this.#emptied = '';
    const update =
      'UPDATE sessions SET notice = ?1, flagged_ms = ?2, place = ?3, failures = 0 WHERE id = ?4 AND notice <= ?1';
    this.db.run(update, number, hasMail ? nowMs : null, this.#place(nowMs), id);
  }

  /** A session that does not answer rests, so that it holds up no other. */
  failed(id: string, nowMs: number): void {
    if (id === this.#emptied) this.#emptied = '';
    const failures = this.db.number('SELECT failures FROM sessions WHERE id = ?', id) ?? 0;
    this.db.run(
      'UPDATE sessions SET failures = failures + 1, flagged_ms = ? WHERE id = ?',
      nowMs + backoffMs(failures),
      id,
    );
  }

  next(most: number, nowMs: number, senders?: string[]): string[] {
    const [clause, ...bindings] = this.#flagged(senders);
    const query = `SELECT id FROM sessions WHERE ${clause} AND flagged_ms <= ? ORDER BY flagged_ms, place ${LIMIT}`;
    return this.db.column(query, ...bindings, nowMs, most);
  }

  /** Those that a poll of the last minutes may have taken mail from. One whose answer is not in yet is still flagged. */
  recentlyPulled(nowMs: number): string[] {
    const since = (nowMs - RECENT_MS) * PLACES_PER_MS;
    return this.db.column('SELECT id FROM sessions WHERE flagged_ms IS NOT NULL OR place > ?', since);
  }

  /** From when some session is worth asking. */
  firstMs(senders?: string[]): number | null {
    const [clause, ...bindings] = this.#flagged(senders);
    return this.db.number(`SELECT min(flagged_ms) FROM sessions WHERE ${clause}`, ...bindings);
  }

  #fitIndex(): void {
    const { from, upTo } = SESSIONS_WITHOUT_INDEX;
    const count = this.db.column(`SELECT 1 FROM sessions LIMIT ${upTo + 1}`).length;
    if (count <= from) this.db.run('DROP INDEX IF EXISTS sessions_flagged');
    if (count > upTo) this.db.run(`CREATE INDEX IF NOT EXISTS ${QUEUE_INDEX}`);
  }

  #flagged(senders: string[] | undefined): ReturnType<typeof where> {
    return where(
      ['flagged_ms IS NOT NULL'],
      ['id != ?', this.#emptied],
      [`sender ${IN_LIST}`, senders && JSON.stringify(senders)],
    );
  }

  /** It keeps its old place only if that overtakes nobody. */
  #raiseEmptied(number: number, nowMs: number): void {
    const id = this.#emptied;
    const update = 'UPDATE sessions SET notice = ?1 WHERE id = ?2 AND notice < ?1 RETURNING flagged_ms';
    const flaggedMs = this.db.number(update, number, id);
    if (flaggedMs === null) return;
    const keepsPlace = nowMs - flaggedMs < BUSY_MS && this.firstMs() === null;
    this.#emptied = '';
    if (!keepsPlace)
      this.db.run(
        'UPDATE sessions SET flagged_ms = ?, place = ? WHERE id = ?',
        nowMs,
        this.#place(nowMs),
        id,
      );
  }

  /** Orders sessions that were flagged in the same millisecond, and keeps up with the clock. */
  #place(nowMs: number): number {
    return (this.#lastPlace = Math.max(this.#lastPlace + 1, nowMs * PLACES_PER_MS));
  }
}
