import type { Acked } from '../../src/contract/inbox.ts';
import { asFailure } from '../../src/contract/refusals.ts';
import { isMinted } from '../../src/crypto/ids.ts';
import type { Objects } from '../objects.ts';
import { type Acknowledgement, NO_SUCH_MESSAGE, type Notice } from '../session/protocol.ts';

/** Takes each session its own acks, and puts the answers back in the order asked. An ack may free a slot for more mail. */
export async function relayAcks(
  objects: Objects,
  request: Acknowledgement,
  takeNotice: (sessionId: string, notice: Notice) => void,
  recordUnanswered: (item: Required<Acked>) => void,
): Promise<Acked[]> {
  const answers = new Map<string, Acked[]>();
  const bySession = Map.groupBy(request.acks, (ack) => ack.sessionId);
  await Promise.all(
    Array.from(bySession, async ([sessionId, acks]) => {
      let error = NO_SUCH_MESSAGE;
      try {
        if (isMinted('ses', sessionId)) {
          const { items, notice } = await objects.session(sessionId).acknowledge({ ...request, acks });
          takeNotice(sessionId, notice);
          return answers.set(sessionId, items);
        }
      } catch (thrown) {
        const refused = asFailure(thrown).error;
        if (refused.code !== 'not_found') error = refused;
      }
      const items = acks.map(({ messageId }) => ({ sessionId, messageId, state: null, error }));
      items.forEach(recordUnanswered);
      return answers.set(sessionId, items);
    }),
  );
  return request.acks.flatMap(({ sessionId }) => answers.get(sessionId)?.shift() ?? []);
}
