import type { AuditContext } from '../../src/contract/audit-context.ts';
import { millis } from '../../src/contract/fields.ts';
import type { Ack, Acked } from '../../src/contract/inbox.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { type Refusal, refusal } from '../../src/contract/refusals.ts';
import { hasLeft, isFinal, type Step } from '../../src/transport/delivery.ts';
import { routeRefusal } from '../../src/transport/lease.ts';
import { isRecalled, RECALLED } from '../../src/transport/recall.ts';
import type { Stored } from './deliveries.ts';
import { isFrozenTo } from './dispatch.ts';
import { type Acknowledgement, NO_SUCH_MESSAGE } from './protocol.ts';
import type { Transaction } from './transaction.ts';

/** Each ack is judged by itself, so a refused one is an item of the answer and not a failure of the call. */
export function acknowledge(
  tx: Transaction,
  request: Acknowledgement,
  recordRefusal: (context: AuditContext, error: Refusal) => void,
): Acked[] {
  const isOurs = isFrozenTo(tx, request) || (request.agent === tx.lease.to && tx.lease.ending !== null);
  return request.acks.map((ack) => {
    const { sessionId, messageId } = ack;
    const found = isOurs ? tx.deliveries.find(messageId) : undefined;
    const row = found && (hasLeft(found) || tx.lease.ending) ? tx.current(found) : undefined;
    const context = { ...request.audit, sessionId, messageId, traceId: row?.traceId };
    const { state, error } = row ? apply(tx, row, ack, context) : { state: null, error: NO_SUCH_MESSAGE };
    if (!error) return { sessionId, messageId, state };
    recordRefusal(context, error);
    return { sessionId, messageId, state, error };
  });
}

function apply(
  tx: Transaction,
  row: Stored,
  ack: Ack,
  context: AuditContext,
): Pick<Acked, 'state' | 'error'> {
  const { lease } = tx;
  // guard: recalled-message-takes-no-ack
  if (isRecalled(row)) return { state: row.state, error: RECALLED };
  // guard: lease-check-on-ack
  if (lease.ending)
    return { state: row.state, error: routeRefusal(lease.ending.way, { sessionId: lease.id }) };
  if (ack.outcome !== 'done' && ack.attempt !== undefined && ack.attempt !== row.attempts) {
    return {
      state: row.state,
      error: refusal('conflict', 'The message has been dispatched again since that attempt.'),
    };
  }
  // A handler that is running may finish during a suspension. One that has not begun waits for the resume.
  if (ack.outcome === 'started' && lease.held && tx.step(row, { type: 'release' })) {
    return {
      state: 'queued',
      error: refusal('agent_suspended', 'The sender is suspended, so its mail is held.'),
    };
  }
  const after = tx.step(row, stepOf(ack));
  if (after && after.state !== row.state)
    tx.record(context, { details: { ack: ack.outcome, state: after.state } });
  // A late or repeated ack changes nothing and is no error, except at the gate, where silence would mean "run it".
  if (after || ack.outcome !== 'started') return { state: (after ?? row).state };
  const why = isFinal(row.state)
    ? 'The message is already finished.'
    : 'Its ack deadline has passed. It will be offered again.';
  return { state: row.state, error: refusal('conflict', why) };
}

function stepOf({ outcome, delaySeconds = LIMITS.busySeconds.default, reason }: Ack): Step {
  if (outcome === 'busy') return { type: outcome, delayMs: millis(delaySeconds) };
  if (outcome === 'failed') return { type: outcome, reason: reason || 'recipient_failed' };
  return { type: outcome };
}
