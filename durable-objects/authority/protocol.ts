import type { Spend } from '../../src/authority/quota.ts';
import type { PlacedRule } from '../../src/authority/rules.ts';
import type { Agent } from '../../src/contract/agents.ts';
import type { Approval } from '../../src/contract/approvals.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Action, Capability, Need } from '../../src/contract/capabilities.ts';
import { timeText } from '../../src/contract/fields.ts';
import type { Grant, Withdrawal } from '../../src/contract/grants.ts';
import type { Connection, Key, Made } from '../../src/contract/keys.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import type { Refusal } from '../../src/contract/refusals.ts';
import type { Role } from '../../src/contract/roles.ts';
import type { Run } from '../../src/contract/runs.ts';
import { type Upstream, UPSTREAM_DEFAULTS, type UpstreamSettings } from '../../src/contract/upstreams.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import type { Diagnosis } from '../../src/upstream/failures.ts';
import type { Protected } from '../../src/upstream/login/bearer.ts';
import { type LoginSettings, loginView } from '../../src/upstream/login/settings.ts';
import type { Endpoint } from '../../src/upstream/talk.ts';
import type { Subscription } from '../../src/webhooks/subscription.ts';
import type { Actor } from '../directory/protocol.ts';
import type { CallRules } from '../remote.ts';

/** Who asks for a change, and how it is to be recorded. */
export interface By {
  actor: Actor;
  audit: AuditContext;
}

/** Who holds a key that is good now. */
export interface Identity {
  keyId: string;
  device: string | null;
  /** When a spawned agent's time is up. */
  expiresMs: number | null;
  keyExpiresMs?: number | null;
  /** The turns that a spawned agent descends from, and a shared key's own lineage. */
  ancestry: string[];
  /** A shared key's run, or else the one that spawned the agent. After a join, the one that was joined. */
  runId?: string;
  isShared?: boolean;
  /** Of an owner key. */
  role?: Role;
}

/** The runs that a new turn names, of which it joins the first. None may be stopped. */
export interface Joining {
  runIds: string[];
  purpose: string;
}

export type KnownRun = Pick<Run, 'id' | 'agent' | 'status'>;
export type StopOrder = RunStop & { reason?: string };
export type StopOutcome = Omit<Output<'stopRun'>, 'run'>;

export interface Admission extends Identity {
  /** A `StoredSnapshot`, as JSON text. */
  snapshot: string;
  revision: number;
}

export interface NewKey extends Pick<Key, 'id' | 'agent' | 'label' | 'device'> {
  hash: string;
  runId?: string | null;
  /** For an owner key, `owner` by default. */
  role?: Role | null;
  /** A `Connection`, as JSON text. */
  connection?: string | null;
  expiresMs?: number | null;
}

/** Sessions are the directory's to list. */
export type MadeHere = Omit<Made, 'sessions'>;
export type KeyRevoke = Omit<Output<'revokeKey'>, 'sessions'>;

/** What a person has agreed to. */
export interface Consent extends Omit<Connection, 'endedBy'> {
  agent: string;
  /** The id of the key that they showed. */
  madeWith: string;
}

export type NewConnection = Required<Pick<NewKey, 'id' | 'hash' | 'runId'>> & { proof: string };

export const AWAITS_RESTART =
  'An earlier connection made with this key was stopped. An owner must restart it before the key can make another.';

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

export interface Enrolment extends Pick<Checked<'createAgent'>, 'description' | 'approval' | 'ttlSeconds'> {
  /** In full: for a spawned agent it starts with its spawner's. */
  id: string;
  key: { id: string; hash: string };
  ancestry: string[];
  grants: Issue[];
}

export type Enrolled = Agent & { grants: Grant[] };

export type Suspension = Checked<'suspendAgent'> & { suspended: boolean };

/** The caller mints the id, so that a repeated call issues nothing more. */
export type Issue = Checked<'createGrant'> & { id: string };

export interface NewUpstream
  extends Pick<Upstream, 'name' | 'url' | 'headerNames' | 'trust' | 'cost'>, Partial<UpstreamSettings> {
  /** Stands for one server. Tasks and rounds hold it, so that they never follow the name to another URL. */
  id: string;
  sealedHeaders: string;
  /** Null removes it, and left out it is kept. */
  login?: LoginSettings | null;
  /** Its pin went on before it could be listed, so the first list is accepted. */
  awaitsOffer?: boolean;
  /** The keys that have put it since its URL was set. */
  madeUnder?: string[];
}

/** A list of tools that is in store. A server may list other tools for another `variant` of caller. */
export interface KnownList {
  variant: string;
  digest: string;
  atMs: number;
}

