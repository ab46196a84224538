import { isDeepStrictEqual } from 'node:util';
import {
  describe,
  groupBy,
  isInFamily,
  isRecalled,
  keyOf,
  mayHaveActed,
  ms,
  SENDS,
  settledMs,
} from './terms.mjs';

const isUnderBar = (session, pair) =>
  session.openedBy === 'agent' && isInFamily(session.from, pair.from) && isInFamily(session.to, pair.to);

/** When each way of ending had certainly taken effect on the session. With `answers`, an incomplete one counts too. */
function* endingsOf(facts, session, answers = (op) => facts.completed(op)) {
  const { id, from, to, route, collaborationId, createdAt } = session;
  const ends = {
    revokeSession: ({ input, body, startMs }) =>
      input.id === id || (isUnderBar(session, body.session) && ms(createdAt) < startMs),
    closeSession: ({ input }) => input.id === id,
    revokeCollaboration: ({ input }) => input.id === collaborationId,
    haltAgent: ({ input }) => isInFamily(from, input.id) || isInFamily(to, input.id),
    registerDevice: ({ by, body }) => by.agent === to && body.route.epoch > route?.epoch,
  };
  for (const [op, isEnding] of Object.entries(ends))
    for (const call of answers(op).filter(isEnding)) yield { atMs: call.endMs, why: describe(call) };

  for (const call of facts.all(...SENDS))
    if (call.input.sessionId === id && call.body.error?.kind === 'route' && !isRecalled(call.body.error))
      yield { atMs: call.endMs, why: `the refusal of ${describe(call)}` };

  // An expiry is certain once it has passed along with every other that might have replaced it.
  const renewals = facts.all('renewSession').filter((call) => call.input.id === id && mayHaveActed(call));
  const opened = facts.done('openSession').filter(({ body }) => body.id === id);
  for (const { body, startMs, endMs } of [...opened, ...renewals.filter((call) => call.body.complete)]) {
    const rivals = renewals.filter((rival) => 'created' in body || settledMs(rival) > startMs);
    const expiries = [body, ...rivals.map(({ input }) => input)].map(({ expiresAt }) => ms(expiresAt));
    yield { atMs: Math.max(endMs, ...expiries), why: 'its expiry' };
  }
  for (const { body } of facts.done('createCollaboration'))
    if (body.id === collaborationId && body.expiresAt)
      yield { atMs: ms(body.expiresAt), why: "its collaboration's expiry" };
}

/** Each thing that happened on a route, with the earliest time at which it can have happened. */
export function* actsOf(facts) {
  const act = (what, { sessionId, messageId }, atMs) => ({ what, sessionId, messageId, atMs });
  for (const { call, item } of facts.receipts) yield act('accepted', item, call.startMs);
  for (const { call, item } of facts.itemsOf('receive')) yield act('dispatched', item, call.startMs);
  for (const { call, item } of facts.itemsOf('reply')) yield act('answered', item, call.startMs);
  for (const { call, item, index } of facts.itemsOf('ack'))
    if (call.input.acks[index].outcome === 'started' && !item.error) yield act('started', item, call.startMs);

  // A call that overlaps an ending proves nothing by itself. The times of its commits do.
  for (const delivery of facts.deliveries) {
    yield act('accepted', delivery, ms(delivery.createdAt));
    if (delivery.firstDispatchedAt) yield act('dispatched', delivery, ms(delivery.firstDispatchedAt));
  }
  for (const event of facts.events('message.dispatch')) yield act('dispatched', event, ms(event.at));
  for (const event of facts.events('message.reply')) yield act('answered', event, ms(event.at));
  for (const event of facts.events('message.ack')) yield act('acknowledged', event, ms(event.at));
}

export const routeInvariants = {
  *'nothing is accepted, dispatched or started on a route after its ending completed'(facts) {
    const actsIn = groupBy(actsOf(facts), ({ sessionId }) => sessionId);
    for (const session of facts.sessions.values()) {
      const [ending] = [...endingsOf(facts, session)].sort((a, b) => a.atMs - b.atMs);
      for (const { what, messageId, atMs } of actsIn(session.id))
        if (atMs >= ending?.atMs)
          yield `${messageId} was ${what} on ${session.id} ${atMs - ending.atMs} ms after ${ending.why}`;
    }
  },

  *'an ending that was left incomplete finishes by itself'(facts) {
    for (const session of facts.sessions.values()) {
      if (session.status !== 'pending' && session.status !== 'active') continue;
      for (const { atMs, why } of endingsOf(facts, session, (op) => facts.done(op)))
        if (atMs < facts.history.calmMs) yield `${session.id} is still ${session.status} after ${why}`;
    }
  },

  *'an ending counts exactly what it stopped and what had left'(facts) {
    for (const call of facts.completed('revokeSession', 'closeSession')) {
      const found = { stopped: 0, exposed: 0, delivered: 0 };
      for (const delivery of facts.deliveriesIn(call.input.id)) {
        const { state, attempts } = delivery;
        if (state === 'revoked' && !isRecalled(delivery)) found[attempts > 0 ? 'exposed' : 'stopped']++;
        else if (attempts > 0) found.delivered++;
      }
      for (const [name, count] of Object.entries(found))
        if (call.body[name] !== count)
          yield `${describe(call)} said ${name}: ${call.body[name]}, not ${count}`;
    }
  },

  *'a message reaches only the device that its session froze, as it was sent'(facts) {
    for (const { call, item } of facts.handOvers) {
      const { from, to, route } = facts.sessions.get(item.sessionId) ?? {};
      if (call.by.agent !== to || !isDeepStrictEqual(call.by.route, route))
        yield `${describe(call)} got ${item.messageId} on ${JSON.stringify(call.by.route)}`;
      if (item.sender !== from || !isDeepStrictEqual(item.payload, { id: item.messageId, from, to }))
        yield `${describe(call)} got ${item.messageId} with another sender or payload`;
    }
  },

  *'a barred pair exchanges nothing until an owner allows it'(facts) {
    for (const call of facts.completed('revokeSession')) {
      const pair = call.body.session;
      const isOfPair = ({ from, to } = {}) => from === pair.from && to === pair.to;
      const liftedMs = Math.min(
        facts.firstChance(call, 'openSession', ({ input }) => isOfPair(input)),
        facts.firstChance(call, 'approveSession', ({ input }) => isOfPair(facts.sessions.get(input.id))),
      );
      for (const { sessionId, messageId, at } of facts.events('message.dispatch')) {
        const session = facts.sessions.get(sessionId);
        if (!isUnderBar(session, pair) || ms(at) < call.endMs || ms(at) >= liftedMs) continue;
        if (ms(at) < facts.firstChance(call, 'approveSession', ({ input }) => input.id === sessionId))
          yield `${messageId} was dispatched on ${sessionId} under the bar of ${describe(call)}`;
      }
    }
  },

  *'mail to or from a suspended agent is held'(facts) {
    for (const event of facts.events('message.dispatch')) {
      const { from, to } = facts.sessions.get(event.sessionId);
      for (const agent of new Set([from, to]))
        if (facts.isSuspended(agent, ms(event.at))) yield `${keyOf(event)} left while ${agent} was suspended`;
    }
  },
};
