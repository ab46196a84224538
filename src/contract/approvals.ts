import * as z from 'zod';
import { AgentId, Note, seconds, Time } from './fields.ts';
import { LIMITS } from './limits.ts';
import { ById, model, pageOf, PageQuery, route } from './operation.ts';
import { APPROVERS, EVERY_ROLE } from './roles.ts';
import { Rule } from './rules.ts';

export const Approval = model('Approval', {
  id: z.string(),
  status: z.enum(['pending', 'approved', 'denied', 'used', 'expired', 'void']),
  agent: z.string(),
  resource: z.string(),
  arguments: z
    .record(z.string(), z.unknown())
    .nullable()
    .describe('For an approver or an owner, until it is used, expired or void.'),
  argumentsText: z
    .string()
    .nullable()
    .describe('The same as JSON text, for a reader that would round long integers.'),
  rule: Rule.describe('The first that asked.'),
  offending: z.array(z.string()).describe('The paths of the values that made rules ask.'),
  grantId: z.string(),
  traceId: z.string().describe('The run that asked.'),
  createdAt: Time,
  expiresAt: Time,
  decision: z.enum(['approved', 'denied']).nullable().describe('The last one, whatever has happened since.'),
  decidedBy: z.string().nullable().describe('The id of a key.'),
  reason: z.string().nullable(),
});
export type Approval = z.output<typeof Approval>;

const Decision = ById.extend({ reason: Note.optional().describe('The agent can read it.') });

export const approvalOperations = {
  listApprovals: route('GET', '/v1/approvals', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'approval.list',
    summary: "List the calls that asked for a person's approval: for a turn, its agent's",
    input: PageQuery.extend({
      status: Approval.shape.status.optional(),
      agent: AgentId.optional(),
      order: z.enum(['asc', 'desc']).default('asc'),
    }),
    output: pageOf(Approval).extend({
      pending: z.int().describe('How many are pending, on any page and whatever the status asked for.'),
    }),
  }),
  getApproval: route('GET', '/v1/approvals/{id}', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'approval.get',
    summary: 'Show an approval, or wait for its decision',
    input: ById.extend({ waitSeconds: seconds(LIMITS.waitSeconds.most, 0).default(0) }),
    output: Approval,
  }),
  approveCall: route('POST', '/v1/approvals/{id}/approve', {
    who: ['owner'],
    roles: APPROVERS,
    event: 'approval.approve',
    summary: 'Let that one call through, once, within an hour',
    input: Decision,
    output: Approval,
    idempotent: true,
  }),
  denyCall: route('POST', '/v1/approvals/{id}/deny', {
    who: ['owner'],
    roles: ['approver', 'operator', 'owner'],
    event: 'approval.deny',
    summary: 'Deny a call, or take back an approval that is not spent',
    input: Decision,
    output: Approval,
    idempotent: true,
  }),
};
