import * as z from 'zod';
import { AgentId, Complete, Id, Label, Note, Time } from './fields.ts';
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
import { APPROVERS, EVERY_ROLE, OPERATORS, OWNERS } from './roles.ts';

export const Route = model('Route', { device: z.string(), runtime: z.string(), epoch: z.int() });
export type Route = z.output<typeof Route>;

export const Tally = z.object({
  stopped: z.int().describe('Unfinished deliveries that had never left.'),
  exposed: z.int().describe('Unfinished deliveries that had left.'),
  delivered: z.int().describe('Deliveries that had left and finished, whether done or failed.'),
});
export type Tally = z.output<typeof Tally>;

export const Session = model('Session', {
  id: z.string(),
  from: z.string(),
  to: z.string(),
  status: z.enum(['pending', 'active', 'revoked', 'expired', 'closed', 'moved']),
  approved: z.boolean(),
  held: z.boolean().describe('True while either party is suspended.'),
  route: Route.nullable(),
  openedBy: z.enum(['owner', 'agent']),
  collaborationId: z.string().nullable(),
  createdAt: Time,
  expiresAt: Time,
  endedAt: Time.nullable(),
  cleanedAt: Time.nullable().describe('When all that it had stored was deleted, 30 days after its end.'),
  reason: z.string().nullable().describe('What whoever ended it said.'),
  backlog: z.int().describe('Unfinished deliveries. In a list it may lag by a second or two.'),
  tally: Tally.describe('What its ending found, or for a live session what an ending would find now.'),
});
export type Session = z.output<typeof Session>;

export const Collaboration = model('Collaboration', {
  id: z.string(),
  name: z.string(),
  status: z.enum(['active', 'revoked', 'expired']),
  createdAt: Time,
  expiresAt: Time.nullable(),
});
export type Collaboration = z.output<typeof Collaboration>;

export const Bar = model('Bar', {
  from: z.string(),
  to: z.string(),
  code: z.enum(['route_lease_revoked', 'collaboration_ended']),
  createdAt: Time,
});
export type Bar = z.output<typeof Bar>;

export const OrderedQuery = PageQuery.extend({
  order: z.enum(['asc', 'desc']).default('asc').describe('Oldest first, or newest first.'),
});
export type OrderedQuery = z.output<typeof OrderedQuery>;

const WithReason = ById.extend({ reason: Note.optional() });
const SessionEnded = Tally.extend({ session: Session, complete: Complete });
const SessionChanged = Session.extend({ complete: Complete });

export const sessionOperations = {
  openSession: route('POST', '/v1/sessions', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'session.open',
    summary: 'Open a route from one agent to another',
    input: z.strictObject({
      from: AgentId.optional().describe('Owners only.'),
      to: AgentId,
      expiresAt: Time.optional(),
      collaborationId: Id.optional().describe('Owners only.'),
      requestId: RequestId,
    }),
    output: Session.extend({ created: z.boolean() }),
    ...CREATES_OR_FINDS,
  }),
  listSessions: route('GET', '/v1/sessions', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'session.list',
    summary: 'List sessions: for a turn, those of its agent',
    input: OrderedQuery.extend({
      from: AgentId.optional(),
      to: AgentId.optional(),
      agent: AgentId.optional().describe('Either party.'),
      family: AgentId.optional().describe('Either party is this agent, or was spawned below it.'),
      status: Session.shape.status.optional(),
      approved: z.boolean().optional(),
      collaborationId: Id.optional(),
      endedBy: Id.optional().describe(
        'A collaboration or a session: all that its ending ended, by its bars too.',
      ),
    }),
    output: pageOf(Session),
  }),
  getSession: route('GET', '/v1/sessions/{id}', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'session.get',
    summary: 'Show a session',
    input: ById,
    output: Session,
  }),
  approveSession: route('POST', '/v1/sessions/{id}/approve', {
    who: ['owner'],
    roles: APPROVERS,
    event: 'session.approve',
    summary: 'Approve a session, and lift the bar on its pair',
    input: ById,
    output: SessionChanged,
    ...TAKES_BACK,
  }),
  renewSession: route('POST', '/v1/sessions/{id}/renew', {
    who: ['owner'],
    roles: OWNERS,
    event: 'session.renew',
    summary: 'Change when a live session expires',
    input: ById.extend({ expiresAt: Time }),
    output: SessionChanged,
    ...TAKES_BACK,
  }),
  revokeSession: route('POST', '/v1/sessions/{id}/revoke', {
    who: ['owner'],
    roles: OPERATORS,
    event: 'session.revoke',
    summary: 'End a session, stop its mail and bar its pair',
    input: WithReason,
    output: SessionEnded.extend({
      alsoEnded: z.array(Session).describe('The sessions that agents had opened and that the bar ended.'),
    }),
    ...TAKES_BACK,
  }),
  closeSession: route('POST', '/v1/sessions/{id}/close', {
    who: ['turn'],
    event: 'session.close',
    summary: 'End a session as one of its parties',
    input: WithReason,
    output: SessionEnded,
    ...TAKES_BACK,
  }),
  listBars: route('GET', '/v1/bars', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'bar.list',
    summary: 'List the pairs that only an owner can connect again',
    input: PageQuery,
    output: pageOf(Bar),
  }),
  createCollaboration: route('POST', '/v1/collaborations', {
    who: ['owner'],
    roles: OWNERS,
    event: 'collaboration.create',
    summary: 'Create a group of sessions that end together',
    input: z.strictObject({ name: Label, expiresAt: Time.optional(), requestId: RequestId }),
    output: Collaboration,
    statuses: [201],
  }),
  listCollaborations: route('GET', '/v1/collaborations', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'collaboration.list',
    summary: 'List collaborations',
    input: PageQuery,
    output: pageOf(Collaboration),
  }),
  getCollaboration: route('GET', '/v1/collaborations/{id}', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'collaboration.get',
    summary: 'Show a collaboration',
    input: ById,
    output: Collaboration,
  }),
  revokeCollaboration: route('POST', '/v1/collaborations/{id}/revoke', {
    who: ['owner'],
    roles: OPERATORS,
    event: 'collaboration.revoke',
    summary: 'End a collaboration and its sessions, and bar their pairs',
    input: WithReason,
    output: Tally.extend({ collaboration: Collaboration, complete: Complete }),
    ...TAKES_BACK,
  }),
};
