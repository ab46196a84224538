import { timeText } from '../../src/contract/fields.ts';
import type { Dispatched, Pull, Recipient } from './protocol.ts';
import type { Transaction } from './transaction.ts';

/** Whether this is the device that the session is frozen to. A newer one means that it has moved, which ends the session. */
export function isFrozenTo(tx: Transaction, { agent, route }: Recipient): boolean {
  if (agent !== tx.lease.to) return false;
  if (tx.lease.route) tx.learnRoute(route);
  return tx.lease.route?.epoch === route.epoch;
}

export const holderOf = ({ holder, id }: Pull): string => (id === undefined ? holder : `${holder}/${id}`);

/** Hands out what is ready, under the lease as it stands in this transaction. */
export function dispatch(tx: Transaction, pull: Pull): Dispatched[] {
  // guard: lease-check-on-dispatch
  if (!isFrozenTo(tx, pull) || tx.lease.ending) return [];
  tx.catchUp();
  const [{ ackMs, route }, holder] = [pull, holderOf(pull)];
  const messages: Dispatched[] = [];
  tx.each(tx.deliveries.ready(Math.max(0, Math.min(pull.most, tx.freeSlots)), pull.mostBytes), (waiting) => {
    // All that a damaged row could break comes first: a rollback undoes neither the counts nor the events.
    const context = tx.contextOf(waiting);
    const createdAt = timeText(waiting.createdMs);
    const payload = tx.deliveries.payload(waiting.seq);
    const row = tx.step(tx.current(waiting), { type: 'dispatch', ackMs, holder });
    if (!row) return;
    const { messageId, seq, purpose, traceId, attempts: attempt } = row;
    tx.record(context, {
      type: 'message.dispatch',
      details: { state: row.state, attempt, device: route.device },
    });
    messages.push({
      messageId,
      sessionId: tx.lease.id,
      seq,
      sender: tx.lease.from,
      purpose,
      traceId,
      payload,
      bytes: row.payloadBytes,
      attempt,
      createdAt,
    });
  });
  return messages;
}

export function release(tx: Transaction, holder: string, neverLeft: boolean): void {
  if (tx.inFlight === 0 || tx.lease.ending) return;
  tx.each(tx.deliveries.unacknowledgedBy(holder, tx.nowMs), (row) => {
    const context = tx.contextOf(row);
    if (tx.step(row, { type: neverLeft ? 'undo' : 'release' }))
      tx.record(context, {
        type: 'message.requeue',
        details: { state: 'queued', ...(neverLeft && { neverLeft }) },
      });
  });
}