export interface Failing extends Diagnosis {
  /** What an agent is told. */
  error: Refusal;
  sinceMs: number;
  checkedMs: number;
}

export interface StoredUpstream extends NewUpstream, Pick<Upstream, 'createdAt' | 'updatedAt'> {
  login?: LoginSettings;
  /** The newest first. */
  lists?: KnownList[];
  failing?: Failing;
  /** A call has failed in a way that puts the lists in doubt, so the next one asks again first. */
  isInDoubt?: boolean;
  /** The authority's, as it was read. */
  revision?: number;
  /** Only in an agent's copy. */
  pins?: Pin[];
}

/** What was learned by talking to an upstream. With nothing in it, it says that the upstream answered. */
export interface UpstreamReport {
  list?: Omit<KnownList, 'atMs'> & { gzip?: Uint8Array };
  failure?: Omit<Failing, 'sinceMs' | 'checkedMs'>;
  isInDoubt?: boolean;
}

/** A tool's whole definition, or under the empty name an upstream's instructions. */
export interface Pinnable {
  name: string;
  digest: string;
  json: string;
}

/** The digest that an owner accepted, and any other that the upstream has last offered. */
export interface Pin {
  name: string;
  accepted: string | null;
  withheld: string | null;
}

export type PinInFull = Pin & { acceptedJson: string | null; withheldJson: string | null };

export const settingsOf = (
  upstream: Partial<UpstreamSettings>,
  otherwise = UPSTREAM_DEFAULTS,
): UpstreamSettings => ({
  pin: upstream.pin ?? otherwise.pin,
  checkArguments: upstream.checkArguments ?? otherwise.checkArguments,
  identify: upstream.identify ?? otherwise.identify,
  declareRoots: upstream.declareRoots ?? otherwise.declareRoots,
  timeoutSeconds: upstream.timeoutSeconds ?? otherwise.timeoutSeconds,
});

export function upstreamView(upstream: StoredUpstream): Upstream {
  const { name, url, headerNames, trust, cost, createdAt, updatedAt, failing: known } = upstream;
  const failing = known
    ? { status: known.status, problem: known.problem, since: timeText(known.sinceMs) }
    : null;
  const oauth = upstream.login ? loginView(upstream.login) : null;
  return {
    name,
    url,
    headerNames,
    oauth,
    trust,
    cost,
    ...settingsOf(upstream),
    failing,
    createdAt,
    updatedAt,
  };
}

export type AgentChanged = Output<'suspendAgent'> & { calls: number };

/** A `viewer` is an agent, which sees only what it holds or issued. */
export type WebhookAddress = Pick<Subscription, 'origin' | 'sealedUrl'>;

export interface NewWebhook extends Omit<Checked<'createWebhook'>, 'url'> {
  id: string;
  address: WebhookAddress;
  sealedSecret: string;
}

/** What is left out stays as it is. */
export type WebhookChange = Partial<NewWebhook> & { id: string; enabled?: boolean };

export interface AuthorityProtocol {
  create(workspace: Workspace, key: NewKey, audit: AuditContext): void;
  getWorkspace(): Workspace;
  /** Begins the workspace's deletion. False until every agent is halted, and every object concerned has heard. */
  haltAll(audit: AuditContext): boolean;
  /** Goes on with it. False until every agent's objects are gone, and the upstreams and webhooks removed. */
  deleteAgents(): boolean;
  /** Records a refusal that the Worker gave an owner. */
  recordRefusal(audit: AuditContext, error: Refusal): void;

  /** A Worker that does not say that it checks roles is refused every key with a lesser one. */
  authenticate(hash: string, runId?: string, worker?: { checksRoles: true }): Identity;
  /** Authenticates an agent's key and takes a snapshot of its grants, at one revision. */
  admit(agent: string, hash: string, grantIds?: string[], joining?: Joining): Admission;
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

  /** The admin has no key in the workspace, and so is no actor. */
  addKey(key: NewKey, by: { actor: Actor | null; audit: AuditContext }): Key | undefined;
  /** An authority from before cascades lists only grants and agents. */
  revokeKey(id: string, by: By, cascade?: boolean): Omit<KeyRevoke, keyof MadeHere> & Partial<MadeHere>;
  findMade(id: string): MadeHere;
  getKey(id: string): Key;
  findKey(hash: string): Key | null;
  listKeys(query: Checked<'listKeys'>): Page<Key>;

  /** The lineages that must be proved before this key may consent. */
  findConnectionLineages(keyId: string): string[];
  allowConnection(consent: Consent, audit: AuditContext): void;
  /** This and the next give the connection's expiry, or null if the code or token was spent and so has ended it. */
  addConnection(consent: Consent, key: NewConnection): number | null;
  refreshConnection(hash: string, serial: number): number | null;
  /** Whether every object concerned has heard. */
  endConnection(hash: string): boolean;

