import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { DeliveryState } from '../../src/contract/messages.ts';
import type { Page } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { advance, isFinal } from '../../src/transport/delivery.ts';
import { codeOf, routeRefusal } from '../../src/transport/lease.ts';
import { RECALLED } from '../../src/transport/recall.ts';
import { toPage } from '../storage/pages.ts';
import type { Stored } from './deliveries.ts';
import type { DeliveryStatus, InContext, Inspected, Listing, Viewer } from './protocol.ts';
import type { Transaction } from './transaction.ts';

export function inspectOne(
  tx: Transaction,
  viewer: Viewer,
  messageId: string,
  withContextId = false,
): DeliveryStatus {
  requireAccess(tx, viewer);
  const row = tx.current(
    tx.deliveries.find(messageId) ?? refuse('not_found', 'The session has no such message.'),
  );
  const { ending, id } = tx.lease;
  return {
    delivery: show(tx, viewer, row),
    ...(withContextId && { contextId: tx.deliveries.contextId(row.seq) }),
    routeError: tx.isTakenBack(row) ? RECALLED : ending && routeRefusal(ending.way, { sessionId: id }),
  };
}

export function inspectPage(tx: Transaction, viewer: Viewer, query: Listing): Page<Inspected> {
  requireAccess(tx, viewer);
  const { ending } = tx.lease;
  if (!ending) tx.catchUp();
  // Rows that the cascade has not reached yet are listed as it will leave them.
  const shownAs = (state: DeliveryState): DeliveryState => (ending && !isFinal(state) ? 'revoked' : state);
  const states = DeliveryState.options.filter((state) => !query.state || shownAs(state) === query.state);
  const rows = tx.deliveries.page(query, states).map((row) => ({
    ...row,
    ...(ending && advance(row, { type: 'revoke', reason: codeOf(ending.way) }, ending.atMs)),
  }));
  return toPage(rows, Math.min(query.limit, countThatFit(rows, viewer)), 'seq', (row) =>
    show(tx, viewer, row),
  );
}

export function inspectRecent(tx: Transaction, sender: string): InContext[] {
  const viewer = { sender, withoutReplies: true };
  requireAccess(tx, viewer);
  return tx.deliveries.newest(LIMITS.a2aList.messages, LIMITS.a2aList.bytes).map((row) => ({
    delivery: { ...show(tx, viewer, tx.current(row)), reason: null },
    contextId: tx.deliveries.contextId(row.seq),
  }));
}

function requireAccess(tx: Transaction, viewer: Viewer): void {
  if ('sender' in viewer && viewer.sender !== tx.lease.from) refuse('not_found', 'There is no such session.');
}

function countThatFit(rows: Stored[], viewer: Viewer): number {
  const isSender = 'sender' in viewer;
  if (!isSender && !viewer.payloadsUnder) return rows.length;
  let bytes = 0;
  const overflow = rows.findIndex(
    (row) => (bytes += (row.replyBytes ?? 0) + (isSender ? 0 : row.payloadBytes)) > LIMITS.receiveBytes,
  );
  return overflow === -1 ? rows.length : overflow;
}

function show(tx: Transaction, viewer: Viewer, row: Stored): Inspected {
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
    ...contents(tx, viewer, row),
    ...((row.payloadBytes === 0 || row.replyBytes === 0) && { erased: true }),
  };
}

function contents(
  tx: Transaction,
  viewer: Viewer,
  { seq, messageId, replyBytes }: Stored,
): Pick<Inspected, 'payload' | 'reply'> {
  const hasReply = Boolean(replyBytes);
  if ('sender' in viewer) {
    if (!hasReply || tx.lease.sealed) return { reply: null };
    if (viewer.withoutReplies) return { reply: {} };
    const isFirstRead = tx.deliveries.markReplyRead(seq, tx.nowMs);
    // guard: reply-read-is-logged-once
    if (isFirstRead) tx.record({ agent: viewer.sender, ...viewer.audit, type: 'reply.read' }, { messageId });
    return { reply: { payload: tx.deliveries.reply(seq) } };
  }
  if (!viewer.payloadsUnder) return { reply: hasReply ? {} : null };
  tx.record(viewer.payloadsUnder, { messageId });
  return {
    payload: tx.deliveries.payload(seq),
    reply: hasReply ? { payload: tx.deliveries.reply(seq) } : null,
  };
}
