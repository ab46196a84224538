import type { Input, OperationName, Operations, Output } from '../../contract/operations.ts';
import { details, inline, table } from '../format.ts';
import * as answers from './answers.ts';
import * as approvals from './approvals.ts';
import type { Entry } from './entry.ts';
import * as runs from './runs.ts';
import * as upstreams from './upstreams.ts';
import * as webhooks from './webhooks.ts';

type OwnersOperation = {
  [Name in OperationName]: Extract<Operations[Name]['who'][number], 'owner' | 'admin'> extends never
    ? never
    : Name;
}[OperationName];

/** These move bytes, so their commands are written by hand. */
type Raw = 'putFile' | 'getFile' | 'exportAudit';

export const GROUPS = {
  agents: 'Create, suspend and halt agents',
  grants: 'Issue, narrow and revoke what agents may do',
  ceiling: 'Set the most that any grant can give',
  approvals: 'Decide the tool calls that wait for a person',
  turns: 'See and close open turns',
  runs: 'See and stop all that one piece of work set going',
  sessions: 'Open, approve and revoke routes between agents',
  messages: 'See what became of messages, and recall one',
  collaborations: 'Group sessions, so that they end together',
  files: 'Store, search and forget shared files',
  upstreams: 'Register MCP servers, and review their tools',
  tasks: 'See tool tasks and their receipts',
  audit: 'Read, export and verify the audit log',
  webhooks: 'Post audit events to a chat channel or another service',
  keys: 'Create, identify and revoke keys, and see what was made with one',
  'sign-ins': 'Review and allow an MCP client that is signing in',
  workspaces: 'Create, list and delete workspaces',
};

