import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Ack, Acked } from '../../src/contract/inbox.ts';
import type { RefusalCode } from '../../src/contract/refusals.ts';
import type { Route } from '../../src/contract/sessions.ts';
import type { Party } from '../../src/transport/party.ts';
import type { CallRules } from '../remote.ts';
import type { Dispatched } from '../session/protocol.ts';
import type { FamilyRate } from '../storage/rate-limit.ts';

/** An agent key that the Worker has just authenticated. */
export interface KeyProof {
  keyId: string;
  /** The only device that the key may be. */
  device: string | null;
  expiresMs: number | null;
}

export type Proof = { tokenHash: string } | KeyProof;

export interface Names {
  device?: string;
  runtime: string;
  move: boolean;
}

export interface Poll {
  /** Minted by the Worker, so that it can give the mail back if the answer is lost. */
  id?: string;
  most: number;
  ackMs: number;
  senders?: string[];
  /** False when the same request looks again after a wait. */
  isNewRequest: boolean;
}

/** Opens a socket. It travels as JSON in a header of a fetch. */
export interface Connect {
  proof: Proof;
  ackMs: number;
  audit: AuditContext;
}

export const CONNECT_HEADER = 'leasehold-connect';

export interface InboxProtocol extends FamilyRate {
  /** `complete` is true once every session that was frozen to an older route has ended. */
  registerDevice(
    key: KeyProof,
    names: Names,
    tokenHash: string,
    audit: AuditContext,
  ): { route: Route; complete: boolean };
  /** Answers when the ticket expires. */
  addTicket(proof: Proof, hash: string, audit: AuditContext): number;
  receive(proof: Proof, poll: Poll, audit: AuditContext): Dispatched[];
  /** The answer to this poll never reached the Worker, so whatever it held has not left. */
  undoPoll(id: string): void;
  /** Says whether to look again. It hands nothing out, so a caller that has gone away costs no message an attempt. */
  waitForMail(proof: Proof, waitMs: number, senders?: string[]): boolean;
  acknowledge(proof: Proof, acks: Ack[], audit: AuditContext): Acked[];

  /** Registers a session and tells it the route in one transaction, so that no move can fall between the two. */
  register(sessionId: string, sender: string): Route | null;
  notice(sessionId: string, number: number): void;
  sessionEnded(sessionId: string, code: RefusalCode): void;
  messagesRecalled(sessionId: string, messageIds: string[]): void;
  updateParty(party: Party): void;
  revokeKey(keyId: string): void;
}

export const INBOX_CALLS: CallRules<InboxProtocol> = {
  repeatable: [
    'undoPoll',
    'register',
    'notice',
    'sessionEnded',
    'messagesRecalled',
    'updateParty',
    'revokeKey',
  ],
};
