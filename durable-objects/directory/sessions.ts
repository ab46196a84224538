import type { Page } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import type { Session, Tally } from '../../src/contract/sessions.ts';
import {
  asOf,
  type Lease,
  NO_MAIL,
  type SessionTerms,
  sessionView,
  statusOf,
} from '../../src/transport/lease.ts';
import type { SessionReport } from '../session/protocol.ts';
import { type Database, IN_LIST } from '../storage/database.ts';
import { CLEANED_AFTER_MS, cleanedMsOf, Ended } from '../storage/ended.ts';
import { MOST_AT_ONCE, type Outbox, UNDELIVERED } from '../storage/outbox.ts';
import { either, type Filter, inFamily, pageByRow, where } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';

interface Row {
  lease: string;
  tally: string;
  cleanedMs: number | null;
}

type Entry = Pick<Lease, 'id' | 'from' | 'to'>;

const SELECT = `SELECT n, lease, tally, ${cleanedMsOf('sessions')} AS cleanedMs FROM sessions`;
const SELECT_ENTRY = 'SELECT id, sender AS "from", recipient AS "to" FROM sessions';

export const LIVE: Filter = ["status IN ('pending', 'active')"];
export const ENDED: Filter = [`NOT ${LIVE[0]}`];

/** The sessions that still have an object. */
export const UNCLEANED: Filter = [`${cleanedMsOf('sessions')} IS NULL`];
export const involving = (agent: string | undefined): Filter => ['sender = ? OR recipient = ?', agent, agent];

export const ofFamily = (agent: string): Filter =>
  either(inFamily('sender', agent), inFamily('recipient', agent));

const viewOf = (row: Row, nowMs: number): Session =>
  sessionView(asOf(JSON.parse(row.lease) as Lease, nowMs), JSON.parse(row.tally) as Tally, row.cleanedMs);

/** The index of sessions. Every change to a session's terms is queued for it in the same transaction. */
export class Sessions extends Store {
  readonly #outbox: Pick<Outbox<SessionTerms>, 'add'>;
  readonly #ended = new Ended(this.db);

  constructor(db: Database, outbox: Pick<Outbox<SessionTerms>, 'add'>) {
    super(db);
    this.#outbox = outbox;
  }

  add(terms: SessionTerms, madeUnder: string): void {
    const { id, from, to, openedBy, collaborationId, approved } = terms;
    this.db.run(
      `INSERT INTO sessions (id, sender, recipient, opened_by, collaboration_id, status, approved, lease, tally, made_under)
       VALUES (?, ?, ?, ?, ?, 'pending', ?, ?, ?, ?)`,
      ...[id, from, to, openedBy, collaborationId, Number(approved)],
      ...[JSON.stringify({ ...terms, route: null }), JSON.stringify(NO_MAIL), madeUnder],
    );
    this.#outbox.add(id, terms);
  }

  amend(lease: Lease, change: Partial<SessionTerms>): void {
    const amended = { ...lease, ...change, revision: lease.revision + 1 };
    this.#store(amended);
    this.#outbox.add(lease.id, amended);
  }

  /** Notes what ended a session, so that a halt or a collaboration can add up its own. */
  attribute(id: string, ender: string): void {
    this.db.run('UPDATE sessions SET ended_by = ? WHERE id = ?', ender, id);
  }

  /** The session is the judge of its route, its tally and how it ended. Until `busyUntilMs` it may change and not say so. */
  takeReport({ lease: theirs, tally, version }: SessionReport, busyUntilMs: number | null = null): void {
    const update = `UPDATE sessions SET tally = iif(report_version < ?2, ?1, tally), report_version = max(report_version, ?2),
      busy_until_ms = coalesce(?4, busy_until_ms) WHERE id = ?3 AND (report_version < ?2 OR ?4) RETURNING report_version`;
    if (this.db.number(update, JSON.stringify(tally), version, theirs.id, busyUntilMs) !== version) return;
    const ours = this.require(theirs.id);
    const lease = { ...ours, route: theirs.route, ending: theirs.ending ?? ours.ending };
    // Most reports change only the tally.
    if (JSON.stringify(lease) !== JSON.stringify(ours)) this.#store(lease);
    // It ended in another way before it heard of ours, and its cleaning counts from the ending that is shown.
    if (ours.ending && theirs.ending && ours.ending.atMs !== theirs.ending.atMs)
      this.#ended.setDue(lease.id, theirs.ending.atMs + CLEANED_AFTER_MS);
  }

