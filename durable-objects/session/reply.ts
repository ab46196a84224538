import { utf8Length } from '../../src/contract/json.ts';
import type { DeliveryState } from '../../src/contract/messages.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { hasLeft } from '../../src/transport/delivery.ts';
import { NO_SUCH_MESSAGE, type Reply } from './protocol.ts';
import type { Transaction } from './transaction.ts';

/** A reply travels under the lease of the message that it answers, and finishes that message. */
export function reply(tx: Transaction, { recipient, messageId, payload, audit }: Reply): DeliveryState {
  if (recipient !== tx.lease.to) refuse(NO_SUCH_MESSAGE);
  // guard: lease-check-on-reply
  tx.requireLive();
  const found = tx.deliveries.find(messageId);
  if (!found || !hasLeft(found)) return refuse(NO_SUCH_MESSAGE);
  if (found.replyBytes !== null) refuse('conflict', 'The message already has its reply.');
  if (tx.deliveries.isNearlyFull) refuse('backlog_full', "The session's storage is nearly full.");
  const row = tx.current(found);
  const { state } = tx.step(row, { type: 'done' }) ?? row;
  tx.deliveries.addReply(row.seq, payload, utf8Length(payload), tx.nowMs);
  tx.touched.add(messageId);
  tx.record(audit, { messageId, details: { state } });
  return state;
}
