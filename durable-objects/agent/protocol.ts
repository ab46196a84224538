import type { FlowText } from '../../src/authority/flow-text.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Refusal } from '../../src/contract/refusals.ts';
import type { ReceiptClaims, TaskStatus } from '../../src/contract/tools.ts';
import type { Turn } from '../../src/contract/turns.ts';
import type { ToolJob } from '../../src/tasks/job.ts';
import type { Continuation } from '../../src/tasks/life.ts';
import type { Party } from '../../src/transport/party.ts';
import type { CallRules } from '../remote.ts';

export interface NewTurn extends Pick<Turn, 'id' | 'keyId' | 'purpose' | 'traceId' | 'parentId'> {
  hash: string;
  /** The authority's revision when the snapshot was taken. */
  revision: number;
  /** The ids of the turns that it descends from. */
  ancestry: string[];
  createdMs: number;
  expiresMs: number;
}

export interface StoredTurn extends Omit<NewTurn, 'hash'> {
  snapshotDigest: string;
  /** Whether it has read a file itself. */
  captured: boolean;
  status: Turn['status'];
}

/** What a turn hands on to the one that resumes it, or that names it as its parent. */
export interface PausedTurn {
  purpose: string;
  traceId: string;
  ancestry: string[];
}

export interface Standing extends Party {
  /** Turns opened before this revision have ended. A resume carries it too, in case it overtakes the suspension. */
  turnsFrom: number;
}

/** Notices that some of an agent's grants allow less than they did before this revision. */
export interface Withdrawn {
  grantIds: string[];
  revision: number;
  closeTurns: boolean;
}

export interface CallBegun {
  receiptId: string;
  method: ReceiptClaims['method'];
  /** The task or round that it follows up. */
  jobId?: string;
  /** What it takes to a trusted upstream. Null for an untrusted one, whose answer is untrusted anyway. */
  outgoing: Uint8Array | null;
}

export interface CallFinished {
  claims: ReceiptClaims;
  jobId?: string;
  tainted: boolean;
  /** Left out where it cannot be untrusted. */
  text?: FlowText;
  sequel?: Continuation;
}

export interface CallRefused extends Pick<CallFinished, 'claims' | 'jobId'> {
  error: Refusal;
  /** Whether the request had left for the upstream. */
  departed: boolean;
  /** Whether the refusal has an audit event already. */
  recorded?: boolean;
}

export interface Settled {
  claims: ReceiptClaims;
  task?: TaskReport;
}

/** A task, with the ids of its receipts once it has closed. */
export type TaskReport = ToolJob & { receiptIds: string[] };

/** `unknown` means that text had to be dropped early, and would have been remembered until then. */
export type Finding = { verdict: 'clean' | 'copied' } | { verdict: 'unknown'; untilMs: number };

/** A hold that the Worker could not give back itself. */
export interface HoldRelease {
  holdId: string;
  uses?: number;
  untilMs: number;
}

export interface AgentProtocol {
  /** Reads an open turn, and its snapshot unless the Worker has that digest. Admitting a request again takes no rate. */
  admitTurn(
    hash: string,
    knownDigest: string | undefined,
    audit: AuditContext,
    isAgain?: boolean,
  ): StoredTurn & { snapshot?: string };
  /** The first check of an agent key. The authority has the last word on it. */
  admitKey(hash: string, audit: AuditContext): void;
  /** Records a refusal that the Worker gave this agent. */
  recordRefusal(audit: AuditContext, error: Refusal): void;
  releaseLater(release: HoldRelease): void;

  /** Null if the snapshot is older than something that has been taken back since. The caller then takes another. */
  openTurn(turn: NewTurn, snapshot: string, resume: string | undefined, audit: AuditContext): Turn | null;
  closeTurn(id: string, audit: AuditContext): Turn;
  pauseTurn(id: string, pauseId: string, expiresMs: number, audit: AuditContext): void;
  /** Call it before file content is released to the turn. From then on each of its effects needs a proof. */
  markCaptured(id: string): void;
  findOpenTurn(id: string): StoredTurn | null;
  getPause(id: string): PausedTurn;
  getTurn(id: string): Turn;
  listOpenTurns(afterId: string, most: number): Turn[];

  /** Comes just before a request leaves. It spends a round, and answers whether the reply will be untrusted. */
  beginCall(call: CallBegun, audit: AuditContext): boolean;
  /** Takes in an upstream's answer before the agent may see it. */
  finishCall(call: CallFinished, audit: AuditContext): Settled;
  /** Records a refused exchange, and links its receipt to the job that it tried to follow up. */
  refuseCall(call: CallRefused, audit: AuditContext): ReceiptClaims;
  findJob(id: string): ToolJob | null;
  getTask(id: string): TaskReport & { outcome: string | null };
  listTasks(query: PageQuery & { status?: TaskStatus }): Page<TaskReport>;
  listReceipts(taskId: string, query: PageQuery): Page<ReceiptClaims>;

  /** Call it before the text is released to the agent. */
  remember(text: FlowText): void;
  searchSeen(outgoing: Uint8Array): Finding;
  clearSeen(audit: AuditContext): number;

  updateStanding(standing: Standing): void;
  revokeKey(key: { keyId: string; hash: string; revision: number }): void;
  /** Answers when the last open turn that holds one of these grants as plain runs out, or 0 if there is none. */
  withdraw(withdrawn: Withdrawn): number;
}

// prettier-ignore
export const AGENT_CALLS: CallRules<AgentProtocol> = {
  repeatable: [
    'admitTurn', 'admitKey', 'releaseLater', 'openTurn', 'markCaptured', 'remember', 'searchSeen',
    'updateStanding', 'revokeKey', 'withdraw',
  ],
  releasedNames: { beginCall: 'depart', finishCall: 'arrive', refuseCall: 'turnAway' },
};