  /** Those of these live sessions whose tally here may be behind. */
  busyAmong(ids: string[], nowMs: number): string[] {
    return this.ids(LIVE, [`id ${IN_LIST}`, JSON.stringify(ids)], ['busy_until_ms > ?', nowMs]);
  }

  has(id: string): boolean {
    return this.db.has('SELECT 1 FROM sessions WHERE id = ?', id);
  }

  hasAny(...filters: Filter[]): boolean {
    const [clause, ...bindings] = where(...filters);
    return this.db.has(`SELECT 1 FROM sessions WHERE ${clause}`, ...bindings);
  }

  remove(id: string): void {
    this.db.run('DELETE FROM sessions WHERE id = ?', id);
  }

  require(id: string): Lease {
    return JSON.parse(this.#row(id).lease) as Lease;
  }

  view(id: string, nowMs: number): Session {
    return viewOf(this.#row(id), nowMs);
  }

  ids(...filters: Filter[]): string[] {
    const [clause, ...bindings] = where(...filters);
    return this.db.column(`SELECT id FROM sessions WHERE ${clause} ORDER BY n`, ...bindings);
  }

  /** The live sessions that were opened under these keys. */
  madeUnder(keyIds: string[], nowMs: number): string[] {
    return this.ids(
      LIVE,
      [`made_under ${IN_LIST}`, JSON.stringify(keyIds)],
      ["lease ->> 'expiresMs' > ?", nowMs],
    );
  }

  inCollaboration(id: string): Entry[] {
    return this.db.all(`${SELECT_ENTRY} WHERE collaboration_id = ? ORDER BY n`, id);
  }

  /** The live sessions that an agent, or any that it spawned, opened for itself. */
  openedByFamily(agent: string): Entry[] {
    const [clause, ...bindings] = where(LIVE, ["opened_by = 'agent'"], inFamily('sender', agent));
    return this.db.all(`${SELECT_ENTRY} WHERE ${clause}`, ...bindings);
  }

  /** The oldest of the pair's approved sessions, so that a retry by name meets its first attempt. */
  best(from: string, to: string): string | undefined {
    const query = `SELECT id FROM sessions WHERE sender = ? AND recipient = ? AND ${LIVE[0]} ORDER BY approved DESC, n LIMIT 1`;
    return this.db.column<string>(query, from, to)[0];
  }

  newest(from: string, to: string): string[] {
    return this.db.column(
      'SELECT id FROM sessions WHERE sender = ? AND recipient = ? ORDER BY n DESC LIMIT 3',
      from,
      to,
    );
  }

  /** Some of the sessions in a scope that have not confirmed their latest terms. */
  unconfirmed(scope: Filter[]): string[] {
    const [clause, ...bindings] = where([`id ${UNDELIVERED}`], ...scope);
    return this.db.column(`SELECT id FROM sessions WHERE ${clause} LIMIT ${MOST_AT_ONCE}`, ...bindings);
  }

  sum(...filters: Filter[]): Tally {
    const [clause, ...bindings] = where(...filters);
    const sums = Object.keys(NO_MAIL).map((count) => `coalesce(sum(tally ->> '${count}'), 0) AS ${count}`);
    return (
      this.db.first<Tally>(`SELECT ${sums.join(', ')} FROM sessions WHERE ${clause}`, ...bindings) ?? NO_MAIL
    );
  }

  /** A `party` sees only its own. */
  list(query: Checked<'listSessions'>, party: string | undefined, nowMs: number): Page<Session> {
    const filters: Filter[] = [
      ['sender = ?', query.from],
      ['recipient = ?', query.to],
      ['status = ?', query.status],
      ['approved = ?', query.approved === undefined ? undefined : Number(query.approved)],
      ['collaboration_id = ?', query.collaborationId],
      ['ended_by = ?', query.endedBy],
      ...(query.family === undefined ? [] : [ofFamily(query.family)]),
      involving(query.agent),
      involving(party),
    ];
    return pageByRow(this.db, SELECT, query, (row: Row) => viewOf(row, nowMs), ...filters);
  }

  #row(id: string): Row {
    const row = this.db.first<Row>(`${SELECT} WHERE id = ?`, id);
    return row ?? refuse('not_found', 'There is no such session.');
  }

  #store(lease: Lease): void {
    const update = 'UPDATE sessions SET lease = ?, status = ?, approved = ? WHERE id = ?';
    this.db.run(update, JSON.stringify(lease), statusOf(lease), Number(lease.approved), lease.id);
    if (lease.ending) this.#ended.add(lease.id, lease.ending.atMs + CLEANED_AFTER_MS);
  }
}
