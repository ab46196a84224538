import type { Spend } from '../../src/authority/chain.ts';
import type { Agent } from '../../src/contract/agents.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Capability, Need } from '../../src/contract/capabilities.ts';
import type { Grant, Withdrawal } from '../../src/contract/grants.ts';
import type { Key } from '../../src/contract/keys.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import type { Refusal } from '../../src/contract/refusals.ts';
import type { Upstream } from '../../src/contract/tools.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { Endpoint } from '../../src/upstream/talk.ts';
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
  /** The turns that a spawned agent descends from. */
  ancestry: string[];
}

export interface Admission extends Identity {
  /** A `StoredSnapshot`, as JSON text. */
  snapshot: string;
  revision: number;
}

export interface NewKey extends Pick<Key, 'id' | 'agent' | 'label' | 'device'> {
  hash: string;
}

export interface Attempt extends Spend {
  /** Minted by the Worker for this attempt alone, so that a repeated call takes nothing more. */
  holdId: string;
  agent: string;
  /** Tried in this order. */
  grantIds: string[];
  need: Need;
  purpose: string;
}

export interface Confirmation {
  grantId: string;
  /** Whether anything was taken that `release` could give back. */
  held: boolean;
  /** The agents whose untrusted reading the request must be checked against. */
  flowHolders: string[];
}

/** A tool call that was allowed, and whose work has outlasted it. */
export interface PastCall {
  grantId: string;
  resource: string;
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

export interface NewUpstream extends Omit<Upstream, 'createdAt' | 'updatedAt'> {
  /** Stands for one server. Tasks and rounds hold it, so that they never follow the name to another URL. */
  id: string;
  sealedHeaders: string;
}

export type StoredUpstream = NewUpstream & Upstream;

export const upstreamView = ({ id: _id, sealedHeaders: _sealed, ...upstream }: StoredUpstream): Upstream =>
  upstream;

/** A `viewer` is an agent, which sees only what it holds or issued. */
export interface AuthorityProtocol {
  create(workspace: Workspace, key: NewKey, audit: AuditContext): void;
  getWorkspace(): Workspace;
  /** Records a refusal that the Worker gave an owner. */
  recordRefusal(audit: AuditContext, error: Refusal): void;

  authenticate(hash: string): Identity;
  /** Authenticates an agent's key and takes a snapshot of its grants, at one revision. */
  admit(agent: string, hash: string, grantIds?: string[]): Admission;
  confirm(attempt: Attempt): Confirmation;
  /** Gives back a hold, or only some of its uses. It works once, and also if it overtakes the confirmation. */
  release(holdId: string, uses?: number): void;
  reachOf(grantIds: string[], purpose: string): Capability[][];
  recheck(calls: PastCall[]): Recheck[];
  explain(question: Checked<'explain'>): Output<'explain'>;

  /** The admin has no key in the workspace, and so is no actor. */
  addKey(key: NewKey, by: { actor: Actor | null; audit: AuditContext }): void;
  revokeKey(id: string, by: By): Output<'revokeKey'>;
  getKey(id: string): Key;
  listKeys(query: Checked<'listKeys'>): Page<Key>;

  enrol(enrolment: Enrolment, by: By): Enrolled;
  editAgent(change: Checked<'updateAgent'>, by: By): Output<'suspendAgent'>;
  setSuspended(order: Suspension, by: By): Output<'suspendAgent'>;
  halt(order: Checked<'haltAgent'>, by: By): Output<'suspendAgent'>;
  getAgent(id: string): Agent;
  listAgents(query: Checked<'listAgents'>): Page<Agent>;
  recentAgents(from: string, most: number): string[];

  issue(request: Issue, by: By): Grant;
  narrow(change: Checked<'narrowGrant'>, by: By): Output<'revokeGrant'>;
  revokeGrant(order: Checked<'revokeGrant'>, by: By): Output<'revokeGrant'>;
  getGrant(id: string, viewer?: string): Output<'getGrant'>;
  listGrants(query: Checked<'listGrants'>, viewer?: string): Page<Grant>;
  getCeiling(): Capability[] | null;
  setCeiling(order: Checked<'setCeiling'>, by: By): Output<'getCeiling'> & Withdrawal;

  putUpstream(upstream: NewUpstream, by: By): Output<'putUpstream'>;
  deleteUpstream(name: string, by: By): boolean;
  listUpstreams(query: Checked<'listUpstreams'>): Page<Upstream>;
  /** With their sealed headers, for the service's own use. Without a name, all of them. */
  readUpstreams(name?: string): StoredUpstream[];
  /** Where to send a cancel. An upstream that was removed or moved hears only those that were owed by then. */
  findEndpoint(upstreamId: string, owedMs: number): Endpoint | null;
}

// prettier-ignore
export const AUTHORITY_CALLS: CallRules<AuthorityProtocol> = {
  repeatable: [
    'create', 'authenticate', 'admit', 'confirm', 'release', 'reachOf', 'recheck', 'explain', 'addKey', 'enrol',
    'recentAgents', 'issue', 'readUpstreams',
  ],
};
