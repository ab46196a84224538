import { isUnavailable } from '../../durable-objects/remote.ts';
import type { Receipt } from '../contract/messages.ts';
import { asFailure, refusal, refuse, Refused } from '../contract/refusals.ts';
import { about, type Handler } from './call.ts';
import { deliveryView, watch } from './deliveries.ts';
import { sendOne } from './send.ts';

/** A send, and then a wait for its reply. */
export const request: Handler<'request'> = async (call, { waitSeconds, ...message }) => {
  const [receipt, need] = await sendOne(call, message).catch(asNotAccepted);
  const { sessionId, messageId, grantId } = receipt;
  return about(call, { ...need, sessionId, messageId, grantId }, async (call) => {
    try {
      const wait = { sessionId, messageId, until: 'reply', waitSeconds } as const;
      const { delivery, routeError } = await watch(
        call,
        { sender: call.caller.agent, audit: call.audit },
        wait,
      );
      const { reply, state } = deliveryView(delivery);
      if (!reply && routeError) refuse(routeError);
      return { ...receipt, reply: reply && { payload: reply.payload }, state };
    } catch (thrown) {
      // The message was accepted, so a wait that breaks off must not look like a send that failed.
      if (isUnavailable(thrown)) return { ...receipt, reply: null, state: null };
      throw afterAcceptance(thrown, receipt);
    }
  });
};

/** A refusal that comes once the message is accepted names the message, so that its sender can look it up. */
export function afterAcceptance(thrown: unknown, { sessionId, messageId }: Receipt): Refused {
  const { error, ...rest } = asFailure(thrown);
  return new Refused({ ...rest, error: { ...error, details: { ...error.details, sessionId, messageId } } });
}

/** The object that refused has already recorded it under the route's own code. */
function asNotAccepted(thrown: unknown): never {
  const { error, ...rest } = asFailure(thrown);
  if (error.kind !== 'route') throw thrown;
  throw new Refused({
    ...rest,
    error: refusal('message_request_not_accepted', error.message, { ...error.details, cause: error.code }),
  });
}
