// Agents, and the runs that they take part in.
import type { Agent } from '../../../src/contract/agents.ts';
import type { AuditContext } from '../../../src/contract/audit-context.ts';
import type { Grant } from '../../../src/contract/grants.ts';
import type { Page } from '../../../src/contract/operation.ts';
import type { Checked, Output } from '../../../src/contract/operations.ts';
import type { Run } from '../../../src/contract/runs.ts';
import type { RunStop } from '../../../src/transport/recall.ts';
import type { Actor } from '../../directory/protocol.ts';
import type { By } from './access.ts';
import type { Issue } from './grants.ts';

export type KnownRun = Pick<Run, 'id' | 'agent' | 'status'>;

export type StopOrder = RunStop & { reason?: string };

export type StopOutcome = Omit<Output<'stopRun'>, 'run'>;

export interface Enrolment extends Pick<Checked<'createAgent'>, 'description' | 'approval' | 'ttlSeconds'> {
  /** In full: for a spawned agent it starts with its spawner's. */
  id: string;
  key: { id: string; hash: string };
  ancestry: string[];
  grants: Issue[];
}

export type Enrolled = Agent & { grants: Grant[] };

export type Suspension = Checked<'suspendAgent'> & { suspended: boolean };

export type AgentChanged = Output<'suspendAgent'> & { calls: number };

export interface AgentCalls {
  enrol(enrolment: Enrolment, by: By): Enrolled;
  editAgent(change: Checked<'updateAgent'>, by: By): AgentChanged;
  setSuspended(order: Suspension, by: By): AgentChanged;
  halt(order: Checked<'haltAgent'>, by: By): AgentChanged;
  getAgent(id: string): Agent;
  listAgents(query: Checked<'listAgents'>): Page<Agent>;
  recentAgents(from: string, most: number): string[];
  /** Those of these ids that are runs of this workspace. */
  findRuns(ids: string[]): KnownRun[];
  /** Without an actor, it is the consequence of a forget that has been decided already. */
  stopRun(order: StopOrder, by: { actor: Actor | null; audit: AuditContext }): StopOutcome;
  /** What a stop would find. */
  findStop(runId: string): StopOutcome;
  restartKey(id: string, runId: string, by: By): Output<'restartKey'>;
}