/** A command for each thing that an owner does. An operation that is missing here does not compile. */
export const CATALOGUE: { [Name in Exclude<OwnersOperation, Raw>]: Entry<Input<Name>, Output<Name>> } = {
  createAgent: {
    words: 'agents create',
    summary: 'Create an agent and its first key',
    args: ['id'],
    omit: ['ttlSeconds', 'grants'],
    say: (agent) => answers.newKey(`the new agent ${agent.id}`, agent),
  },
  listAgents: { words: 'agents list', columns: ['id', 'status', 'approval', 'expiresAt', 'description'] },
  getAgent: { words: 'agents show' },
  updateAgent: { words: 'agents update' },
  suspendAgent: {
    words: 'agents suspend',
    say: ({ agent }) => [
      `${agent.id} is ${agent.status}, with what it spawned. Its turns have ended, and its mail is held.`,
    ],
  },
  resumeAgent: { words: 'agents resume', say: ({ agent }) => [`${agent.id} is ${agent.status}.`] },
  haltAgent: {
    words: 'agents halt',
    say: (halt) => [
      `${halt.agent.id} is halted for good, with what it spawned. Its messages:`,
      ...answers.tally(halt),
      ...answers.stoppedCalls(halt),
    ],
  },
  clearSeen: { words: 'agents clear-seen' },

  createGrant: {
    words: 'grants create',
    summary: 'Issue a grant',
    args: ['subject', 'capabilities'],
    omit: ['parentId'],
  },
  listGrants: {
    words: 'grants list',
    summary: 'List grants',
    columns: ['id', 'subject', 'name', 'status', 'live', 'remaining', 'capabilities'],
  },
  getGrant: { words: 'grants show', say: answers.grantChain },
  narrowGrant: {
    words: 'grants narrow',
    args: ['id', 'capabilities'],
    say: ({ grant, ...taken }, input) => [
      `Narrowed ${answers.grantName(grant)}.`,
      ...details({ capabilities: grant.capabilities, constraints: grant.constraints }),
      ...answers.withdrawal(taken, input),
    ],
  },
  revokeGrant: {
    words: 'grants revoke',
    say: ({ grant, ...taken }, input) => [
      `Revoked ${answers.grantName(grant)}, and all that was delegated from it.`,
      ...answers.withdrawal(taken, input),
      'Messages that were already accepted still travel: revoke their session to stop them.',
    ],
  },
  getCeiling: {
    words: 'ceiling show',
    say: ({ capabilities }) => [capabilities ? inline(capabilities) : 'No ceiling is set.'],
  },
  setCeiling: {
    words: 'ceiling set',
    args: ['capabilities'],
    say: ({ capabilities, ...taken }, input) => [
      `The ceiling is ${inline(capabilities)}. What lay beyond it is gone from every grant.`,
      ...answers.withdrawal(taken, input),
    ],
  },
  explain: {
    words: 'explain',
    summary: 'Say whether an agent may do something, and if not why',
    args: ['agent', 'action', 'resource'],
    say: answers.explanation,
    exit: ({ allowed }) => (allowed ? 'done' : 'denied'),
  },

  listTurns: { words: 'turns list', columns: ['id', 'agent', 'expiresAt', 'purpose', 'traceId'] },
  getTurn: { words: 'turns show' },
  closeTurn: {
    words: 'turns close',
    say: (turn) => [`Turn ${turn.id} of ${turn.agent} is ${turn.status}.`, ...answers.stoppedCalls(turn)],
  },

  listRuns: {
    words: 'runs list',
    defaults: { limit: 100 },
    columns: ['id', 'agent', 'status', 'startedAt', 'purpose'],
  },
  getRun: { words: 'runs show', say: runs.show },
  stopRun: { words: 'runs stop', say: runs.stopped },

  openSession: { words: 'sessions open', args: ['from', 'to'], require: ['from'] },
  listSessions: {
    words: 'sessions list',
    summary: 'List sessions',
    columns: ['id', 'from', 'to', 'status', 'approved', 'held', 'backlog', 'expiresAt'],
  },
  getSession: { words: 'sessions show' },
  approveSession: { words: 'sessions approve' },
  renewSession: { words: 'sessions renew', args: ['id', 'expiresAt'] },
  revokeSession: { words: 'sessions revoke', say: answers.revokedSession },
  listBars: { words: 'sessions bars', columns: ['from', 'to', 'code', 'createdAt'] },
  listDeliveries: {
    words: 'messages list',
    say: ({ items }, { include }) =>
      table(
        items.map((item) => ({
          ...item,
          payload: item.erased && item.payload === null ? '(erased)' : JSON.stringify(item.payload),
        })),
        ...(['seq', 'messageId', 'state', 'attempts', 'createdAt', 'reason'] as const),
        ...(include ? [include] : []),
      ),
  },
  getDelivery: { words: 'messages show' },
  recallMessage: { words: 'messages recall', say: answers.recalledMessage },

  createCollaboration: { words: 'collaborations create', args: ['name'] },
  listCollaborations: { words: 'collaborations list', columns: ['id', 'status', 'expiresAt', 'name'] },
  getCollaboration: { words: 'collaborations show' },
  revokeCollaboration: {
    words: 'collaborations revoke',
    say: ({ collaboration: { name, status }, ...counts }) => [
      `"${name}" is ${status}, its sessions have ended and their pairs are barred. Their messages:`,
      ...answers.tally(counts),
    ],
  },

  listFiles: { words: 'files list', args: ['under'], columns: ['size', 'updatedAt', 'path'] },
  search: { words: 'files search', args: ['query'], columns: ['path', 'snippet'] },
  deleteFile: { words: 'files delete', say: ({ path }) => [`Deleted ${path}.`] },
  forget: { words: 'files forget', args: ['path'], say: answers.forgotten },

  putUpstream: upstreams.put,
  authorizeUpstream: { words: 'upstreams authorize', say: upstreams.link },
  listUpstreams: { words: 'upstreams list', say: upstreams.list },
  getUpstream: { words: 'upstreams show', say: upstreams.show },
  listUpstreamTools: upstreams.tools,
  acceptUpstreamTools: upstreams.accept,
  deleteUpstream: {
    words: 'upstreams delete',
    say: answers.deletedUpstream,
  },
  listTasks: {
    words: 'tasks list',
    columns: ['id', 'agent', 'upstream', 'tool', 'status', 'meter', 'cancelConfirmed'],
  },
  getTask: { words: 'tasks show' },
  listTaskReceipts: { words: 'tasks receipts', columns: ['id', 'receipt'] },

  listApprovals: {
    words: 'approvals list',
    summary: 'List the calls that wait for approval, with their arguments',
    defaults: { status: 'pending' },
    say: approvals.approvalList,
  },
  getApproval: { words: 'approvals show', say: approvals.approvalLines },
  approveCall: { words: 'approvals approve', say: approvals.approved },
  denyCall: { words: 'approvals deny', say: approvals.denied },

  listAudit: {
    words: 'audit list',
    summary: 'List audit events, the newest first',
    defaults: { limit: 100, order: 'desc' },
    say: ({ items }) => (items.length > 0 ? items.map(answers.auditLine) : ['None.']),
  },
  getStats: { words: 'audit stats', say: answers.stats },

  createWebhook: { words: 'webhooks create', args: ['url'], say: webhooks.withSecret },
  listWebhooks: { words: 'webhooks list', columns: ['id', 'name', 'url', 'status', 'behind', 'lastError'] },
  getWebhook: { words: 'webhooks show' },
  updateWebhook: webhooks.update,
  testWebhook: {
    words: 'webhooks test',
    say: ({ error }) => [error ?? 'The endpoint took the test event.'],
    exit: ({ delivered }) => (delivered ? 'done' : 'failed'),
  },
  deleteWebhook: {
    words: 'webhooks delete',
    say: ({ id, deleted }) => [deleted ? `Deleted ${id}.` : `There is no webhook ${id}.`],
  },

  createAgentKey: {
    words: 'keys create',
    say: (key, { id }) => [
      ...answers.newKey(id, key),
      ...(key.runId ? [`All that is done under it belongs to the run ${key.runId}.`] : []),
    ],
  },
  createOwnerKey: {
    words: 'keys create-owner',
    summary: 'Create another owner key, for the workspace with this id',
    say: (key, { role = 'owner' }) => answers.newKey(role === 'owner' ? 'an owner' : `the role ${role}`, key),
  },
  listKeys: {
    words: 'keys list',
    columns: ['id', 'kind', 'agent', 'status', 'lastUsedAt', 'label', 'runId', 'role', 'expiresAt'],
  },
  getKey: { words: 'keys show' },
  identifyKey: {
    words: 'keys identify',
    summary: 'Show the key that a secret belongs to. With "-" it is read from standard input',
    args: ['key'],
    piped: 'key',
  },
  getKeyMade: { words: 'keys made', say: answers.madeWithKey },
  restartKey: {
    words: 'keys restart',
    say: ({ id, status, runId, stoppedRunId }) => [
      status === 'active'
        ? `Stopped the run ${stoppedRunId}. Key ${id} works again, in the new run ${inline(runId)}.`
        : `Stopped the run ${stoppedRunId}. The connection ${id} has ended, and its client may sign in again.`,
      'Start a new conversation in its client: the old one still holds what it read.',
    ],
  },
  revokeKey: { words: 'keys revoke', say: answers.revokedKey },

  reviewSignIn: { words: 'sign-ins review', args: ['url'] },
  allowSignIn: {
    words: 'sign-ins allow',
    args: ['url'],
    say: ({ client, agent, host, redirectUrl }) => [
      `${inline(client)} at ${host} may act as ${agent}. Open this within a minute, where the client runs:`,
      `  ${redirectUrl}`,
    ],
  },

  createWorkspace: {
    words: 'workspaces create',
    args: ['name'],
    say: ({ id, ownerKey, keyId }) =>
      answers.newKey(`the owner of the new workspace ${id}`, { key: ownerKey, keyId }),
  },
  listWorkspaces: { words: 'workspaces list', columns: ['id', 'status', 'createdAt', 'name'] },
  deleteWorkspace: {
    words: 'workspaces delete',
    say: (_, { id }) => [`Deleted the workspace ${id}, and all that it had stored.`],
  },
  getWorkspace: { words: 'workspaces show' },
};
