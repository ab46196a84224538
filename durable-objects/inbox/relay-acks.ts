import type { Acked } from '../../src/contract/inbox.ts';
import { asFailure } from '../../src/contract/refusals.ts';
import { isMinted } from '../../src/crypto/ids.ts';
import type { Objects } from '../objects.ts';
import { type Acknowledgement, NO_SUCH_MESSAGE, type Notice } from '../session/protocol.ts';

interface Listeners {
  /** An ack may free a slot, and so give a session mail to hand out. */
  notice: (sessionId: string, notice: Notice) => void;
  /** For acks that no session has recorded. */
  unanswered: (item: Required<Acked>) => void;
}

/** Takes each session its own acks, and puts the answers back in the order asked. */
export async function relayAcks(
  objects: Objects,
  request: Acknowledgement,
  listeners: Listeners,
): Promise<Acked[]> {
  const answers = new Map<string, Acked[]>();
  await Promise.all(
    Array.from(new Set(request.acks.map((ack) => ack.sessionId)), async (sessionId) => {
      const acks = request.acks.filter((ack) => ack.sessionId === sessionId);
      let error = NO_SUCH_MESSAGE;
      try {
        if (isMinted('ses', sessionId)) {
          const { items, notice } = await objects.session(sessionId).acknowledge({ ...request, acks });
          listeners.notice(sessionId, notice);
          return answers.set(sessionId, items);
        }
      } catch (thrown) {
        const refused = asFailure(thrown).error;
        if (refused.code !== 'not_found') error = refused;
      }
      const items = acks.map(({ messageId }) => ({ sessionId, messageId, state: null, error }));
      items.forEach(listeners.unanswered);
      return answers.set(sessionId, items);
    }),
  );
  return request.acks.flatMap(({ sessionId }) => answers.get(sessionId)?.shift() ?? []);
}
