import type { FlowText } from '../../src/authority/flow-text.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Refusal, Result } from '../../src/contract/refusals.ts';
import type { Work } from '../../src/contract/runs.ts';
import type { ReceiptClaims, TaskStatus } from '../../src/contract/tools.ts';
import type { Turn } from '../../src/contract/turns.ts';
import type { Origin, ToolJob } from '../../src/tasks/job.ts';
import type { Continuation } from '../../src/tasks/life.ts';
import type { Party } from '../../src/transport/party.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import type { UpstreamSession } from '../../src/upstream/connection.ts';
import type { CallerClaims } from '../../src/upstream/identify.ts';
import type { Endpoint } from '../../src/upstream/talk.ts';
import type { Admission, PastCall, StoredUpstream } from '../authority/protocol.ts';
import type { CallRules } from '../remote.ts';
import type { FamilyRate } from '../storage/rate-limit.ts';

export interface NewTurn extends Pick<Turn, 'id' | 'keyId' | 'purpose' | 'traceId' | 'parentId'> {
  hash: string;
  /** The authority's revision when the snapshot was taken. */
  revision: number;
  /** The ids of the turns that it descends from. */
  ancestry: string[];
  /** Whether it begins its run. */
  isRoot?: boolean;
  cause?: { sessionId: string; messageId: string };
  createdMs: number;
  expiresMs: number;
}

export interface StoredTurn extends Omit<NewTurn, 'hash' | 'isRoot' | 'cause'> {
  snapshotDigest: string;
  /** Whether it has read a file itself. */
  captured: boolean;
  status: Turn['status'];
  /** Set if a suspension is what closed it. */
  wasSuspended?: true;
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

export interface KeyRevoked {
  keyId: string;
  hash: string;
  revision: number;
}

/** Says that some of an agent's grants allow less than they did before this revision. */
export interface Withdrawn {
  grantIds: string[];
  revision: number;
  closeTurns: boolean;
  /** The revision that it was decided at, where `revision` leaves snapshots alone. */
  decided?: number;
  /** An upstream that was removed or moved. With `cancel`, its tasks are cancelled and its sessions ended. */
  upstream?: { id: string; name: string; atMs: number; cancel: boolean };
}

/** What an announcement did to an agent's calls in flight. */
export interface CallsAffected {
  /** All that this announcement has stopped, however often it came. */
  stopped: string[];
  /** Calls under a grant that it names. Only the authority can say whether they are still allowed. */
  inDoubt?: (PastCall & { id: string })[];
}

/** What allows a call, and so what can take it back while it is in flight. */
export interface Flight extends PastCall {
  /** The id of its turn, or the hash of its bare key. */
  credential: { turnId: string } | { keyHash: string };
  keyId: string;
  /** Whether it falls with its grant, as all do but a turn's under a plain one. */
  isLive: boolean;
  upstreamId: string;
  /** The authority's revision when it was first judged. */
  revision: number;
  caller: CallerClaims;
  /** The name by which its client may cancel it. */
  request?: string;
}

/** A request that an upstream made during a call, and that a client has been asked. */
export interface Question {
  /** Leasehold's own, which starts with the call's. */
  id: string;
  upstreamsId: string | number;
  method: string;
  /** The MCP session that it was put to. */
  askedOf: string;
  issued: string[];
  origin: Origin;
}

export interface SessionWanted {
  upstream: Endpoint & { id: string };
  /** Whose it is. Callers never share one. */
  holder: string;
  keyId: string;
  /** The run that it ends with, unless it outlasts the request that opens it. */
  runId?: string;
  /** The caller's own MCP session, which takes this one with it when it ends. */
  openedBy?: string;
  capabilities: Record<string, unknown>;
  caller: CallerClaims;
  /** The id of one that the upstream no longer has. */
  gone?: string | null;
}

export interface CallBegun {
  receiptId: string;
  method: ReceiptClaims['method'];
  /** The task or round that it follows up. */
  jobId?: string;
  /** What it takes to a trusted upstream. Null for an untrusted one, whose answer is untrusted anyway. */
  outgoing: Uint8Array | null;
  flight?: Flight;
  /** For a 2025 upstream: the session that it goes on, or the holder whose session that is. */
  session?: UpstreamSession | string;
  /** The question that it answers. */
  questionId?: string;
}

export interface Cleared {
  /** Whether the reply will be untrusted. */
  tainted: boolean;
  session?: UpstreamSession;
  atMs?: number;
  /** Something was taken back after the call was judged, and before it could be found here. */
  isStale?: boolean;
}

export interface CallFinished {
  claims: ReceiptClaims;
  jobId?: string;
  tainted: boolean;
  /** Left out where it cannot be untrusted. */
  text?: FlowText;
  sequel?: Continuation;
  /** When it was cleared, if it began with a `flight`. */
  beganMs?: number;
}

export interface CallRefused extends Pick<CallFinished, 'claims' | 'jobId'> {
  error: Refusal;
  /** Whether the request may have run upstream. */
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

/** Says that a request can be served from copies. For a tool call, it names the tool. */
export interface CopyWanted {
  upstream?: string;
  tool?: string;
}

/** Whichever of the wanted copies the agent's object has. */
export interface Copied {
  admission?: Omit<Admission, 'snapshot'> & { snapshotDigest: string; snapshot?: string };
  upstream?: StoredUpstream;
  /** Comes with `upstream`, from a release that has `admitAndBeginCall`. */
  isAssumable?: true;
}

export type AdmissionCall =
  | [method: 'admitTurn', args: Parameters<AgentProtocol['admitTurn']>]
  | [method: 'admitKey', args: Parameters<AgentProtocol['admitKey']>];

export interface KeyOptions {
  evenIfSuspended?: true;
  wanted?: CopyWanted;
  knownDigest?: string;
}

export interface AgentProtocol extends FamilyRate {
  /** Reads an open turn, and its snapshot unless the Worker has that digest. Admitting a request again takes no rate. */
  admitTurn(
    hash: string,
    knownDigest: string | undefined,
    audit: AuditContext,
    isAgain?: boolean,
    wanted?: CopyWanted,
  ): StoredTurn & { snapshot?: string } & Omit<Copied, 'admission'>;
  /** The first check of an agent key. Unless there is a copy of its admission, the authority has the last word. */
  admitKey(hash: string, audit: AuditContext, options?: KeyOptions): Copied | undefined;
  /** Records a refusal that the Worker gave this agent. */
  recordRefusal(audit: AuditContext, error: Refusal): void;
  releaseLater(release: HoldRelease): void;

