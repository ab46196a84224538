import { messagesResource } from '../contract/capabilities.ts';
import { otherParty } from './addresses.ts';
import { authorized } from './authorize.ts';
import type { Handler } from './call.ts';

export const reply: Handler<'reply'> = async (call, { sessionId, messageId, payload }) => {
  const { objects, caller, audit } = call;
  const sender = await otherParty(call, sessionId, 'to');
  audit.messageId = messageId;
  return authorized(
    call,
    { need: { resource: messagesResource(sender), action: 'reply' }, content: payload },
    async ({ grantId }) => {
      const state = await objects
        .session(sessionId)
        .reply({ recipient: caller.agent, messageId, payload: JSON.stringify(payload), audit });
      return { messageId, sessionId, state, grantId };
    },
  );
};
