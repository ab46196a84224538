import { isUnavailable } from '../../durable-objects/storage/remote.ts';
import { asFailure, Refused, refusal, refuse } from '../contract/refusals.ts';
import type { Handler } from './call.ts';
import { deliveryView, watch } from './deliveries.ts';
import { send } from './send.ts';

/** A send, and then a wait for its reply. */
export const request: Handler<'request'> = async (call, { waitSeconds, ...message }) => {
  const receipt = await send(call, message).catch(asNotAccepted);
  const { sessionId, messageId } = receipt;
  call.audit.messageId = messageId;
  try {
    const { delivery, routeError } = await watch(
      call,
      sessionId,
      { sender: call.caller.agent },
      { messageId, until: 'reply', waitSeconds },
    );
    const { reply, state } = deliveryView(delivery);
    if (!reply && routeError)
      refuse(routeError.code, routeError.message, { ...routeError.details, messageId });
    return { ...receipt, reply: reply && { payload: reply.payload }, state };
  } catch (thrown) {
    // The message was accepted, so a wait that breaks off must not look like a send that failed.
    if (isUnavailable(thrown)) return { ...receipt, reply: null, state: null };
    throw thrown;
  }
};

/** The object that refused has already recorded it under the route's own code. */
function asNotAccepted(thrown: unknown): never {
  const { error, ...rest } = asFailure(thrown);
  if (error.kind !== 'route') throw thrown;
  throw new Refused({
    ...rest,
    error: refusal('message_request_not_accepted', error.message, { ...error.details, cause: error.code }),
  });
}
