// The operations that only A2A has a form for. A task is a delivery, so each of them reads or writes one.
import * as z from 'zod';
import { AgentId, Id, Time } from './fields.ts';
import { Payload } from './json.ts';
import { forTurn } from './mcp.ts';
import { type Delivery, DeliveryState, MessageId, type Receipt, WaitSeconds } from './messages.ts';

/** A delivery, with as much as A2A shows of it. */
export interface A2aTask extends Pick<Delivery, 'sessionId' | 'messageId' | 'state' | 'reason' | 'reply'> {
  contextId: string;
  updatedAt: string;
  /** What only Leasehold's own clients understand. */
  more: Partial<Pick<Delivery, 'traceId' | 'erased'> & Receipt> & { exposed?: number; complete?: boolean };
}

/** A list goes from the latest update to the earliest, so these say where a task stands in it. */
const Position = z.strictObject({ updatedAt: Time, sessionId: Id, messageId: MessageId });
export type Position = z.output<typeof Position>;

const ToAgent = z.strictObject({ to: AgentId });
const OfTask = ToAgent.extend({ sessionId: Id, messageId: MessageId });
const Task = z.custom<A2aTask>();

export const a2aOperations = {
  /** A request that the face turns down by itself. It is still admitted, counted and recorded. */
  a2aReject: forTurn('a2a.request', z.strictObject({}), z.custom<unknown>()),
  a2aDescribe: forTurn('a2a.request', ToAgent, z.custom<{ description: string | null }>()),
  a2aSend: forTurn(
    'message.send',
    ToAgent.extend({ id: MessageId, contextId: Id, payload: Payload, waitSeconds: WaitSeconds }),
    Task,
  ),
  /** With `leaves`, it waits until the delivery is in another state than that. */
  a2aGet: forTurn('message.read', OfTask.extend({ leaves: DeliveryState.optional() }), Task),
  a2aCancel: forTurn('message.recall', OfTask, Task),
  a2aList: forTurn(
    'message.read',
    ToAgent.extend({
      contextId: Id.optional(),
      states: z.array(DeliveryState).optional(),
      since: Time.optional(),
      withReplies: z.boolean(),
      limit: z.int(),
      after: Position.optional(),
    }),
    z.custom<{ items: A2aTask[]; total: number; next: Position | null }>(),
  ),
};
