// Calls in flight. The upstream knows each by the id of its receipt.
import { allows, chainOf, changesTo, isPlain, toolUseOf } from './grants.mjs';
import { describe, EXCHANGES, groupBy, hasDeparted, isInFamily, ms, settledMs, succeeded } from './terms.mjs';

/** Each exchange that has a receipt, with what the upstream ran for it and what the log says of it. */
function flightsOf(facts) {
  const ran = facts.history.upstream.filter(({ ref }) => ref);
  const runsOf = groupBy(ran, ({ id }) => id);
  const eventsOf = groupBy(facts.audit, ({ details }) => details.receiptId);
  return facts
    .all(...EXCHANGES)
    .filter(({ body }) => body.receipt)
    .map((call) => {
      const { receipt } = call.body;
      const logged = (type) => eventsOf(receipt.id).find((event) => type.test(event.type));
      const [cleared, answered] = [logged(/^(tool\.call|task\.)/), logged(/^tool\.answer/)];
      return { call, receipt, runs: runsOf(receipt.id), cleared, answered, lost: logged(/^tool\.lost/) };
    });
}

/** A plain grant lasts in a turn that is open already, unless the change closes turns. */
function grantTakeBacks(facts, call) {
  const { resource, action, isFollowUp, grantId } = toolUseOf(call);
  const opening = facts.openings.get(call.by.turnId);
  const need = { resource, action, purpose: opening?.body.purpose ?? 'general' };
  const chain = chainOf(facts, grantId);
  const isLive = !opening || isFollowUp || !isPlain(chain[0]);
  return chain
    .flatMap((link) => changesTo(facts, link))
    .filter(({ body, input }) => body.complete && (isLive || input.closeTurns))
    .filter(({ op, input }) => op === 'revokeGrant' || !allows(input, need, 0));
}

/** The first complete take-back that covers a call which ran. Every registration has a URL of its own. */
function takeBackOf(facts, { call, receipt, runs: [{ url }] }) {
  const { keyId, turnId } = call.by;
  const holders = chainOf(facts, receipt.grantId).map(({ subject }) => subject);
  const put = facts.all('putUpstream').find(({ input }) => input.url === url);
  return [
    ...facts.done('closeTurn').filter(({ by, input }) => by.kind === 'owner' && input.id === turnId),
    ...facts.completed('revokeKey').filter(({ input }) => input.id === keyId),
    ...facts
      .completed('haltAgent')
      .filter(({ input }) => holders.some((agent) => isInFamily(agent, input.id))),
    ...facts
      .completed('deleteUpstream')
      .filter(({ input, startMs }) => input.name === put.input.name && settledMs(put) <= startMs),
    ...grantTakeBacks(facts, call),
    ...[facts.runs.stopOf(facts.runs.of(call)) ?? []].flat(),
  ].sort((a, b) => a.endMs - b.endMs)[0];
}

const thatRan = (facts) => flightsOf(facts).filter(({ runs }) => runs.length > 0);

/** Whether the upstream had been removed or moved, so that it was owed nothing more. */
const isFormer = (facts, url) => !facts.history.final.upstreams.some((upstream) => upstream.url === url);

export const flightInvariants = {
  /** What the agent's object let through a moment earlier may still be on the wire, so the log's times decide. */
  *'no call leaves, and no result is handed over, after its take-back completed'(facts) {
    for (const flight of thatRan(facts)) {
      const { call, cleared, answered } = flight;
      const takeBack = takeBackOf(facts, flight);
      if (!takeBack) continue;
      if (!(ms(cleared?.at) < takeBack.endMs)) yield `${describe(call)} left after ${describe(takeBack)}`;
      if (succeeded(call) && !(ms(answered?.at) < takeBack.endMs))
        yield `${describe(call)} got its result after ${describe(takeBack)}`;
    }
  },

  *'a call that left runs once, and is never called refused'(facts) {
    for (const { call, receipt, runs, cleared, answered, lost } of thatRan(facts)) {
      const { error } = call.body;
      if (runs.length > 1) yield `${describe(call)} ran ${runs.length} times`;
      if (receipt.outcome !== 'allowed' || (error && !(receipt.departed && hasDeparted(call))))
        yield `${describe(call)} ran, and was called refused`;
      if (error?.retryable && call.op === 'callTool') yield `${describe(call)} ran, and was told to retry`;
      if (!cleared || !(answered ?? lost)) yield `the log lacks the start or the end of ${describe(call)}`;
    }
  },

  /** A fault can cost a refused call the return of its hold. Only a root grant shows what it alone has left. */
  *'a call that left stays charged, and one that never left costs nothing'(facts) {
    const flights = flightsOf(facts);
    for (const { call, receipt } of flights)
      if (receipt.cost !== Number(receipt.outcome === 'allowed'))
        yield `${describe(call)} was ${receipt.outcome}, and cost ${receipt.cost}`;
    const paidBy = groupBy(flights, ({ receipt }) => chainOf(facts, receipt.grantId).at(-1)?.id);
    const unknown = flights.filter(({ call, receipt }) => call.faulted && receipt.outcome !== 'allowed');
    for (const { id, parentId, constraints, remaining } of facts.history.final.grants) {
      const { budget } = facts.grants.get(id).constraints;
      if (parentId || budget === undefined || budget !== constraints.budget) continue;
      const holders = [...facts.grants.values()].filter((each) => chainOf(facts, each.id).at(-1).id === id);
      const mayBeOurs = ({ call, receipt }) =>
        holders.some((each) => each.subject === call.by.agent && each.id === (receipt.grantId ?? each.id));
      const least = paidBy(id).filter(({ receipt }) => receipt.outcome === 'allowed').length;
      const spent = budget - remaining.budget;
      if (spent < least || spent > least + unknown.filter(mayBeOurs).length)
        yield `${id} was charged ${spent} for ${least} calls that left`;
    }
  },

  *'callers never share an upstream session'(facts) {
    // A call that met the restart of its key may be of either run, so the log says which.
    const callerOf = ({ call: { by }, cleared }) =>
      `${by.agent} ${by.turnId ? '' : by.keyId} ${by.turnId || facts.runs.isShared(by) ? cleared?.traceId : ''}`;
    const firstOn = new Map();
    for (const flight of thatRan(facts)) {
      const [{ session }] = flight.runs;
      if (!firstOn.has(session)) firstOn.set(session, flight);
      if (session && callerOf(firstOn.get(session)) !== callerOf(flight))
        yield `${describe(flight.call)} used the session of ${describe(firstOn.get(session).call)}`;
    }
  },

  /** The calm end of a run is longer than a session may be idle. */
  *'an upstream is told of each abandoned call and each ended session'(facts) {
    const heardOn = groupBy(facts.history.upstream, ({ session }) => session);
    for (const { call, receipt, runs, answered } of thatRan(facts)) {
      const [{ session, url }] = runs;
      if (!session) continue;
      const isCancel = ({ method, id }) => method === 'notifications/cancelled' && id === receipt.id;
      if (!answered && !heardOn(session).some(isCancel)) yield `${describe(call)} was never cancelled`;
      const isOver = heardOn(session).some(({ method }) => method === 'DELETE' || method === 'lost');
      if (!isOver && !isFormer(facts, url)) yield `the session of ${describe(call)} was never ended`;
    }
  },
};
