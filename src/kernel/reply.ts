import { messagesResource } from '../contract/capabilities.ts';
import { asFailure } from '../contract/refusals.ts';
import { aboutSession, otherParty } from './addresses.ts';
import { authorized, beforeEffect } from './authorize.ts';
import type { Handler } from './call.ts';

export const reply: Handler<'reply'> = (call, { sessionId, messageId, payload }) =>
  aboutSession({ ...call, audit: { ...call.audit, messageId } }, sessionId, async (call) => {
    const sender = await otherParty(call, sessionId, 'to');
    const need = { resource: messagesResource(sender), action: 'reply' } as const;
    return authorized(call, { need, content: payload }, async ({ objects, caller, audit }, { grantId }) => {
      // A request that is in no other run answers as part of the message's, so that a recall finds what it wrote.
      const traceId = caller.isOwnRun ? undefined : caller.traceId;
      const written = {
        recipient: caller.agent,
        messageId,
        payload: JSON.stringify(payload),
        traceId,
        audit,
      };
      try {
        return { messageId, sessionId, state: await objects.session(sessionId).reply(written), grantId };
      } catch (thrown) {
        // The session may have been cleaned up, and the caller is owed how it ended.
        if (asFailure(thrown).error.code === 'not_found')
          await objects.directory.requireLive(sessionId).catch(beforeEffect);
        throw thrown;
      }
    });
  });
