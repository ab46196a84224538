// Taking back one run's messages, or a single one. The session and its other mail go on.
import type { AuditContext } from '../../src/contract/audit-context.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { RUN_STOPPED } from '../../src/contract/runs.ts';
import { hasLeft } from '../../src/transport/delivery.ts';
import { isRecalled, type MailFound, type RunStop } from '../../src/transport/recall.ts';
import type { Stored } from './deliveries.ts';
import { inspectOne } from './inspect.ts';
import { type Inspected, UNKNOWN_CAUSE, type Viewer } from './protocol.ts';
import type { Transaction } from './transaction.ts';

/** What a stop would find here, or has found. */
export function findMail(tx: Transaction, runId: string): MailFound {
  const known = tx.stopOf(runId);
  if (known) return known.found;
  const { from, to, ending } = tx.lease;
  const tally = tx.deliveries.tallyOfRun(runId, !ending);
  const handedTo = [
    ...(tally.exposed + tally.delivered > 0 ? [to] : []),
    ...(tx.deliveries.hasReplyOfRun(runId) ? [from] : []),
  ];
  return { ...tally, handedTo };
}

/** One small write, after which nothing of the run is accepted or dispatched. */
export function markStopped(tx: Transaction, runId: string): MailFound {
  const found = findMail(tx, runId);
  if (!tx.stopOf(runId)) tx.stops.add(runId, { found, isFirst: !tx.lease.ending }, tx.nowMs);
  tx.hasStops = true;
  return found;
}

/** Rewrites a batch of the run's rows. It answers where to go on from, or null at the end. */
export function recallBatch(tx: Transaction, stop: RunStop, afterSeq: number): number | null {
  const rows = tx.deliveries.toRecall(stop, afterSeq);
  // guard: recall-erases-from-the-read-onward
  const isErased = (row: Stored): boolean => row.createdMs >= (stop.eraseFromMs ?? Infinity);
  for (const row of rows.filter(isErased)) tx.deliveries.erasePayload(row.seq);
  tx.each(rows, (row) => tx.current(row));
  return rows.at(-1)?.seq ?? (tx.deliveries.eraseReplies(stop) > 0 ? afterSeq : null);
}

export function recallMessage(
  tx: Transaction,
  viewer: Viewer,
  messageId: string,
  audit: AuditContext,
): Inspected {
  const { delivery } = inspectOne(tx, viewer, messageId);
  const row = tx.deliveries.find(messageId);
  if (isRecalled(delivery)) return delivery;
  if (!row || !tx.recall(row, { ...audit, messageId, traceId: row.traceId }))
    refuse('conflict', 'The message has finished, so there is nothing to take back.');
  return inspectOne(tx, viewer, messageId).delivery;
}

/** The run of a message that an agent names as the cause of a turn. */
export function runOfCause(tx: Transaction, recipient: string, messageId: string): { traceId: string } {
  const row = recipient === tx.lease.to ? tx.deliveries.find(messageId) : undefined;
  // guard: cause-was-dispatched-to-this-agent
  const wasHanded = row && hasLeft(row);
  if (!row || !wasHanded) return refuse(UNKNOWN_CAUSE);
  if (tx.stopOf(row.traceId)) refuse(RUN_STOPPED);
  tx.requireLive();
  return { traceId: row.traceId };
}
