// Judging a use as things stand now, and the approvals that some uses need.
import type { Spend } from '../../../src/authority/quota.ts';
import type { PlacedRule } from '../../../src/authority/rules.ts';
import type { Approval } from '../../../src/contract/approvals.ts';
import type { AuditContext } from '../../../src/contract/audit-context.ts';
import type { Action, Capability, Need } from '../../../src/contract/capabilities.ts';
import type { Page } from '../../../src/contract/operation.ts';
import type { Checked, Output } from '../../../src/contract/operations.ts';
import type { Refusal } from '../../../src/contract/refusals.ts';
import type { By } from './access.ts';

export interface Attempt extends Spend {
  /** Minted by the Worker for this attempt alone, so that a repeated call takes nothing more. */
  holdId: string;
  agent: string;
  /** Tried in this order. */
  grantIds: string[];
  need: Need;
  purpose: string;
  /** For a tool call: by grant, what the Worker has made of its chain's rules. */
  rulings?: Partial<Record<string, Ruling>>;
}

export interface Ruling {
  /** How many rules were judged. */
  ruleCount: number;
  /** The rules that only log, and that the call failed. */
  logged?: { audit: AuditContext; rules: object[] };
  approval?: ApprovalWanted;
}

export interface ApprovalWanted {
  /** For a new one, if this call has none open. */
  id: string;
  callDigest: string;
  upstreamId: string;
  argumentsText: string;
  offending: string[];
  /** What the caller is told while it is pending. */
  refusal: Refusal;
  by: By;
}

export type Decision = Checked<'approveCall'> & { decision: 'approved' | 'denied' };

export interface Spent {
  approvalId: string;
  approvedBy: string;
}

/** Arguments cross as text, which keeps their long integers. */
export type ApprovalRecord = Omit<Approval, 'arguments'>;

/** A grant that covers a tool call, with why its chain refuses or else the rules that are still to be judged. */
export interface Candidate {
  grantId: string;
  refusal: Refusal | null;
  rules: PlacedRule[];
  flowHolders: string[];
}

/** Nothing was taken, since rules are still to be judged or the call has no approval. */
export type Unconfirmed = { candidates: Candidate[] } | { grantId: string; withheld: Refusal };

/** An explanation but for the rules, which are given by grant, with the grants that a call would try. */
export type Explained = Output<'explain'> & { rules?: Record<string, PlacedRule[]>; contenders?: string[] };

/** An agent can get round the rules or the quota of one grant by using another. */
export interface Bypass {
  what: 'rules' | 'quota';
  of: string;
  by: string;
}

export interface Confirmation {
  grantId: string;
  /** Whether anything was taken that `release` could give back. */
  held: boolean;
  /** The agents whose untrusted reading the request must be checked against. */
  flowHolders: string[];
  spent?: Spent;
}

/** A tool call that was allowed, and whose work has outlasted it. */
export interface PastCall {
  grantId: string;
  resource: string;
  /** The default is `call`. */
  action?: Action;
  purpose: string;
}

export interface Recheck {
  /** Why the call would be refused now, apart from a spent allowance. */
  refusal: Refusal | null;
  expiresMs: number | null;
  /** The first revocation or expiry along the chain. */
  endsMs?: number;
}

/** A `viewer` is an agent, which sees only what it asked for. */
export interface DecisionCalls {
  confirm(attempt: Attempt): Confirmation | Unconfirmed;
  /** Gives back a hold, or only some of its uses. It works once, and also if it overtakes the confirmation. */
  release(holdId: string, uses?: number): void;
  reachOf(grantIds: string[], purpose: string): Capability[][];
  recheck(calls: PastCall[]): Recheck[];
  explain(question: Checked<'explain'>): Explained;
  /** The rules of each grant's chain that judge a tool, and not its arguments. */
  findToolRules(grantIds: string[]): PlacedRule[][];
  findBypasses(grantId: string): Bypass[];
  /** While it is pending, this waits up to `waitMs` for a change. */
  getApproval(id: string, viewer: string | undefined, waitMs: number): ApprovalRecord;
  listApprovals(query: Checked<'listApprovals'>, viewer?: string): Page<ApprovalRecord> & { pending: number };
  decideApproval(order: Decision, by: By): ApprovalRecord;
}
