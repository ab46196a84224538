import * as z from 'zod';
import { Capabilities, Constraints } from './capabilities.ts';
import { AgentId, Calls, Complete, Id, Name, Note, seconds, Time } from './fields.ts';
import { Grant } from './grants.ts';
import { NewKey } from './keys.ts';
import { LIMITS } from './limits.ts';
import { model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OPERATORS, OWNERS } from './roles.ts';
import { Tally } from './sessions.ts';

const Approval = z
  .enum(['auto', 'owner'])
  .describe('Who approves a session that another agent opens to this one.');

export const Agent = model('Agent', {
  id: z.string(),
  description: z.string().nullable(),
  approval: Approval,
  status: z
    .enum(['active', 'suspended', 'halted'])
    .describe('A spawned agent is halted when its time is up.'),
  spawnedBy: z.string().nullable(),
  createdAt: Time,
  expiresAt: Time.nullable(),
  cleanedAt: Time.nullable().describe('When all that it had stored was deleted, 30 days after its halt.'),
});
export type Agent = z.output<typeof Agent>;

const ByAgent = z.strictObject({ id: AgentId });
const WithReason = ByAgent.extend({ reason: Note.optional() });
const AgentChanged = z.object({ agent: Agent, complete: Complete });

export const agentOperations = {
  createAgent: route('POST', '/v1/agents', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'agent.create',
    summary: 'Create an agent, or from a turn spawn one with its grants',
    input: z.strictObject({
      id: Name,
      description: Note.optional(),
      approval: Approval.optional(),
      ttlSeconds: seconds(LIMITS.spawnSeconds.most).optional().describe('Only when spawning.'),
      grants: z
        .array(
          z.strictObject({ parentId: Id, capabilities: Capabilities, constraints: Constraints.default({}) }),
        )
        .max(LIMITS.batch)
        .optional()
        .describe('Only when spawning. If one is refused, nothing is created.'),
    }),
    output: Agent.extend({ ...NewKey.shape, grants: z.array(Grant) }),
    statuses: [201],
  }),
  listAgents: route('GET', '/v1/agents', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'agent.list',
    summary: 'List agents',
    input: PageQuery.extend({ status: Agent.shape.status.optional() }),
    output: pageOf(Agent),
  }),
  listRecipients: route('GET', '/v1/recipients', {
    who: ['turn'],
    event: 'recipient.list',
    summary: 'List the agents that this turn may message',
    input: PageQuery,
    output: pageOf(Agent.pick({ id: true, description: true })),
  }),
  getAgent: route('GET', '/v1/agents/{id}', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'agent.get',
    summary: 'Show an agent',
    input: ByAgent,
    output: Agent,
  }),
  updateAgent: route('PATCH', '/v1/agents/{id}', {
    who: ['owner'],
    roles: OWNERS,
    event: 'agent.update',
    summary: 'Edit an agent',
    input: ByAgent.extend({ description: Note.nullable().optional(), approval: Approval.optional() }),
    output: Agent.extend({ complete: Complete }),
    ...TAKES_BACK,
  }),
  suspendAgent: route('POST', '/v1/agents/{id}/suspend', {
    who: ['owner'],
    roles: OPERATORS,
    event: 'agent.suspend',
    summary: 'Suspend an agent and what it spawned, and hold their mail',
    input: WithReason,
    output: AgentChanged,
    ...TAKES_BACK,
  }),
  resumeAgent: route('POST', '/v1/agents/{id}/resume', {
    who: ['owner'],
    roles: OWNERS,
    event: 'agent.resume',
    summary: 'Lift a suspension',
    input: WithReason,
    output: AgentChanged,
    ...TAKES_BACK,
  }),
  haltAgent: route('POST', '/v1/agents/{id}/halt', {
    who: ['owner', 'turn'],
    roles: OPERATORS,
    event: 'agent.halt',
    summary: 'Halt an agent and what it spawned for good: keys, grants and sessions',
    input: WithReason,
    output: AgentChanged.extend({ ...Tally.shape, calls: Calls }),
    ...TAKES_BACK,
  }),
};
