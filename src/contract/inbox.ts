import * as z from 'zod';
import { AgentId, Complete, Id, Label, Note, seconds, Time } from './fields.ts';
import { LIMITS } from './limits.ts';
import { DeliveryState, MessageId, WaitSeconds } from './messages.ts';
import { model, route } from './operation.ts';
import { Refusal } from './refusals.ts';
import { Route } from './sessions.ts';

export const DEFAULT_DEVICE = 'default';
export const DEFAULT_RUNTIME = 'default';

export const Message = model('Message', {
  messageId: z.string(),
  sessionId: z.string(),
  seq: z.int(),
  sender: z.string(),
  purpose: z.string(),
  traceId: z.string(),
  payload: z.unknown(),
  attempt: z.int(),
  createdAt: Time,
});
export type Message = z.output<typeof Message>;

export const Ack = z
  .strictObject({
    sessionId: Id,
    messageId: MessageId,
    outcome: z.enum(['received', 'started', 'done', 'busy', 'unavailable', 'failed']),
    delaySeconds: seconds(LIMITS.busySeconds.most, 0)
      .optional()
      .describe('With "busy": when to offer it again.'),
    reason: Note.optional().describe(
      'With "failed": shown to the sender, unless the recipient is under a flow ceiling.',
    ),
    attempt: z
      .int()
      .min(1)
      .optional()
      .describe('If given, only "done" is taken once a later attempt has gone out.'),
  })
  .meta({ id: 'Ack' });
export type Ack = z.output<typeof Ack>;

export const Acked = model('Acked', {
  sessionId: z.string(),
  messageId: z.string(),
  state: DeliveryState.nullable().describe('Null if the message is unknown or could not be reached.'),
  error: Refusal.optional().describe('After "started", run the handler only if this is absent.'),
});
export type Acked = z.output<typeof Acked>;

const Acks = z.array(Ack).min(1).max(LIMITS.batch);
const AckSeconds = seconds(LIMITS.ackSeconds.most).default(LIMITS.ackSeconds.default);

export const SOCKET = {
  subprotocol: 'leasehold',
  /** A text frame that is answered with `pong`, without waking the object. */
  ping: 'ping',
  pong: 'pong',
  closed: { credential: 4401, suspended: 4403, silent: 4408 },
} as const;

export const FrameUp = z.strictObject({
  type: z.literal('ack'),
  acks: Acks,
  id: Id.optional().describe('Repeated in the frame that answers this one.'),
});
export type FrameUp = z.output<typeof FrameUp>;

export type FrameDown =
  | { type: 'message'; message: Message }
  | { type: 'acked'; items: Acked[]; id?: string }
  | { type: 'revoked'; sessionId: string; code: Refusal['code'] }
  | { type: 'recalled'; sessionId: string; messageIds: string[]; code: Refusal['code'] }
  | { type: 'error'; error: Refusal; id?: string };

export const inboxOperations = {
  registerDevice: route('POST', '/v1/devices', {
    who: ['key'],
    event: 'device.register',
    summary: "Get a token for the agent's device, or move the agent to another",
    input: z.strictObject({
      device: Label.optional(),
      runtime: Label.default(DEFAULT_RUNTIME),
      move: z
        .boolean()
        .default(false)
        .describe(
          'Needed if the names differ from the current ones. It ends every active session to this agent.',
        ),
    }),
    output: z.object({ token: z.string(), route: Route, complete: Complete }),
    statuses: [201, 202],
    status: (output) => (output.complete ? 201 : 202),
    idempotent: true,
  }),
  receive: route('POST', '/v1/inbox/receive', {
    who: ['device'],
    event: 'message.receive',
    summary: 'Take messages, waiting for them if asked',
    input: z.strictObject({
      max: z.int().min(1).max(LIMITS.receive.most).default(LIMITS.receive.default),
      waitSeconds: WaitSeconds.default(0),
      ackSeconds: AckSeconds,
      senders: z.array(AgentId).min(1).max(LIMITS.batch).optional(),
    }),
    output: z.object({ items: z.array(Message) }),
    idempotent: true,
  }),
  ack: route('POST', '/v1/inbox/ack', {
    who: ['device'],
    event: 'message.ack',
    summary: 'Say how far messages have got',
    input: z.strictObject({ acks: Acks }),
    output: z.object({ items: z.array(Acked) }),
    idempotent: true,
  }),
  createSocketTicket: route('POST', '/v1/inbox/tickets', {
    who: ['device'],
    event: 'socket.ticket',
    summary: 'Get a ticket that opens one socket, for a client that cannot set headers',
    input: z.strictObject({}),
    output: z.object({
      ticket: z.string().describe('Offer it as a subprotocol, after "leasehold".'),
      expiresAt: Time,
    }),
    statuses: [201],
    idempotent: true,
  }),

  openSocket: route('GET', '/v1/inbox/socket', {
    who: ['device'],
    event: 'socket.open',
    summary: "Receive all of the agent's mail over a WebSocket",
    input: z.strictObject({ ackSeconds: AckSeconds }),
    output: z.unknown(),
    statuses: [101],
    media: { response: 'websocket' },
  }),
};
