import { Id } from '../../src/contract/fields.ts';
import { utf8Length } from '../../src/contract/json.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { DeliveryState } from '../../src/contract/messages.ts';
import type { OrderedQuery, Tally } from '../../src/contract/sessions.ts';
import { isMinted } from '../../src/crypto/ids.ts';
import { isFinal, isReady, type Progress } from '../../src/transport/delivery.ts';
import { NO_MAIL } from '../../src/transport/lease.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import { BATCH } from '../storage/batches.ts';
import { IN_LIST, LIMIT } from '../storage/database.ts';
import { onward, where } from '../storage/pages.ts';
import { Store } from '../storage/store.ts';

/** A delivery without its payload. */
export interface Stored extends Progress {
  seq: number;
  messageId: string;
  createdMs: number;
  /** 1 if the session was pending when it was accepted. */
  parked: number;
  purpose: string;
  traceId: string;
  /** The sender's audit context, as JSON. Transport copies it into events and never looks inside. */
  context: string;
  /** This and the next are 0 once erased, as no JSON text is. */
  payloadBytes: number;
  replyBytes: number | null;
}

type Accepted = Omit<Stored, keyof Progress | 'replyBytes'> & { expiresMs: number; payload: string };

const SELECT = `SELECT seq, message_id AS messageId, state, attempts, strikes, retries, due_ms AS dueMs, ack_ms AS ackMs,
  holder, created_ms AS createdMs, expires_ms AS expiresMs, first_dispatched_ms AS firstDispatchedMs,
  finished_ms AS finishedMs, reason, parked, purpose, trace_id AS traceId, context,
  payload_bytes AS payloadBytes, reply_bytes AS replyBytes FROM deliveries`;

const UNFINISHED = 'INDEXED BY deliveries_unfinished WHERE finished_ms IS NULL';

/**
 * Mail goes out in the order accepted, which is mostly the order in which it expires, so one index entry serves both.
 * A message that expires before an earlier one, or that is offered again, bills a second entry.
 */
const READY = {
  inExpiryOrder: `${UNFINISHED} AND ready = 2`,
  others: 'INDEXED BY deliveries_ready WHERE ready = 1',
};

const INSERT = `INSERT INTO deliveries (seq, message_id, state, ready, wake_ms, expires_ms, created_ms, parked, purpose,
    trace_id, context, payload_bytes, payload)
  VALUES (?1, ?2, 'queued', iif(EXISTS (SELECT 1 FROM deliveries ${READY.inExpiryOrder} AND wake_ms > ?3), 1, 2),
    ?3, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)`;

/** With the values spelled out, SQLite reads only the first rows of each. */
const BY_WAKING = `${UNFINISHED} AND ready IN (0, 1, 2)`;

const KEPT_MS = LIMITS.keptSeconds.finished * 1000;
const UNREAD_REPLY_KEPT_MS = LIMITS.keptSeconds.unreadReply * 1000;

const weight = (row: Stored): number => row.payloadBytes + (row.replyBytes ?? 0);

/** When the alarm next has business with it: its deadline, its retry, its expiry, or once finished its removal. */
const wakeMs = ({ finishedMs, dueMs, expiresMs }: Progress): number =>
  finishedMs === null ? Math.min(dueMs ?? expiresMs, expiresMs) : finishedMs + KEPT_MS;

/** The SQL of a session's deliveries and their replies. */
export class Deliveries extends Store {
  /** No stored id of `nextMessageId`'s form sorts after this. Those rise, so most sends need no look for a repeat. */
  #greatestId: string | undefined;

