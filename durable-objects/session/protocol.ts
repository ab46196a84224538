import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Ack, Acked, Message } from '../../src/contract/inbox.ts';
import type { Delivery, DeliveryState } from '../../src/contract/messages.ts';
import type { Page } from '../../src/contract/operation.ts';
import { refusal, type Refusal } from '../../src/contract/refusals.ts';
import type { OrderedQuery, Route, Tally } from '../../src/contract/sessions.ts';
import type { Lease, SessionTerms } from '../../src/transport/lease.ts';
import type { MailFound, RunStop } from '../../src/transport/recall.ts';
import type { CallRules } from '../remote.ts';

export interface Outgoing {
  id: string;
  /** JSON text. */
  payload: string;
}

export interface Send {
  sender: string;
  messages: Outgoing[];
  purpose: string;
  traceId: string;
  ttlMs: number;
  audit: AuditContext;
}

export interface Acceptance {
  messageId: string;
  seq: number;
  parked: boolean;
  /** Set if it had been accepted before: the audit context of that first send. */
  first?: AuditContext;
}

/** The device that is asking, as its inbox has authenticated it. */
export interface Recipient {
  agent: string;
  route: Route;
}

export interface Pull extends Recipient {
  most: number;
  mostBytes: number;
  ackMs: number;
  /** The socket or poll that the messages are for. */
  holder: string;
  /** Names this one pull, so that it can be undone if its answer is lost. */
  id?: string;
}

/** A message on its way out, with its payload still as JSON text. */
export type Dispatched = Omit<Message, 'payload'> & { payload: string; bytes: number };

export interface Acknowledgement extends Recipient {
  acks: Ack[];
  audit: AuditContext;
}

export const NO_SUCH_MESSAGE = refusal('not_found', 'No such message has been dispatched to this device.');

export interface Reply {
  recipient: string;
  messageId: string;
  /** JSON text. */
  payload: string;
  /** The default is the message's. */
  traceId?: string;
  audit: AuditContext;
}

export const UNKNOWN_CAUSE = refusal(
  'lineage_unprovable',
  'The cause is no message that was dispatched to this agent and is still kept.',
);

/** Whether a session has mail to hand out, and the number of the last notice that said so. */
export interface Notice {
  hasMail: boolean;
  number: number;
}

/** An answer to the inbox. It carries the notice, because a session never calls back into its caller. */
export interface ToInbox<Item> {
  items: Item[];
  notice: Notice;
}

/** How a session stands. Of two, the one with the higher version is true. */
export interface SessionReport {
  lease: Lease;
  tally: Tally;
  version: number;
}

export interface Watch {
  messageId: string;
  until: 'final' | 'reply';
  /** Also ends the wait once the delivery is in another state than this. */
  leaves?: DeliveryState;
  withContextId?: boolean;
  waitMs: number;
}

/** The sender sees its replies, and an owner sees payloads and replies only by asking. Both are recorded. */
export type Viewer =
  { sender: string; withoutReplies?: boolean; audit?: AuditContext } | { payloadsUnder: AuditContext | null };

/** A delivery whose payload and reply, where the reader may see them, are still JSON text. */
export type Inspected = Omit<Delivery, 'payload' | 'reply'> & {
  payload?: string;
  reply: { payload?: string } | null;
};

export type Listing = OrderedQuery & { state?: DeliveryState };

export interface InContext {
  delivery: Inspected;
  /** The `contextId` of its payload, by which A2A groups messages. It is all that a sender is shown of a payload. */
  contextId?: string;
}

export interface DeliveryStatus extends InContext {
  /** Set if the session has ended or the message was recalled, after which nothing about the delivery will change. */
  routeError: Refusal | null;
}

/** How seldom a busy session reports its tally to the directory. In between, a list asks the session itself. */
export const REPORT_EVERY_MS = 10_000;

export interface SessionProtocol {
  /** A `tentative` send is a guess at the pair's session. If it is refused the caller asks again, so that is not recorded. */
  send(send: Send, tentative?: boolean): Acceptance[];
  /** The first receipts, if every one of these messages has been accepted before. It accepts nothing. */
  findReceipts(send: Send): Acceptance[] | null;
  dispatch(pull: Pull): ToInbox<Dispatched>;
  acknowledge(request: Acknowledgement): ToInbox<Acked>;
  /** Offers again what a holder, or one `holder/pull` of it, has not acknowledged. What `neverLeft` counts as unsent. */
  release(holder: string, neverLeft?: boolean): ToInbox<never>;
  reply(request: Reply): DeliveryState;
  /** The recipient's device appeared or moved. */
  learnRoute(route: Route): ToInbox<never>;
  /** Takes the directory's word, in any order. An ending that comes first leaves a session that was never live. */
  sync(terms: SessionTerms, stoppedRuns?: string[]): SessionReport;
  report(): SessionReport;
  list(viewer: Viewer, query: Listing): Page<Inspected>;
  /** The newest deliveries, as many as an A2A list looks through, without their replies and reasons. */
  listRecent(sender: string): InContext[];
  /** Answers when the delivery gets that far, when it no longer can, or when the time is up. */
  watch(viewer: Viewer, watch: Watch): DeliveryStatus;

  findCause(recipient: string, messageId: string): { traceId: string };
  /** What a stop of this run would find, or has found. */
  findMail(runId: string): MailFound;
  /** Answers once every row is rewritten, and the recipient's device has been told. */
  stopRun(stop: RunStop): MailFound;
  recallMessage(
    viewer: Viewer,
    messageId: string,
    audit: AuditContext,
  ): { delivery: Inspected; complete: boolean };
}

export const SESSION_CALLS: CallRules<SessionProtocol> = {
  repeatable: ['release', 'learnRoute', 'sync', 'report', 'stopRun', 'recallMessage'],
  releasedNames: { findReceipts: 'recall' },
  answeredAsText: ['send'],
};
