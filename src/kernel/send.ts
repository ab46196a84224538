import type { Send } from '../../durable-objects/session/accept.ts';
import { messagesResource } from '../contract/capabilities.ts';
import { millis } from '../contract/fields.ts';
import type { Envelope, Receipt } from '../contract/messages.ts';
import { refuseField } from '../contract/operation.ts';
import type { Checked } from '../contract/operations.ts';
import { asFailure, refuse } from '../contract/refusals.ts';
import { mintId } from '../crypto/ids.ts';
import { otherParty } from './addresses.ts';
import { authorized } from './authorize.ts';
import type { Call, Handler } from './call.ts';
import { deliver, type Delivered, recall } from './deliver.ts';

type Messages = Checked<'sendBatch'>['messages'];

export const send: Handler<'send'> = async (call, { payload, id, ...envelope }) => {
  const [receipt] = await sendAll(call, envelope, [{ payload, id }]);
  return receipt as Receipt;
};

export const sendBatch: Handler<'sendBatch'> = async (call, { messages, ...envelope }) => ({
  items: await sendAll(call, envelope, messages),
});

/** The turn has been admitted. Authority is judged here, and then the route, by the session, as it writes. */
async function sendAll(call: Call<'turn'>, envelope: Envelope, messages: Messages): Promise<Receipt[]> {
  const outgoing = prepare(call, envelope, messages);
  const to = await recipientOf(call, envelope);
  const use = {
    need: { resource: messagesResource(to), action: 'send' },
    uses: messages.length,
    // The purpose is the agent's own text too, and travels with each message.
    content: [messages, call.caller.purpose],
  } as const;
  try {
    return await authorized(call, use, async (permit) => {
      const delivered = await deliver(call, envelope.sessionId, to, outgoing);
      const repeats = delivered.accepted.filter(({ first }) => first).length;
      if (repeats > 0) await permit.release(repeats);
      return receipts(delivered, permit.grantId);
    });
  } catch (thrown) {
    // A retry of an accepted send gets its receipt even if that send took the grant's last use.
    const { code, details } = asFailure(thrown).error;
    const isSpent = code === 'grant_exhausted' || 'spentGrantId' in details;
    const mayBeRetry = isSpent && messages.every(({ id }) => id !== undefined);
    const earlier = mayBeRetry && (await recall(call, envelope.sessionId, to, outgoing));
    if (!earlier) throw thrown;
    return receipts(earlier, '');
  }
}

/** The sender, purpose and trace come from the turn. A body may repeat them and may not differ. */
function prepare({ caller, audit }: Call<'turn'>, envelope: Envelope, messages: Messages): Send {
  const context = { sender: caller.agent, purpose: caller.purpose, traceId: caller.traceId };
  for (const field of ['sender', 'purpose', 'traceId'] as const) {
    // guard: sender-comes-from-the-turn
    if ((envelope[field] ?? context[field]) !== context[field])
      refuse('message_context_mismatch', `${field} is not the turn's.`, { field });
  }
  const outgoing = messages.map(({ id = mintId('msg'), payload }) => ({
    id,
    payload: JSON.stringify(payload),
  }));
  if (new Set(outgoing.map(({ id }) => id)).size < outgoing.length)
    refuseField('messages', 'must not have the same id twice');
  return { ...context, messages: outgoing, ttlMs: millis(envelope.ttlSeconds), audit };
}

async function recipientOf(call: Call<'turn'>, { sessionId, to }: Envelope): Promise<string> {
  if (sessionId === undefined) return to ?? refuseField('to', 'is required, unless sessionId is given');
  if (to !== undefined) refuseField('to', 'must not be given with sessionId');
  return otherParty(call, sessionId, 'from');
}

const receipts = ({ sessionId, accepted }: Delivered, grantId: string): Receipt[] =>
  accepted.map(({ messageId, seq, parked, first }) => ({
    status: 'accepted',
    messageId,
    sessionId,
    seq,
    parked,
    grantId: first?.grantId ?? grantId,
    ...(first && { duplicate: true }),
  }));