  insert(message: Accepted): void {
    const { seq, messageId, createdMs, expiresMs, parked, purpose, traceId, context, payloadBytes, payload } =
      message;
    // guard: greatest-id-follows-each-write
    if (!this.#mayHave(messageId)) this.#greatestId = messageId;
    this.db.run(
      INSERT,
      seq,
      messageId,
      expiresMs,
      createdMs,
      parked,
      purpose,
      traceId,
      context,
      payloadBytes,
      payload,
    );
  }

  update(seq: number, progress: Progress): void {
    const { state, attempts, strikes, retries, dueMs, ackMs, holder, firstDispatchedMs, finishedMs, reason } =
      progress;
    this.db.run(
      `UPDATE deliveries SET ready = ?, wake_ms = ?, set_aside = 0, state = ?, attempts = ?, strikes = ?, retries = ?,
         due_ms = ?, ack_ms = ?, holder = ?, first_dispatched_ms = ?, finished_ms = ?, reason = ? WHERE seq = ?`,
      ...[Number(isReady(progress)), wakeMs(progress), state, attempts, strikes, retries],
      ...[dueMs, ackMs, holder, firstDispatchedMs, finishedMs, reason, seq],
    );
  }

  setAside(seq: number, untilMs: number): void {
    this.db.run('UPDATE deliveries SET ready = 0, set_aside = 1, wake_ms = ? WHERE seq = ?', untilMs, seq);
  }

  find(messageId: string): Stored | undefined {
    return this.db.first(`${SELECT} WHERE message_id = ?`, messageId);
  }

  findAll(messageIds: string[]): Stored[] {
    if (!messageIds.some((id) => this.#mayHave(id))) return [];
    // Most sends are of one message, and a list takes twice as long to match.
    if (messageIds.length === 1) return this.db.all(`${SELECT} WHERE message_id = ?`, ...messageIds);
    return this.db.all(`${SELECT} WHERE message_id ${IN_LIST}`, JSON.stringify(messageIds));
  }

  payload(seq: number): string {
    return this.db.column<string>('SELECT payload FROM deliveries WHERE seq = ?', seq)[0] ?? 'null';
  }

  /** Undefined unless the payload has one that could be an id. */
  contextId(seq: number): string | undefined {
    const query = `SELECT payload ->> '$.contextId' AS id FROM deliveries
      WHERE seq = ? AND json_type(payload, '$.contextId') = 'text'`;
    return Id.safeParse(this.db.column<string>(query, seq)[0]).data;
  }

  newest(most: number, mostBytes: number): Stored[] {
    return this.db.batch(
      mostBytes,
      (row: Stored) => row.payloadBytes,
      `${SELECT} ORDER BY seq DESC ${LIMIT}`,
      most,
    );
  }

  /** A page of the rows in these states, and one more if there is one. */
  page(query: OrderedQuery, states: DeliveryState[]): Stored[] {
    // The backlog is bounded and the history is not, so a search for the one does not read the other.
    const among = states.some(isFinal) ? 'WHERE' : `${UNFINISHED} AND`;
    const [clause, ...bindings] = where(onward('seq', query), [`state ${IN_LIST}`, JSON.stringify(states)]);
    return this.db.all(
      `${SELECT} ${among} ${clause} ORDER BY seq ${query.order} LIMIT ?`,
      ...bindings,
      query.limit + 1,
    );
  }

  hasReady(): boolean {
    return this.db.hasCached(`SELECT 1 FROM deliveries ${UNFINISHED} AND ready > 0 LIMIT 1`);
  }

  /** What is next to go out, in the order accepted. */
  ready(most: number, mostBytes: number): Stored[] {
    const firsts = `SELECT * FROM (SELECT seq FROM deliveries ${READY.inExpiryOrder} ORDER BY wake_ms, seq ${LIMIT})
      UNION ALL SELECT * FROM (SELECT seq FROM deliveries ${READY.others} ORDER BY seq ${LIMIT})`;
    const query = `${SELECT} WHERE seq IN (${firsts}) ORDER BY seq ${LIMIT}`;
    return this.db.batch(mostBytes, weight, query, most, most, most);
  }

  /** What is in flight wakes within the longest ack deadline, so the backlog behind it is not read. */
  unacknowledgedBy(holder: string, nowMs: number): Stored[] {
    const soon = `${SELECT} ${UNFINISHED} AND ready = 0 AND wake_ms <= ?`;
    const latestMs = nowMs + LIMITS.ackSeconds.most * 1000;
    return this.db.all(
      `${soon} AND state = 'dispatched' AND instr(holder || '/', ?) = 1`,
      latestMs,
      `${holder}/`,
    );
  }

  /** A batch of unfinished rows whose time has come. After an ending, every row's has, unless it was set aside. */
  due(nowMs: number, ended: boolean): Stored[] {
    const clause = ended ? '(wake_ms <= ? OR NOT set_aside)' : 'wake_ms <= ?';
    const query = `${SELECT} ${BY_WAKING} AND ${clause} ORDER BY wake_ms LIMIT ${BATCH.rows}`;
    return this.db.batch(BATCH.bytes, weight, query, nowMs);
  }

  nextDueMs(endedMs: number | undefined): number | null {
    if (
      endedMs !== undefined &&
      this.db.hasCached(`SELECT 1 FROM deliveries ${UNFINISHED} AND NOT set_aside LIMIT 1`)
    )
      return endedMs;
    return this.db.minimum(`SELECT wake_ms FROM deliveries ${BY_WAKING} ORDER BY wake_ms LIMIT 1`);
  }

  nextRemovalMs(): number | null {
    return this.db.minimum('SELECT min(wake_ms) FROM deliveries WHERE finished_ms IS NOT NULL');
  }

  removeOld(nowMs: number): void {
    const query = `${SELECT} WHERE finished_ms IS NOT NULL AND wake_ms <= ? ORDER BY wake_ms LIMIT ${BATCH.rows}`;
    const seqs = JSON.stringify(this.db.batch(BATCH.bytes, weight, query, nowMs).map((row) => row.seq));
    this.db.run(`DELETE FROM deliveries WHERE seq ${IN_LIST}`, seqs);
    this.db.run(`DELETE FROM replies WHERE seq ${IN_LIST}`, seqs);
  }

  /** The delivery must be finished already. */
  addReply(seq: number, payload: string, traceId: string, nowMs: number): void {
    this.db.run('INSERT INTO replies VALUES (?, ?, ?, ?)', seq, payload, traceId, nowMs);
    this.db.run(
      'UPDATE deliveries SET reply_bytes = ?, wake_ms = ? WHERE seq = ?',
      utf8Length(payload),
      nowMs + UNREAD_REPLY_KEPT_MS,
      seq,
    );
  }

  reply(seq: number): string {
    return this.db.column<string>('SELECT payload FROM replies WHERE seq = ?', seq)[0] ?? 'null';
  }

  /** True the first time. */
  markReplyRead(seq: number, nowMs: number): boolean {
    const update = `UPDATE deliveries SET wake_ms = min(wake_ms, ?), reply_read = 1
      WHERE seq = ? AND reply_read IS NULL RETURNING seq`;
    return this.db.number(update, nowMs + KEPT_MS, seq) !== null;
  }

  // One run's mail. All of it is found by index, so other runs' mail costs nothing.

  /** `isLive` is whether the session is: its ending has stopped everything already. */
  tallyOfRun(traceId: string, isLive: boolean): Tally {
    const [left, unfinished] = ['first_dispatched_ms IS NOT NULL', 'finished_ms IS NULL'];
    const query = `SELECT count(*) FILTER (WHERE ?2 AND ${unfinished} AND NOT ${left}) AS stopped,
      count(*) FILTER (WHERE ${left} AND (${unfinished} OR state = 'revoked')) AS exposed,
      count(*) FILTER (WHERE ${left} AND state IN ('runtime_acked', 'failed')) AS delivered
      FROM deliveries WHERE trace_id = ?1`;
    return this.db.first<Tally>(query, traceId, Number(isLive)) ?? NO_MAIL;
  }

  unfinishedOfStoppedRuns(): Pick<Tally, 'stopped' | 'exposed'> {
    const query = `SELECT count(*) - count(first_dispatched_ms) AS stopped, count(first_dispatched_ms) AS exposed
      FROM deliveries INDEXED BY deliveries_by_run WHERE trace_id IN (SELECT id FROM stopped_runs) AND finished_ms IS NULL`;
    return this.db.first(query) ?? NO_MAIL;
  }

  hasReplyOfRun(traceId: string): boolean {
    return this.db.has('SELECT 1 FROM replies WHERE trace_id = ?', traceId);
  }

  /** A batch of the rows that a stop has yet to recall or erase. */
  toRecall({ id, eraseFromMs }: RunStop, afterSeq: number): Stored[] {
    const query = `${SELECT} INDEXED BY deliveries_by_run WHERE trace_id = ? AND seq > ?
      AND (finished_ms IS NULL OR (created_ms >= ? AND payload_bytes > 0)) ORDER BY seq LIMIT ${BATCH.rows}`;
    return this.db.batch(BATCH.bytes, weight, query, id, afterSeq, eraseFromMs ?? null);
  }

  erasePayload(seq: number): void {
    this.db.run("UPDATE deliveries SET payload = 'null', payload_bytes = 0 WHERE seq = ?", seq);
  }

  /** Erases a batch, and says how many. */
  eraseReplies({ id, eraseFromMs }: RunStop): number {
    const query = `${SELECT} WHERE seq IN (SELECT seq FROM replies WHERE trace_id = ? AND at_ms >= ? LIMIT ${BATCH.rows})`;
    const seqs = this.db.batch(BATCH.bytes, weight, query, id, eraseFromMs ?? null).map((row) => row.seq);
    this.db.run(`DELETE FROM replies WHERE seq ${IN_LIST}`, JSON.stringify(seqs));
    this.db.run(`UPDATE deliveries SET reply_bytes = 0 WHERE seq ${IN_LIST}`, JSON.stringify(seqs));
    return seqs.length;
  }

  #mayHave(messageId: string): boolean {
    // SQLite and JavaScript order some other texts differently.
    if (!isMinted('msg', messageId)) return true;
    const greatest = "SELECT max(message_id) FROM deliveries WHERE message_id < 'msg_g'";
    // guard: greatest-id-is-read-on-waking
    this.#greatestId ??= this.db.column<string | null>(greatest)[0] ?? '';
    return messageId <= this.#greatestId;
  }
}
