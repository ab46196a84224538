import { describe, groupBy, isRecalled, keyOf, mayHaveActed, ms, SENDS } from './terms.mjs';

const FINAL = ['runtime_acked', 'failed', 'revoked'];
const MOST_ATTEMPTS = 5;

const idsIn = ({ input }) => (input.messages ?? [input]).map(({ id }) => id);

/** Whether anything in the history accounts for a delivery's final state. */
function causeFinder(facts) {
  const said = groupBy(
    [
      ...facts.all('ack').flatMap((call) => (mayHaveActed(call) ? call.input.acks : [])),
      ...facts.all('reply').flatMap((call) => (mayHaveActed(call) ? { ...call.input, outcome: 'done' } : [])),
    ],
    keyOf,
  );
  return (delivery) => {
    const { state, reason, attempts, sessionId, expiresAt, finishedAt } = delivery;
    if (state === 'revoked') return isRecalled(delivery) || facts.sessions.get(sessionId).endedAt !== null;
    if (reason === 'expired') return ms(expiresAt) <= ms(finishedAt);
    if (reason === 'attempt_limit') return attempts >= MOST_ATTEMPTS;
    return said(keyOf(delivery)).some(({ outcome }) => outcome === (state === 'failed' ? 'failed' : 'done'));
  };
}

export const outcomeInvariants = {
  *'every accepted message reaches exactly one final state'(facts) {
    if (facts.deliveryOf.size < facts.deliveries.length) yield 'a session holds one message twice';
    for (const { call, item } of facts.itemsOf(...SENDS))
      if (facts.deliveryOf.get(keyOf(item))?.seq !== item.seq)
        yield `${describe(call)} has a receipt for ${keyOf(item)}, which is lost`;

    const hasCause = causeFinder(facts);
    for (const delivery of facts.deliveries) {
      if (!FINAL.includes(delivery.state)) yield `${keyOf(delivery)} is stuck in ${delivery.state}`;
      else if (!hasCause(delivery)) yield `${keyOf(delivery)} is ${delivery.state} for no reason`;
    }
    for (const { call, item } of facts.itemsOf('ack', 'reply', 'getDelivery', 'request')) {
      const last = facts.deliveryOf.get(keyOf(item))?.state;
      if (FINAL.includes(item.state) && item.state !== last)
        yield `${describe(call)} saw ${keyOf(item)} ${item.state}, and it ended ${last}`;
    }
  },

  *'a refused send leaves nothing behind'(facts) {
    // A request whose session ends while it waits is refused too, and names the message that it had sent.
    const sends = facts
      .all(...SENDS)
      .filter((call) => mayHaveActed(call) || call.body.error.details.messageId);
    const sent = new Set(sends.flatMap(idsIn));
    for (const delivery of facts.deliveries)
      if (!sent.has(delivery.messageId)) yield `${keyOf(delivery)} was never accepted`;
  },

  /** By the log: a dispatch that never left is undone, and its message then comes again like any other. */
  *'messages first leave in the order accepted'(facts) {
    const dispatchesOf = groupBy(facts.events('message.dispatch'), keyOf);
    const firstAt = (delivery) => dispatchesOf(keyOf(delivery))[0]?.at;
    for (const id of facts.sessions.keys()) {
      const left = facts.deliveriesIn(id).filter(firstAt);
      for (const [index, delivery] of left.entries())
        if (index > 0 && firstAt(delivery) < firstAt(left[index - 1]))
          yield `${keyOf(delivery)} overtook ${left[index - 1].messageId}`;
    }
  },

  *'the service fails only where a fault was injected'({ history }) {
    const expected = /"fault":"(Error: injected: |Error: no answer in |[a-z_]+")/;
    for (const { line } of history.log) if (!expected.test(line)) yield `it logged ${line}`;
    for (const [n, call] of history.calls.entries())
      if (call.status >= 500 && (call.status !== 503 || call.startMs >= history.calmMs))
        yield `${describe({ ...call, n })} got ${call.status}`;
  },
};
