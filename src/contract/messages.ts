import * as z from 'zod';
import { AgentId, Complete, Id, line, Purpose, seconds, Time } from './fields.ts';
import { Payload } from './json.ts';
import { LIMITS } from './limits.ts';
import { model, pageOf, route, TAKES_BACK } from './operation.ts';
import { EVERY_ROLE, OPERATORS, OWNERS } from './roles.ts';
import { OrderedQuery } from './sessions.ts';

export const DeliveryState = z.enum([
  'queued',
  'dispatched',
  'device_acked',
  'runtime_pending',
  'queued_busy',
  'runtime_unavailable',
  'runtime_acked',
  'failed',
  'revoked',
]);
export type DeliveryState = z.output<typeof DeliveryState>;

// URLs give "." and ".." another meaning, so a message with such an id could never be looked up.
export const MessageId = line(LIMITS.messageIdChars).refine(
  (id) => id !== '.' && id !== '..',
  'must not be "." or ".."',
);

export const WaitSeconds = seconds(LIMITS.waitSeconds.most, 0);

export const Receipt = model('Receipt', {
  status: z.literal('accepted'),
  messageId: z.string(),
  sessionId: z.string(),
  seq: z.int(),
  parked: z.boolean().describe('True if the session was still pending.'),
  grantId: z.string(),
  duplicate: z.literal(true).optional().describe('Set if this is the receipt of an earlier send.'),
});
export type Receipt = z.output<typeof Receipt>;

const Reply = z.object({ payload: z.unknown() });

export const Delivery = model('Delivery', {
  messageId: z.string(),
  sessionId: z.string(),
  seq: z.int(),
  state: DeliveryState,
  parked: z.boolean(),
  attempts: z.int().describe('Every dispatch so far.'),
  traceId: z.string(),
  createdAt: Time,
  expiresAt: Time,
  firstDispatchedAt: Time.nullable(),
  finishedAt: Time.nullable(),
  reason: z
    .string()
    .nullable()
    .describe("Why it failed. If it was revoked, the route's code or message_recalled."),
  reply: Reply.partial().nullable().describe('An owner sees its payload only with include=payload.'),
  payload: z.unknown().optional(),
  erased: z
    .literal(true)
    .optional()
    .describe('A forget has erased its payload or its reply, which then reads as null.'),
});
export type Delivery = z.output<typeof Delivery>;

const Outgoing = z.strictObject({
  payload: Payload,
  id: MessageId.optional().describe('Within a session, a repeated id is the same message.'),
});

const Envelope = z.strictObject({
  sessionId: Id.optional().describe('Give this or "to".'),
  to: AgentId.optional().describe('The recipient: a live session of the pair is used, or one is opened.'),
  ttlSeconds: seconds(LIMITS.messageSeconds.most).default(LIMITS.messageSeconds.default),
  sender: AgentId.optional().describe("If given, it must be the turn's."),
  purpose: Purpose.optional().describe("If given, it must be the turn's."),
  traceId: Id.optional().describe("If given, it must be the turn's."),
});
export type Envelope = z.output<typeof Envelope>;

const OfMessage = z.strictObject({ sessionId: Id, messageId: MessageId });
const Include = z.literal('payload').optional().describe('Owners only, and audited.');

export const messageOperations = {
  send: route('POST', '/v1/messages', {
    who: ['turn'],
    event: 'message.send',
    summary: 'Send a message',
    input: Envelope.extend(Outgoing.shape),
    output: Receipt,
    statuses: [202],
  }),
  sendBatch: route('POST', '/v1/messages/batch', {
    who: ['turn'],
    event: 'message.send',
    summary: 'Send several messages on one session, all or none',
    input: Envelope.extend({ messages: z.array(Outgoing).min(1).max(LIMITS.batch) }),
    output: z.object({ items: z.array(Receipt) }),
    statuses: [202],
  }),
  request: route('POST', '/v1/requests', {
    who: ['turn'],
    event: 'message.send',
    summary: 'Send a message and wait for its reply',
    input: Envelope.extend({
      ...Outgoing.shape,
      waitSeconds: WaitSeconds.default(LIMITS.waitSeconds.request),
    }),
    output: Receipt.extend({
      reply: Reply.nullable().describe('Null if time ran out or the delivery failed.'),
      state: DeliveryState.nullable().describe('Null if it could not be read.'),
    }),
    statuses: [200, 202],
    status: (output) => (output.reply ? 200 : 202),
  }),
  listDeliveries: route('GET', '/v1/sessions/{sessionId}/messages', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    rolesWith: { include: OWNERS },
    event: 'message.read',
    summary: "List a session's deliveries",
    input: OrderedQuery.extend({ sessionId: Id, state: DeliveryState.optional(), include: Include }),
    output: pageOf(Delivery),
  }),
  getDelivery: route('GET', '/v1/sessions/{sessionId}/messages/{messageId}', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    rolesWith: { include: OWNERS },
    event: 'message.read',
    summary: 'Show a delivery, waiting if asked for its end or its reply',
    input: OfMessage.extend({
      waitSeconds: WaitSeconds.default(0),
      until: z.enum(['final', 'reply']).default('final'),
      include: Include,
    }),
    output: Delivery,
  }),
  recallMessage: route('POST', '/v1/sessions/{sessionId}/messages/{messageId}/recall', {
    who: ['owner', 'turn'],
    roles: OPERATORS,
    event: 'message.recall',
    summary: 'Take back one unfinished message',
    input: OfMessage,
    output: z.object({
      delivery: Delivery,
      exposed: z.int().describe('1 if it had left.'),
      complete: Complete,
    }),
    ...TAKES_BACK,
  }),
  reply: route('POST', '/v1/sessions/{sessionId}/messages/{messageId}/reply', {
    who: ['turn'],
    event: 'message.reply',
    summary: 'Answer a message, once',
    input: OfMessage.extend({ payload: Payload }),
    output: z.object({
      messageId: z.string(),
      sessionId: z.string(),
      state: DeliveryState,
      grantId: z.string(),
    }),
  }),
};
