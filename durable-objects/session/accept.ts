import { Buffer } from 'node:buffer';
import { isDeepStrictEqual } from 'node:util';
import { parseJson } from '../../src/contract/json.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { RUN_STOPPED } from '../../src/contract/runs.ts';
import type { Stored } from './deliveries.ts';
import type { Acceptance, Outgoing, Send } from './protocol.ts';
import type { Transaction } from './transaction.ts';

/** The lease check and the write. Nothing can come between them, because nothing here awaits. */
export function accept(tx: Transaction, send: Send): Acceptance[] {
  const earlier = findEarlier(tx, send);
  const fresh = send.messages.filter((message) => !earlier.has(message.id));
  if (fresh.length > 0) {
    // guard: stopped-run-sends-nothing
    if (tx.stopOf(send.traceId)) refuse(RUN_STOPPED);
    // guard: lease-check-on-write
    tx.requireLive();
    requireRoom(tx, fresh.length);
  }
  return send.messages.map((message) => {
    const row = earlier.get(message.id);
    // guard: repeated-id-is-the-same-message
    return row ? repeat(tx, send, row) : write(tx, send, message);
  });
}

export function findReceipts(tx: Transaction, send: Send): Acceptance[] | null {
  const earlier = findEarlier(tx, send);
  return earlier.size === send.messages.length ? accept(tx, send) : null;
}

function write(
  tx: Transaction,
  { purpose, traceId, ttlMs, audit }: Send,
  { id, payload }: Outgoing,
): Acceptance {
  const seq = ++tx.lastSeq;
  const parked = tx.lease.route === null;
  tx.deliveries.insert({
    seq,
    messageId: id,
    createdMs: tx.nowMs,
    expiresMs: tx.nowMs + ttlMs,
    parked: Number(parked),
    purpose,
    traceId,
    context: JSON.stringify(audit),
    payloadBytes: Buffer.byteLength(payload),
    payload,
  });
  tx.count('stopped', 1);
  tx.record(audit, { messageId: id });
  return { messageId: id, seq, parked };
}

/** A repeat accepts nothing new, so it is answered even after an ending: the sender learns that the first one went. */
function repeat(tx: Transaction, { audit }: Send, row: Stored): Acceptance {
  tx.record(audit, { type: 'message.duplicate', messageId: row.messageId });
  return { messageId: row.messageId, seq: row.seq, parked: row.parked === 1, first: tx.contextOf(row) };
}

function findEarlier(tx: Transaction, { sender, messages }: Send): Map<string, Stored> {
  // guard: session-belongs-to-its-sender
  if (sender !== tx.lease.from) refuse('not_found', 'There is no such session.');
  const rows = new Map(
    tx.deliveries.findAll(messages.map(({ id }) => id)).map((row) => [row.messageId, row]),
  );
  for (const { id, payload } of messages) {
    const row = rows.get(id);
    if (!row?.payloadBytes || isSameJson(tx.deliveries.payload(row.seq), payload)) continue;
    tx.requireLive();
    refuse('conflict', 'This session already has a message with that id and another payload.', {
      messageId: id,
    });
  }
  return rows;
}

const isSameJson = (a: string, b: string): boolean =>
  a === b || isDeepStrictEqual(parseJson(a), parseJson(b));

function requireRoom(tx: Transaction, count: number): void {
  const unfinished = tx.tally.stopped + tx.tally.exposed;
  if (unfinished + count > LIMITS.unfinishedPerSession) {
    refuse(
      'backlog_full',
      `The session has ${unfinished} unfinished messages, and the most is ${LIMITS.unfinishedPerSession}.`,
    );
  }
  if (tx.deliveries.isNearlyFull) refuse('backlog_full', "The session's storage is nearly full.");
}
