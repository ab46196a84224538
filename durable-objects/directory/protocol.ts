import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import type { Bar, Collaboration, Session, Tally } from '../../src/contract/sessions.ts';
import type { Party } from '../../src/transport/party.ts';
import type { MailFound, RunStop } from '../../src/transport/recall.ts';
import type { CallRules } from '../remote.ts';
import type { SessionReport } from '../session/protocol.ts';

/** Who is asking: an owner's key, or an agent and the key behind its turn. */
export interface Actor {
  keyId: string;
  agent: string | null;
  /** The run that an agent is acting in. */
  runId?: string;
}

export interface Pair {
  from: string;
  to: string;
}

export interface Opening extends Pair {
  /** The id that it gets if it is new. The caller mints it, so that a repeated call opens nothing more. */
  id: string;
  actor: Actor;
  expiresMs?: number;
  collaborationId?: string;
  /** What an agent wants if the pair is barred: to be refused, or to ask the owner. */
  whenBarred?: 'refuse' | 'ask';
}

/** An actor's decision about one session or collaboration. */
export interface Order {
  id: string;
  actor: Actor;
  reason?: string;
  audit: AuditContext;
}

/** `busy` names the sessions whose tally may be some seconds behind. */
export type SessionPage = Page<Session> & { busy?: string[] };

export interface DirectoryProtocol {
  /** Called as the workspace is created. */
  create(): void;
  open(opening: Opening, audit: AuditContext): Output<'openSession'>;
  /** A session as it says it stands, or failing that as it was last known. */
  refresh(id: string): Session;
  /** Refuses for a session that has ended, as its own object did before it was deleted. */
  requireLive(id: string): void;
  approve(order: Order): Output<'approveSession'>;
  renew(order: Order, expiresMs: number): Output<'renewSession'>;
  revoke(order: Order): Output<'revokeSession'>;
  close(order: Order, agent: string): Output<'closeSession'>;
  /** A `party` sees only its own. */
  listSessions(query: Checked<'listSessions'>, party?: string): SessionPage;
  /** The sessions in which a send by name may have been accepted: the one it would use now, and the newest. */
  recentSessions(pair: Pair): string[];
  sessionsMadeUnder(keyIds: string[]): string[];
  listBars(query: PageQuery): Page<Bar>;

  createCollaboration(order: Order, name: string, expiresMs: number | null): Collaboration;
  revokeCollaboration(order: Order): Output<'revokeCollaboration'>;
  listCollaborations(query: PageQuery): Page<Collaboration>;
  getCollaboration(id: string): Collaboration;

  updateParty(party: Party): void;
  /** Whether every session of an agent and of what it spawned has caught up, and what halting them stopped. */
  confirmFamily(agent: string): Tally & { complete: boolean };
  revokeKey(keyId: string): void;
  /** Drops its copy of a halted agent. False while one of that agent's sessions has not been cleaned. */
  forgetParty(agent: string, keyIds: string[]): boolean;
  /** For a workspace whose agents are all halted. False until every session's object is gone. */
  deleteSessions(): boolean;
  takeReport(report: SessionReport): void;

  /** `agents` are all that have joined it. */
  stopRun(stop: RunStop, agents: string[]): void;
  /** Whether all those agents' sessions have heard of the stop, and the `halted` ones' have ended. */
  confirmRun(runId: string, halted: string[]): MailFound & { complete: boolean };
  /** What a stop would find. */
  findMail(runId: string, agents: string[]): MailFound & { complete: boolean };
}

// prettier-ignore
export const DIRECTORY_CALLS: CallRules<DirectoryProtocol> = {
  repeatable: [
    'create', 'open', 'refresh', 'recentSessions', 'createCollaboration', 'updateParty', 'confirmFamily', 'revokeKey',
    'takeReport', 'stopRun', 'confirmRun', 'requireLive', 'forgetParty', 'deleteSessions',
  ],
};
