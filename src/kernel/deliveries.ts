import { DEADLINES_MS } from '../../durable-objects/objects.ts';
import type { Inspected, Reader, Sighting } from '../../durable-objects/session/inspect.ts';
import { millis } from '../contract/fields.ts';
import { parseJson } from '../contract/json.ts';
import type { Delivery } from '../contract/messages.ts';
import { refuseField } from '../contract/operation.ts';
import type { Checked } from '../contract/operations.ts';
import { sessionIdOf } from './addresses.ts';
import { type Call, type Handler, isTurn } from './call.ts';

function readerOf(call: Call<'owner' | 'turn'>, include: 'payload' | undefined): Reader {
  if (!isTurn(call)) return { payloadsUnder: include ? call.audit : null };
  return include ? refuseField('include', 'is only for owners') : { sender: call.caller.agent };
}

const parsed = (text: string | undefined): { payload?: unknown } =>
  text === undefined ? {} : { payload: parseJson(text) };

export const deliveryView = ({ payload, reply, ...delivery }: Inspected): Delivery => ({
  ...delivery,
  reply: reply && parsed(reply.payload),
  ...parsed(payload),
});

export function watch(
  call: Call,
  sessionId: string,
  reader: Reader,
  { messageId, until, waitSeconds }: Pick<Checked<'getDelivery'>, 'messageId' | 'until' | 'waitSeconds'>,
): Promise<Sighting> {
  const waitMs = millis(waitSeconds);
  const session = call.objects.within(waitMs + DEADLINES_MS.fromWorker).session(sessionIdOf(call, sessionId));
  return session.watch(reader, { messageId, until, waitMs });
}

export const getDelivery: Handler<'getDelivery'> = async (call, { sessionId, include, ...wait }) =>
  deliveryView((await watch(call, sessionId, readerOf(call, include), wait)).delivery);

export const listDeliveries: Handler<'listDeliveries'> = async (call, { sessionId, include, ...query }) => {
  const { items, next } = await call.objects
    .session(sessionIdOf(call, sessionId))
    .list(readerOf(call, include), query);
  return { items: items.map(deliveryView), next };
};
