import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { CallRules } from '../remote.ts';
import type { AccessCalls } from './protocol/access.ts';
import type { AgentCalls } from './protocol/agents.ts';
import type { DecisionCalls } from './protocol/decisions.ts';
import type { GrantCalls } from './protocol/grants.ts';
import type { UpstreamCalls } from './protocol/upstreams.ts';
import type { WebhookCalls } from './protocol/webhooks.ts';

export * from './protocol/access.ts';
export type * from './protocol/agents.ts';
export type * from './protocol/decisions.ts';
export type * from './protocol/grants.ts';
export * from './protocol/upstreams.ts';
export type * from './protocol/webhooks.ts';

export interface DeletionCalls {
  /** Begins the workspace's deletion. False until every agent is halted, and every object concerned has heard. */
  haltAll(audit: AuditContext): boolean;
  /** Goes on with it. False until every agent's objects are gone, and the upstreams and webhooks removed. */
  deleteAgents(): boolean;
}

export interface AuthorityProtocol
  extends AccessCalls, AgentCalls, DecisionCalls, GrantCalls, UpstreamCalls, WebhookCalls, DeletionCalls {}

// prettier-ignore
export const AUTHORITY_CALLS: CallRules<AuthorityProtocol> = {
  repeatable: [
    'addConnection', 'refreshConnection', 'endConnection', 'create', 'authenticate', 'admit', 'confirm',
    'release', 'reachOf', 'recheck', 'explain', 'addKey', 'enrol', 'stopRun', 'recentAgents', 'issue',
    'readUpstreams', 'noteUpstream', 'bindSecret', 'noteSignIn', 'noteOffered', 'haltAll', 'deleteAgents',
    'createWebhook',
  ],
};