  enrol(enrolment: Enrolment, by: By): Enrolled;
  editAgent(change: Checked<'updateAgent'>, by: By): AgentChanged;
  setSuspended(order: Suspension, by: By): AgentChanged;
  halt(order: Checked<'haltAgent'>, by: By): AgentChanged;
  getAgent(id: string): Agent;
  listAgents(query: Checked<'listAgents'>): Page<Agent>;
  recentAgents(from: string, most: number): string[];

  issue(request: Issue, by: By): Grant;
  narrow(change: Checked<'narrowGrant'>, by: By): Output<'revokeGrant'>;
  revokeGrant(order: Checked<'revokeGrant'>, by: By): Output<'revokeGrant'>;
  getGrant(id: string, viewer?: string): Output<'getGrant'>;
  listGrants(query: Checked<'listGrants'>, viewer?: string): Page<Grant>;
  /** A grant and all that was ever delegated from it. */
  findGrantTree(id: string): string[];
  /** Whether the agent has held a grant under a flow ceiling at any time since this one. */
  findFlowCeiling(agent: string, sinceMs: number): boolean;
  getCeiling(): Capability[] | null;
  setCeiling(order: Checked<'setCeiling'>, by: By): Output<'getCeiling'> & Withdrawal;

  /** Those of these ids that are runs of this workspace. */
  findRuns(ids: string[]): KnownRun[];
  /** Without an actor, it is the consequence of a forget that has been decided already. */
  stopRun(order: StopOrder, by: { actor: Actor | null; audit: AuditContext }): StopOutcome;
  /** What a stop would find. */
  findStop(runId: string): StopOutcome;
  restartKey(id: string, runId: string, by: By): Output<'restartKey'>;

  /** If this turns the pin on, `offered` is accepted. */
  putUpstream(upstream: NewUpstream, by: By, offered?: Pinnable[]): Output<'putUpstream'>;
  /** A caller that does not say whether to cancel is only told whether it was there. */
  deleteUpstream(name: string, by: By, cancel?: boolean): Output<'deleteUpstream'> | boolean;
  listUpstreams(query: Checked<'listUpstreams'>): Page<Upstream>;
  /** With their sealed headers, for the service's own use. Without a name, all of them. */
  readUpstreams(name?: string): StoredUpstream[];
  /** Null unless it is healthy, and the agent would be told of a change to it. */
  findUpstreamCopy(agent: string, name: string): StoredUpstream | null;
  /** Where to send a cancel. An upstream that was removed or moved hears only those that were owed by then. */
  findEndpoint(upstreamId: string, owedMs: number): Endpoint | null;
  /** When the last of an agent's live grants for each upstream ends, or 0. A suspension ends none. */
  findGrantedUntil(agent: string, names: string[]): Map<string, number>;
  /** A report on a registration that has been replaced since is dropped. */
  noteUpstream(upstream: Pick<StoredUpstream, 'name' | 'updatedAt'>, report: UpstreamReport): void;
  findList(name: string, digest: string): ArrayBuffer | null;
  /** Answers the only issuer that may be sent the client secret, which is the first that was named. */
  bindSecret(upstream: Protected, issuer: string): string;
  /** Refuses unless the owner may still act, and the login is still the upstream's. */
  noteSignIn(upstream: Protected, issuer: string, by: By): void;

  listPins(name: string): Pin[];
  listPinsInFull(name: string): PinInFull[];
  /** Takes note of what a pinned upstream offers now and no longer, and logs once whatever is to be withheld. */
  noteOffered(name: string, offered: Pinnable[], gone: string[], updatedAt?: string): void;
  accept(name: string, accepted: Pinnable[], by: By): void;

  createWebhook(webhook: NewWebhook, by: By): Subscription;
  updateWebhook(change: WebhookChange, by: By): Subscription;
  deleteWebhook(id: string, by: By): Output<'deleteWebhook'>;
  beginWebhookTest(id: string, by: By): Subscription;
  getWebhook(id: string): Subscription;
  listWebhooks(query: Checked<'listWebhooks'>): Page<Subscription>;
}

// prettier-ignore
export const AUTHORITY_CALLS: CallRules<AuthorityProtocol> = {
  repeatable: [
    'addConnection', 'refreshConnection', 'endConnection',
    'create', 'authenticate', 'admit', 'confirm', 'release', 'reachOf', 'recheck', 'explain', 'addKey', 'enrol',
    'stopRun', 'recentAgents', 'issue', 'readUpstreams', 'noteUpstream', 'bindSecret', 'noteSignIn', 'noteOffered', 'haltAll', 'deleteAgents', 'createWebhook',
  ],
};
