import { messagesResource, type Need } from '../contract/capabilities.ts';
import { millis } from '../contract/fields.ts';
import { nextMessageId } from '../contract/message-ids.ts';
import type { Envelope, Receipt } from '../contract/messages.ts';
import { refuseField } from '../contract/operation.ts';
import type { Checked } from '../contract/operations.ts';
import { asFailure, isSpent, refuse } from '../contract/refusals.ts';
import { randomHex } from '../crypto/ids.ts';
import { aboutSession, otherParty } from './addresses.ts';
import { authorized } from './authorize.ts';
import { about, type Call, type Handler } from './call.ts';
import { deliver, type Delivered, findReceipts, type Mail } from './deliver.ts';

type Messages = Checked<'sendBatch'>['messages'];

/** The receipt, and what the send was authorized as. */
export async function sendOne(call: Call<'turn'>, input: Checked<'send'>): Promise<[Receipt, Need]> {
  const [[receipt], need] = await sendAll(call, input, [{ payload: input.payload, id: input.id }]);
  return [receipt as Receipt, need];
}

export const send: Handler<'send'> = async (call, input) => (await sendOne(call, input))[0];

export const sendBatch: Handler<'sendBatch'> = async (call, { messages, ...envelope }) => ({
  items: (await sendAll(call, envelope, messages))[0],
});

/** The turn has been admitted. Authority is judged here, and then the route, by the session, as it writes. */
function sendAll(call: Call<'turn'>, envelope: Envelope, messages: Messages): Promise<[Receipt[], Need]> {
  const mail = prepare(call, envelope, messages);
  return withRecipient(call, envelope, async (call, to) => {
    const address = { to, named: envelope.sessionId };
    const need = { resource: messagesResource(to), action: 'send' } as const;
    // The purpose is the agent's own text too, and travels with each message.
    const use = { need, uses: messages.length, content: [messages, call.caller.purpose] };
    try {
      return await authorized(call, use, async (call, permit) => {
        const delivered = await deliver(call, address, mail);
        const repeats = delivered.accepted.filter(({ first }) => first).length;
        if (repeats > 0) await permit.release(repeats);
        return [receipts(delivered, permit.grantId), need];
      });
    } catch (thrown) {
      // A retry of an accepted send gets its receipt even if that send took the grant's last use.
      const { error } = asFailure(thrown);
      const isAnySpent = isSpent(error) || 'spentGrantId' in error.details;
      const mayBeRetry = isAnySpent && messages.every(({ id }) => id !== undefined);
      const earlier = mayBeRetry && (await about(call, need, (call) => findReceipts(call, address, mail)));
      if (!earlier) throw thrown;
      return [receipts(earlier, ''), need];
    }
  });
}

/** The sender, purpose and trace come from the turn. A body may repeat them and may not differ. */
function prepare({ caller }: Call<'turn'>, envelope: Envelope, messages: Messages): Mail {
  const context = { sender: caller.agent, purpose: caller.purpose, traceId: caller.traceId };
  for (const field of ['sender', 'purpose', 'traceId'] as const) {
    // guard: sender-comes-from-the-turn
    if ((envelope[field] ?? context[field]) !== context[field])
      refuse('message_context_mismatch', `${field} is not the turn's.`, { field });
  }
  const outgoing = messages.map(({ id = nextMessageId(randomHex()), payload }) => ({
    id,
    payload: JSON.stringify(payload),
  }));
  if (new Set(outgoing.map(({ id }) => id)).size < outgoing.length)
    refuseField('messages', 'must not have the same id twice');
  return { ...context, messages: outgoing, ttlMs: millis(envelope.ttlSeconds) };
}

function withRecipient<T>(
  call: Call<'turn'>,
  { sessionId, to }: Envelope,
  work: (call: Call<'turn'>, to: string) => Promise<T>,
): Promise<T> {
  if (sessionId === undefined)
    return work(call, to ?? refuseField('to', 'is required, unless sessionId is given'));
  if (to !== undefined) refuseField('to', 'must not be given with sessionId');
  return aboutSession(call, sessionId, async (call) => work(call, await otherParty(call, sessionId, 'from')));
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