  /** Null if the snapshot is older than something that has been taken back since. The caller then takes another. */
  openTurn(turn: NewTurn, snapshot: string, resume: string | undefined, audit: AuditContext): Turn | null;
  /** Closed by an owner, it takes its calls in flight with it. */
  closeTurn(id: string, audit: AuditContext): Turn & { calls?: number };
  pauseTurn(id: string, pauseId: string, expiresMs: number, audit: AuditContext): void;
  /** Call it before file content is released to the turn. From then on each of its effects needs a proof. */
  markCaptured(id: string): void;
  findOpenTurn(id: string): StoredTurn | null;
  getPause(id: string): PausedTurn;
  getTurn(id: string): Turn;
  listOpenTurns(afterId: string, most: number): Turn[];

  /**
   * Comes just before a request leaves, each time that it does. It spends a round or a question. Null, with nothing done,
   * if the holder has no session yet. A call with no `flight` is only told `tainted`.
   */
  beginCall(call: CallBegun, audit: AuditContext): Cleared | null | boolean;
  /** Admits a request, and begins its call if the answer's JSON is the one `assumed`. Otherwise it only gives that answer. */
  admitAndBeginCall(
    admission: AdmissionCall,
    assumed: string,
    call: CallBegun,
    audit: AuditContext,
  ): { begun: Result<ReturnType<AgentProtocol['beginCall']>> } | { actual: Result<unknown> };
  /** Comes before progress or a question is handed over. It remembers the text, and refuses for a stopped call. */
  hearDuringCall(id: string, text: FlowText, question?: Question): void;
  /** Answers as soon as the call is stopped or the request cancelled, or after a while with null. */
  watchRequest(callId: string | undefined, request: string | undefined): Refusal | null;
  cancelRequest(request: string): void;
  /** Answers all the calls that have been stopped for this cause. */
  stopCalls(stops: { id: string; refusal: Refusal }[], cause: string): string[];
  findQuestion(id: string): (Question & { callId: string; session?: UpstreamSession }) | null;
  /** Takes in an upstream's answer before the agent may see it. */
  finishCall(call: CallFinished, audit: AuditContext): Settled;
  /** Records a refused exchange, and links its receipt to the job that it tried to follow up. */
  refuseCall(call: CallRefused, audit: AuditContext): ReceiptClaims;
  findJob(id: string): ToolJob | null;
  getTask(id: string): TaskReport & { outcome: string | null };
  listTasks(query: PageQuery & { status?: TaskStatus; newest?: number }): Page<TaskReport>;
  listReceipts(taskId: string, query: PageQuery): Page<ReceiptClaims>;

  /** The holder's session. If there is none it is opened here, so that concurrent calls open one. */
  openUpstreamSession(wanted: SessionWanted): UpstreamSession;
  /** By the upstream's id. */
  listUpstreamSessions(holder: string): Partial<Record<string, UpstreamSession>>;
  endUpstreamSessions(openedBy: string): void;
  /** Whether a removed upstream is still to be told something. With `cancel`, its tasks are being cancelled. */
  findOwed(upstreamId: string, cancel: boolean): boolean;

  /** Call it before the text is released to the agent. */
  remember(text: FlowText): void;
  searchSeen(outgoing: Uint8Array): Finding;
  clearSeen(audit: AuditContext): number;

  /** What a stop of this run would end here, or has ended. */
  findWork(runId: string): Work;
  stopRun(stop: RunStop): Work;

  // A `cause` names the announcement. Only one that has it is told of calls.
  updateStanding(standing: Standing, cause?: string): CallsAffected | undefined;
  revokeKey(key: KeyRevoked, cause?: string): CallsAffected | undefined;
  /** Answers when the last open turn that holds one of these grants as plain runs out, or 0 if there is none. */
  withdraw(withdrawn: Withdrawn, cause?: string): number | (CallsAffected & { lastTurnEndsMs: number });
}

// prettier-ignore
export const AGENT_CALLS: CallRules<AgentProtocol> = {
  repeatable: [
    'admitTurn', 'admitKey', 'releaseLater', 'openTurn', 'markCaptured', 'remember', 'searchSeen',
    'stopRun', 'updateStanding', 'revokeKey', 'withdraw', 'cancelRequest', 'stopCalls', 'endUpstreamSessions',
    'beginCall', 'admitAndBeginCall', 'hearDuringCall', 'finishCall', 'openUpstreamSession',
  ],
  releasedNames: { beginCall: 'depart', finishCall: 'arrive', refuseCall: 'turnAway' },
  answeredAsText: ['admitTurn', 'admitKey', 'admitAndBeginCall', 'beginCall', 'finishCall'],
};
