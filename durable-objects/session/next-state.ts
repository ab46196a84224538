import type { RefusalCode } from '../../src/contract/refusals.ts';
import { codeOf } from '../../src/transport/lease.ts';
import { SHIP_AFTER_MS } from '../storage/journal.ts';
import type { Outbox } from '../storage/outbox.ts';
import { type Notice, REPORT_EVERY_MS } from './protocol.ts';
import type { Counts, Transaction } from './transaction.ts';

export type Effect =
  { type: 'register' } | { type: 'ended'; code: RefusalCode } | { type: 'recalled'; messageIds: string[] };

/** Both effects go under this key, so that an ending replaces a registration. */
export const MEMBERSHIP = 'membership';

export const RECALLS = 'recalled/';

export interface State extends Counts {
  notice: Notice;
  noticeDueMs: number | null;
  /** Rises with every change that the directory's list shows. */
  version: number;
  reportDueMs: number | null;
  reportedMs?: number;
}

/** Works out who must hear of what a transaction changed, and returns the state to store with it. */
export function nextState(
  tx: Transaction,
  before: State,
  outbox: Outbox<Effect>,
  noticeDelayMs: number,
): State {
  const { lease, tally, inFlight, lastSeq, hasStops, recalled: messageIds, nowMs } = tx;
  if (messageIds.length > 0) outbox.add(RECALLS + (messageIds[0] ?? ''), { type: 'recalled', messageIds });
  if (lease !== before.lease) announceLease(tx, before, outbox);

  const justAccepted = lastSeq > before.lastSeq;
  const hasMail = tx.freeSlots > 0 && (justAccepted || tx.deliveries.hasReady());
  const hasNewMail = hasMail && !before.notice.hasMail;
  const notice = { hasMail, number: before.notice.number + Number(hasNewMail) };
  const noticeDueMs = hasNewMail ? nowMs + noticeDelayMs : hasMail ? before.noticeDueMs : null;

  const state = { ...before, lease, tally, inFlight, lastSeq, hasStops, notice, noticeDueMs };
  if (lease !== before.lease) return { ...state, version: before.version + 1, reportDueMs: nowMs };
  if (tally === before.tally) return state;
  // A change of backlog rides on the alarm that ships its audit event, unless the last report was only just made.
  const dueMs = Math.max(nowMs + SHIP_AFTER_MS, (before.reportedMs ?? 0) + REPORT_EVERY_MS);
  return { ...state, version: before.version + 1, reportDueMs: before.reportDueMs ?? dueMs };
}

function announceLease(tx: Transaction, { lease: before }: State, outbox: Outbox<Effect>): void {
  const { ending, approved, route, from } = tx.lease;
  if (ending && !before.ending) {
    const code = codeOf(ending.way);
    tx.record(
      { type: 'session.end', agent: from },
      { outcome: 'ended', code, details: { way: ending.way, ...tx.tally } },
    );
    if (before.approved) outbox.add(MEMBERSHIP, { type: 'ended', code });
  }
  if (!ending && approved && !before.approved) outbox.add(MEMBERSHIP, { type: 'register' });
  if (route && !before.route) tx.record({ type: 'session.activate', agent: from }, { details: { ...route } });
}
