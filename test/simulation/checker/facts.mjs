// A history, indexed. Times are virtual milliseconds, and no two steps of a run share one.
import { impliedRevocations } from './keys.mjs';
import { Runs } from './stops.mjs';
import { groupBy, isInFamily, keyOf, mayHaveActed, ms, SENDS, settledMs, succeeded } from './terms.mjs';

const byId = (items) => new Map(items.map((item) => [item.id, item]));

/** Frames in the form of calls: a message is a `push`, and an ack that got no answer has an unknown outcome. */
function callsIn(frames) {
  const answersTo = groupBy(
    frames.filter(({ frame }) => frame.type !== 'ack'),
    ({ frame }) => frame.id,
  );
  return frames.flatMap(({ by, frame, sentMs }, index) => {
    const call = { n: `frame ${index}`, by, input: frame, startMs: sentMs, endMs: sentMs, status: 200 };
    if (frame.type === 'message') return { ...call, op: 'push', body: { items: [frame.message] } };
    if (frame.type !== 'ack') return [];
    const [answer = { sentMs, frame: { error: { kind: 'unavailable' } } }] = answersTo(frame.id);
    return { ...call, op: 'ack', endMs: answer.sentMs, body: answer.frame, faulted: true };
  });
}

export class Facts {
  #callsOf;
  #doneOf;
  #eventsOf;

  constructor(history) {
    const { agents, grants, sessions, deliveries, audit } = history.final;
    this.history = history;
    this.calls = [...history.calls.map((call, n) => ({ ...call, n })), ...callsIn(history.frames)];
    this.#index(this.calls);
    this.#eventsOf = groupBy(audit, ({ type, outcome }) => outcome !== 'refused' && type);

    this.audit = audit;
    this.agents = byId(agents);
    this.sessions = byId(sessions);
    this.deliveries = deliveries;
    this.deliveryOf = new Map(deliveries.map((delivery) => [keyOf(delivery), delivery]));
    this.deliveriesIn = groupBy(deliveries, ({ sessionId }) => sessionId);
    /** For each turn, the call that opened it. */
    this.openings = new Map(this.done('openTurn').map((call) => [call.body.id, call]));
    this.runs = new Runs(this);
    this.#index([...this.calls, ...this.runs.impliedCalls(), ...impliedRevocations(this)]);
    /** As they were issued. One whose answer was lost has never been changed, so the last list has it. */
    this.grants = byId([
      ...grants,
      ...this.done('createGrant').map(({ body }) => body),
      ...this.done('createAgent').flatMap(({ body }) => body.grants),
    ]);
    /** The messages that a caller was told had been accepted by that very call. */
    this.receipts = this.itemsOf(...SENDS).filter(({ item }) => !item.duplicate);
    this.handOvers = this.itemsOf('receive', 'push');
    this.suspensions = this.completed('suspendAgent').map((call) => ({
      agent: call.input.id,
      fromMs: call.endMs,
      untilMs: this.firstChance(call, 'resumeAgent', ({ input }) => input.id === call.input.id),
    }));
  }

  #index(calls) {
    this.#callsOf = groupBy(calls, ({ op }) => op);
    this.#doneOf = groupBy(calls.filter(succeeded), ({ op }) => op);
  }

  all(...ops) {
    return [].concat(...ops.map(this.#callsOf));
  }

  done(...ops) {
    return [].concat(...ops.map(this.#doneOf));
  }

  completed(...ops) {
    return this.done(...ops).filter(({ body }) => body.complete);
  }

  itemsOf(...ops) {
    return this.done(...ops).flatMap((call) =>
      (call.body.items ?? [call.body]).map((item, index) => ({ call, item, index })),
    );
  }

  /** The audit events of these types that are not refusals. */
  events(...types) {
    return [].concat(...types.map(this.#eventsOf));
  }

  /** The earliest that one of these calls could have undone what `call` did. */
  firstChance(call, op, undoes) {
    const rivals = this.all(op).filter(
      (rival) => mayHaveActed(rival) && settledMs(rival) > call.startMs && undoes(rival),
    );
    return Math.min(...rivals.map(({ startMs }) => startMs));
  }

  /** Whether the agent was certainly suspended for the whole of this time. */
  isSuspended(agent, fromMs, toMs = fromMs) {
    return this.suspensions.some(
      (span) => isInFamily(agent, span.agent) && span.fromMs <= fromMs && toMs < span.untilMs,
    );
  }

  /** From when a take-back had certainly taken effect. One that was left incomplete has until all is calm. */
  effectiveMs({ body, endMs }) {
    return body.complete ? endMs : Math.max(endMs, this.history.calmMs);
  }

  /** From when the agent was certainly halted or out of time. */
  goneMs(agent) {
    const halts = this.done('haltAgent').filter(({ input }) => isInFamily(agent, input.id));
    return Math.min(
      ms(this.agents.get(agent)?.expiresAt) || Infinity,
      ...halts.map((halt) => this.effectiveMs(halt)),
    );
  }
}
