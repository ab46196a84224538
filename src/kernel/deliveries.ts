import { DEADLINES_MS } from '../../durable-objects/objects.ts';
import type { DeliveryStatus, Inspected, Viewer, Watch } from '../../durable-objects/session/protocol.ts';
import { millis } from '../contract/fields.ts';
import { parseJson } from '../contract/json.ts';
import type { Delivery } from '../contract/messages.ts';
import { refuseField } from '../contract/operation.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { RECALLED } from '../transport/recall.ts';
import { aboutSession, readSession } from './addresses.ts';
import { agentOf, type Call, type Handler, isTurn } from './call.ts';
import { lastGate } from './last-gate.ts';
import { cancellable } from './mcp-session.ts';
import { withholdReasons } from './reasons.ts';

function viewerOf(call: Call<'owner' | 'turn'>, include: 'payload' | undefined): Viewer {
  if (!isTurn(call)) return { payloadsUnder: include ? call.audit : null };
  return include
    ? refuseField('include', 'is only for owners')
    : { sender: call.caller.agent, audit: call.audit };
}

const parsed = (text: string | undefined): { payload?: unknown } =>
  text === undefined ? {} : { payload: parseJson(text) };

export const deliveryView = ({ payload, reply, ...delivery }: Inspected): Delivery => ({
  ...delivery,
  reply: reply && parsed(reply.payload),
  ...parsed(payload),
});

export type Wait = Omit<Watch, 'waitMs'> & { sessionId: string; waitSeconds: number };

/** Waiting and reading are separate calls, so that a reply is neither handed over nor marked read past the gate. */
export async function watch(
  call: Call,
  viewer: Viewer,
  { sessionId, waitSeconds, ...what }: Wait,
): Promise<DeliveryStatus> {
  const waitMs = millis(waitSeconds);
  const session = call.objects.within(waitMs + DEADLINES_MS.fromWorker).session(sessionId);
  if (waitMs > 0) {
    const waiter = 'sender' in viewer ? { ...viewer, withoutReplies: true } : { payloadsUnder: null };
    const { routeError } = await cancellable(call, session.watch(waiter, { ...what, waitMs }));
    // guard: waiter-passes-the-last-gate
    await lastGate(call).catch((thrown: unknown) => {
      // A stop ends the waiter's turn too, and what became of the message says more.
      if (routeError?.code === RECALLED.code) refuse(routeError);
      throw thrown;
    });
  }
  const status = await session.watch(viewer, { ...what, waitMs: 0 });
  const [delivery] = await withholdReasons(call, [status.delivery]);
  return { ...status, delivery: delivery as Inspected };
}

export const getDelivery: Handler<'getDelivery'> = (call, { include, ...wait }) =>
  aboutSession(call, wait.sessionId, async (call) =>
    deliveryView((await watch(call, viewerOf(call, include), wait)).delivery),
  );

export const listDeliveries: Handler<'listDeliveries'> = (call, { sessionId, include, ...query }) =>
  aboutSession(call, sessionId, async (call) => {
    const listing = call.objects.session(sessionId).list(viewerOf(call, include), query);
    const { items, next } = await listing.catch(async (thrown: unknown) => {
      if (asFailure(thrown).error.code !== 'not_found') throw thrown;
      const { from, cleanedAt } = await readSession(call, sessionId);
      if (cleanedAt && (agentOf(call) ?? from) === from) return { items: [], next: null };
      throw thrown;
    });
    return { items: (await withholdReasons(call, items)).map(deliveryView), next };
  });

export const recallMessage: Handler<'recallMessage'> = (call, { sessionId, messageId }) =>
  aboutSession(call, sessionId, async (call) => {
    const viewer = isTurn(call)
      ? { sender: call.caller.agent, withoutReplies: true }
      : { payloadsUnder: null };
    const { delivery, complete } = await call.objects
      .session(sessionId)
      .recallMessage(viewer, messageId, call.audit);
    return {
      delivery: deliveryView(delivery),
      exposed: Number(delivery.firstDispatchedAt !== null),
      complete,
    };
  });
