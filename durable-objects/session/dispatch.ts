import { timeText } from '../../src/contract/fields.ts';
import type { Message } from '../../src/contract/inbox.ts';
import type { Route } from '../../src/contract/sessions.ts';
import { withRoute } from '../../src/transport/lease.ts';
import type { Transaction } from './transaction.ts';

/** The device that is asking, as its inbox has authenticated it. */
export interface Recipient {
  agent: string;
  route: Route;
}

export interface Pull extends Recipient {
  most: number;
  mostBytes: number;
  ackMs: number;
  holder: string;
}

/** A message on its way out, with its payload still as JSON text. */
export type Dispatched = Omit<Message, 'payload'> & { payload: string; bytes: number };

/** Whether this is the device that the session is frozen to. A newer one is news of a move, and ends the session. */
export function isFrozenTo(tx: Transaction, { agent, route }: Recipient): boolean {
  if (agent !== tx.lease.to) return false;
  if (tx.lease.route) tx.lease = withRoute(tx.lease, route, tx.nowMs);
  return tx.lease.route?.epoch === route.epoch;
}

/** Hands out what is ready, under the lease as it stands in this transaction. */
export function dispatch(tx: Transaction, pull: Pull): Dispatched[] {
  // guard: lease-check-on-dispatch
  if (!isFrozenTo(tx, pull) || tx.lease.ending) return [];
  tx.catchUp();
  const { ackMs, holder, route } = pull;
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

/** Offers again what a socket had not acknowledged when it closed. */
export function release(tx: Transaction, holder: string): void {
  if (tx.inFlight === 0 || tx.lease.ending) return;
  tx.each(tx.deliveries.unacknowledgedBy(holder, tx.nowMs), (row) => {
    const context = tx.contextOf(row);
    if (tx.step(row, { type: 'release' }))
      tx.record(context, { type: 'message.requeue', details: { state: 'queued' } });
  });
}
