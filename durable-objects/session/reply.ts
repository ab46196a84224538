import type { DeliveryState } from '../../src/contract/messages.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { RUN_STOPPED } from '../../src/contract/runs.ts';
import { hasLeft } from '../../src/transport/delivery.ts';
import { RECALLED } from '../../src/transport/recall.ts';
import { NO_SUCH_MESSAGE, type Reply } from './protocol.ts';
import type { Transaction } from './transaction.ts';

/** A reply travels under the lease of the message that it answers, and finishes that message. */
export function reply(
  tx: Transaction,
  { recipient, messageId, payload, traceId, audit }: Reply,
): DeliveryState {
  if (recipient !== tx.lease.to) refuse(NO_SUCH_MESSAGE);
  const found = tx.deliveries.find(messageId);
  // guard: recalled-message-takes-no-reply
  if (found && hasLeft(found) && tx.isTakenBack(found)) refuse(RECALLED);
  // guard: stopped-run-replies-to-nothing
  if (tx.stopOf(traceId)) refuse(RUN_STOPPED);
  // guard: lease-check-on-reply
  tx.requireLive();
  if (!found || !hasLeft(found)) return refuse(NO_SUCH_MESSAGE);
  if (found.replyBytes !== null) refuse('conflict', 'The message already has its reply.');
  if (tx.deliveries.isNearlyFull) refuse('backlog_full', "The session's storage is nearly full.");
  const row = tx.current(found);
  const { state } = tx.step(row, { type: 'done' }) ?? row;
  tx.deliveries.addReply(row.seq, payload, traceId ?? row.traceId, tx.nowMs);
  tx.touched.add(messageId);
  tx.record(audit, { messageId, details: { state } });
  return state;
}
