import type { AuditContext } from '../../src/contract/events.ts';
import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { type Delivery, DeliveryState } from '../../src/contract/messages.ts';
import type { Page } from '../../src/contract/operation.ts';
import { type Refusal, refuse } from '../../src/contract/refusals.ts';
import type { OrderedQuery } from '../../src/contract/sessions.ts';
import { advance, isFinal } from '../../src/transport/delivery.ts';
import { codeOf, routeRefusal } from '../../src/transport/lease.ts';
import { toPage } from '../storage/pages.ts';
import type { Stored } from './deliveries.ts';
import type { Transaction } from './transaction.ts';

/** The sender sees its replies. An owner sees payloads and replies only by asking, which is recorded. */
export type Reader = { sender: string } | { payloadsUnder: AuditContext | null };

/** A delivery whose payload and reply, where the reader may see them, are still JSON text. */
export type Inspected = Omit<Delivery, 'payload' | 'reply'> & {
  payload?: string;
  reply: { payload?: string } | null;
};

export type Listing = OrderedQuery & { state?: DeliveryState };

export interface Sighting {
  delivery: Inspected;
  /** Set if the session has ended, after which nothing about the delivery will change. */
  routeError: Refusal | null;
}

export function inspectOne(tx: Transaction, reader: Reader, messageId: string): Sighting {
  requireAccess(tx, reader);
  const row = tx.deliveries.find(messageId) ?? refuse('not_found', 'The session has no such message.');
  const { ending, id } = tx.lease;
  return {
    delivery: show(tx, reader, tx.current(row)),
    routeError: ending && routeRefusal(ending.way, { sessionId: id }),
  };
}

export function inspectPage(tx: Transaction, reader: Reader, query: Listing): Page<Inspected> {
  requireAccess(tx, reader);
  const { ending } = tx.lease;
  if (!ending) tx.catchUp();
  // Rows that the cascade has not reached yet are listed as it will leave them.
  const shownAs = (state: DeliveryState): DeliveryState => (ending && !isFinal(state) ? 'revoked' : state);
  const states = DeliveryState.options.filter((state) => !query.state || shownAs(state) === query.state);
  const rows = tx.deliveries.page(query, states).map((row) => ({
    ...row,
    ...(ending && advance(row, { type: 'revoke', reason: codeOf(ending.way) }, ending.atMs)),
  }));
  return toPage(
    rows,
    Math.min(query.limit, countThatFit(rows, reader)),
    (row) => row.seq,
    (row) => show(tx, reader, row),
  );
}

function requireAccess(tx: Transaction, reader: Reader): void {
  if ('sender' in reader && reader.sender !== tx.lease.from) refuse('not_found', 'There is no such session.');
}

function countThatFit(rows: Stored[], reader: Reader): number {
  const isSender = 'sender' in reader;
  if (!isSender && !reader.payloadsUnder) return rows.length;
  let bytes = 0;
  const overflow = rows.findIndex(
    (row) => (bytes += (row.replyBytes ?? 0) + (isSender ? 0 : row.payloadBytes)) > LIMITS.receiveBytes,
  );
  return overflow === -1 ? rows.length : overflow;
}

function show(tx: Transaction, reader: Reader, row: Stored): Inspected {
  const { messageId, seq, state, attempts, traceId, reason } = row;
  return {
    messageId,
    sessionId: tx.lease.id,
    seq,
    state,
    parked: state === 'queued' && tx.lease.route === null,
    attempts,
    traceId,
    createdAt: timeText(row.createdMs),
    expiresAt: timeText(row.expiresMs),
    firstDispatchedAt: timeOrNull(row.firstDispatchedMs),
    finishedAt: timeOrNull(row.finishedMs),
    reason,
    ...contents(tx, reader, row),
  };
}

function contents(
  tx: Transaction,
  reader: Reader,
  { seq, messageId, replyBytes }: Stored,
): Pick<Inspected, 'payload' | 'reply'> {
  const hasReply = replyBytes !== null;
  if ('sender' in reader) {
    if (!hasReply || tx.lease.sealed) return { reply: null };
    tx.deliveries.markReplyRead(seq, tx.nowMs);
    return { reply: { payload: tx.deliveries.reply(seq) } };
  }
  if (!reader.payloadsUnder) return { reply: hasReply ? {} : null };
  tx.record(reader.payloadsUnder, { messageId });
  return {
    payload: tx.deliveries.payload(seq),
    reply: hasReply ? { payload: tx.deliveries.reply(seq) } : null,
  };
}
