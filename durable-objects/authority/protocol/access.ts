// The workspace, its keys and connections, and admitting a request.
import type { AuditContext } from '../../../src/contract/audit-context.ts';
import type { Connection, Key, Made } from '../../../src/contract/keys.ts';
import type { Page } from '../../../src/contract/operation.ts';
import type { Checked, Output } from '../../../src/contract/operations.ts';
import type { Refusal } from '../../../src/contract/refusals.ts';
import type { Role } from '../../../src/contract/roles.ts';
import type { Workspace } from '../../../src/contract/workspaces.ts';
import type { Actor } from '../../directory/protocol.ts';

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

export interface AccessCalls {
  create(workspace: Workspace, key: NewKey, audit: AuditContext): void;
  getWorkspace(): Workspace;
  /** Records a refusal that the Worker gave an owner. */
  recordRefusal(audit: AuditContext, error: Refusal): void;
  /** A Worker that does not say that it checks roles is refused every key with a lesser one. */
  authenticate(hash: string, runId?: string, worker?: { checksRoles: true }): Identity;
  /** Authenticates an agent's key and takes a snapshot of its grants, at one revision. */
  admit(agent: string, hash: string, grantIds?: string[], joining?: Joining): Admission;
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
}
