import * as z from 'zod';
import { Action, Capabilities, Capability, Constraints, Resource, Terms } from './capabilities.ts';
import { AgentId, Calls, Complete, Id, Label, Note, Purpose, Time } from './fields.ts';
import { Arguments } from './json.ts';
import { LIMITS } from './limits.ts';
import {
  ById,
  CREATES_OR_FINDS,
  model,
  pageOf,
  PageQuery,
  RequestId,
  route,
  TAKES_BACK,
} from './operation.ts';
import { Refusal } from './refusals.ts';
import { EVERY_ROLE, OPERATORS, OWNERS } from './roles.ts';
import { RuleVerdict } from './rules.ts';

export const DEFAULT_PURPOSE = 'general';

export const Remaining = z
  .object({
    uses: z.int().nullable(),
    budget: z.int().nullable(),
    quota: z
      .object({ uses: z.int().nullable(), budget: z.int().nullable() })
      .optional()
      .describe('Within the present window.'),
  })
  .describe('The least that any link of the chain has left, or null where none sets a limit.');
export type Remaining = z.output<typeof Remaining>;

export const Grant = model('Grant', {
  id: z.string(),
  name: z.string().nullable(),
  subject: z.string(),
  issuer: z.string().nullable().describe('The agent that delegated it, or null for an owner.'),
  parentId: z.string().nullable(),
  ...Terms.shape,
  status: z.enum(['active', 'revoked', 'expired']).describe('Of this link alone.'),
  live: z.boolean().describe('False once it or an ancestor is revoked or has expired.'),
  plain: z.boolean().describe("Whether a turn's snapshot alone decides it."),
  narrowed: z.boolean().describe('Whether its terms are narrower than those it was issued with.'),
  cut: z
    .boolean()
    .describe('Whether a ceiling or an ancestor has since taken away some of its capabilities.'),
  remaining: Remaining,
  createdAt: Time,
  revokedAt: Time.nullable(),
  reason: z.string().nullable(),
});
export type Grant = z.output<typeof Grant>;

const Withdrawal = z.object({
  complete: Complete,
  calls: Calls,
  effectiveBy: Time.describe('Now, or the last expiry of the open turns that still hold it as plain.'),
});
export type Withdrawal = z.output<typeof Withdrawal>;

const warnings = z
  .array(z.string())
  .optional()
  .describe('For an owner, if any of the terms are legal but can hardly be meant.');

const CloseTurns = z
  .boolean()
  .default(false)
  .describe('End the turns that hold it, so that it is effective now.');
const Ceiling = z.object({ capabilities: z.array(Capability).max(LIMITS.capabilitiesPerGrant).nullable() });

export const grantOperations = {
  createGrant: route('POST', '/v1/grants', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'grant.create',
    summary: 'Issue a grant, or from a turn delegate part of one',
    input: z.strictObject({
      subject: AgentId,
      capabilities: Capabilities,
      constraints: Constraints.default({}),
      parentId: Id.optional(),
      name: Label.optional().describe("Unique among the subject's live grants."),
      requestId: RequestId,
    }),
    output: Grant.extend({ created: z.boolean(), warnings }),
    ...CREATES_OR_FINDS,
  }),
  listGrants: route('GET', '/v1/grants', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'grant.list',
    summary: 'List grants: for a turn, those that its agent holds or issued',
    input: PageQuery.extend({
      subject: AgentId.optional(),
      parentId: Id.optional(),
      status: Grant.shape.status.optional(),
    }),
    output: pageOf(Grant),
  }),
  getGrant: route('GET', '/v1/grants/{id}', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'grant.get',
    summary: 'Show a grant, its chain, and what it amounts to now',
    input: ById,
    output: Grant.extend({
      chain: z
        .array(Grant.partial().required({ id: true, subject: true, status: true }))
        .describe(
          'From the root down to this grant. A turn sees only the id, subject and status of each link.',
        ),
      effective: Terms.describe(
        'What every link and the ceiling allow. No capabilities if the chain is dead or blocked.',
      ),
    }),
  }),
  narrowGrant: route('POST', '/v1/grants/{id}/narrow', {
    who: ['owner', 'turn'],
    roles: OPERATORS,
    event: 'grant.narrow',
    summary: 'Narrow a grant for good',
    input: ById.extend({
      capabilities: Capabilities.optional(),
      constraints: Constraints.default({}),
      closeTurns: CloseTurns,
    }),
    output: Withdrawal.extend({ grant: Grant, warnings }),
    ...TAKES_BACK,
  }),
  revokeGrant: route('POST', '/v1/grants/{id}/revoke', {
    who: ['owner', 'turn'],
    roles: OPERATORS,
    event: 'grant.revoke',
    summary: 'Revoke a grant, and so everything delegated from it',
    input: ById.extend({ reason: Note.optional(), closeTurns: CloseTurns }),
    output: Withdrawal.extend({ grant: Grant }),
    ...TAKES_BACK,
  }),
  getCeiling: route('GET', '/v1/ceiling', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'ceiling.get',
    summary: 'Show the most that a new grant can give',
    input: z.strictObject({}),
    output: Ceiling,
  }),
  setCeiling: route('PUT', '/v1/ceiling', {
    who: ['owner'],
    roles: OWNERS,
    event: 'ceiling.set',
    summary: 'Set the most that any grant can give. Lowering it narrows existing grants for good',
    input: z.strictObject({ ...Ceiling.shape, closeTurns: CloseTurns }),
    output: Withdrawal.extend({ ...Ceiling.shape, warnings }),
    ...TAKES_BACK,
  }),
  explain: route('POST', '/v1/explain', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'grant.explain',
    summary:
      'Say whether a new turn of an agent would be allowed something, and if not why. It spends nothing',
    input: z.strictObject({
      agent: AgentId,
      resource: Resource,
      action: Action,
      arguments: Arguments.optional().describe("A tool call's, for rules to judge. The default is none."),
      purpose: Purpose.default(DEFAULT_PURPOSE),
    }),
    output: z.object({
      allowed: z.boolean(),
      grantId: z.string().nullable().describe('The grant that would be used.'),
      refusal: Refusal.nullable().describe('What the agent would be told.'),
      considered: z
        .array(
          z.object({
            grantId: z.string(),
            refusal: Refusal.nullable(),
            rules: z.array(RuleVerdict).optional().describe('Where rules apply, the verdict of each.'),
          }),
        )
        .describe('Each grant that was issued for this, and what stops it.'),
    }),
    idempotent: true,
  }),
};
