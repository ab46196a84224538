// A stop ends all of its run, and nothing else.
import { isDeepStrictEqual } from 'node:util';
import { chainOf } from './grants.mjs';
import { actsOf } from './routes.mjs';
import {
  describe,
  FOLLOW_UPS,
  groupBy,
  isInFamily,
  isRecalled,
  isUnder,
  keyOf,
  mayHaveActed,
  ms,
  settledMs,
  succeeded,
} from './terms.mjs';

const CREATIONS = [
  'turn.open',
  'turn.pause',
  'agent.create',
  'grant.create',
  'session.open',
  'message.reply',
];

const figuresOf = ({ body }) => ({ ...body, run: body.run.id });

/** Whether an agent's halt has a reason: an order, its time, or the stop of the run that spawned it or its spawner. */
function hasReasonToHalt(facts, agent, atMs) {
  const { runs } = facts;
  const isAbove = ({ id }) => isInFamily(agent, id);
  return (
    facts.all('haltAgent').some((call) => call.startMs < atMs && isAbove(call.input)) ||
    [...facts.agents.values()].some((each) => isAbove(each) && ms(each.expiresAt) <= atMs) ||
    runs.spawns.some((spawn) => isAbove(spawn) && runs.ordersFor(spawn.traceId, atMs).length > 0)
  );
}

export const runInvariants = {
  *'a turn and its messages belong to the first run that applies'(facts) {
    const { runs } = facts;
    const seen = new Set();
    for (const call of facts.done('openTurn').sort((a, b) => a.startMs - b.startMs)) {
      const { traceId } = call.body;
      const own = runs.ofKey(call);
      const due = runs.isShared(call.by) ? own : [...runs.namedBy(call), ...own].slice(0, 1);
      if (due.length > 0 ? !due.includes(traceId) : seen.has(traceId))
        yield `${describe(call)} is in the run ${traceId}`;
      seen.add(traceId);
    }
    for (const { call, item } of facts.receipts) {
      const traceId = facts.deliveryOf.get(keyOf(item))?.traceId;
      if ((runs.of(call) ?? traceId) !== traceId) yield `${describe(call)} sent in the run ${traceId}`;
    }
  },

  /** What it spawned and delegated counts as halted and revoked, and so is judged with every other halt and revocation. */
  *'nothing joins a run, or acts in it, after its stop completed'(facts) {
    const { runs } = facts;
    for (const call of facts.calls.filter(succeeded))
      for (const runId of [runs.of(call), ...(call.op === 'openTurn' ? runs.namedBy(call) : [])])
        if (runs.stopOf(runId)?.endMs <= call.startMs)
          yield `${describe(call)} was admitted after ${describe(runs.stopOf(runId))}`;
    for (const { type, traceId, at, seq } of facts.events(...CREATIONS))
      if (runs.stopOf(traceId)?.endMs <= ms(at))
        yield `event ${seq} (${type}) came after ${describe(runs.stopOf(traceId))}`;
  },

  *'a stopped run has no living spawn and no live delegation'(facts) {
    const { runs, history } = facts;
    const haltsOf = groupBy(facts.events('agent.end'), ({ agent }) => agent);
    for (const { traceId, id } of runs.spawns) {
      const stop = runs.stopOf(traceId);
      if (stop && !(ms(haltsOf(id)[0]?.at) < stop.endMs)) yield `${id} outlived ${describe(stop)}`;
    }
    const active = new Set(
      history.final.grants.filter(({ status }) => status === 'active').map(({ id }) => id),
    );
    for (const { traceId, id } of runs.delegations) {
      const stop = runs.stopOf(traceId);
      if (stop && chainOf(facts, id).every((link) => active.has(link.id)))
        yield `${id} outlived ${describe(stop)}`;
    }
  },

  *'a message is finished, and goes no further, after its stop or recall completed'(facts) {
    const recallsOf = groupBy(facts.done('recallMessage'), ({ input }) => keyOf(input));
    const actsOn = groupBy(actsOf(facts), keyOf);
    for (const [key, { traceId, finishedAt }] of facts.deliveryOf)
      for (const takeBack of [facts.runs.stopOf(traceId) ?? [], recallsOf(key)].flat()) {
        if (!(ms(finishedAt) < takeBack.endMs)) yield `${key} was unfinished after ${describe(takeBack)}`;
        for (const { what, atMs } of actsOn(key))
          if (atMs >= takeBack.endMs) yield `${key} was ${what} after ${describe(takeBack)}`;
      }
  },

  *'a stop counts what it recalled, and a repeat says the same'(facts) {
    const recalledIn = groupBy(facts.events('message.revoke'), (event) => isRecalled(event) && event.traceId);
    const stops = facts.completed('stopRun').filter(({ body }) => body.run.status === 'stopped');
    for (const call of stops.filter(({ input }) => !input.dryRun)) {
      const { id } = call.input;
      const stopped = recalledIn(id).filter((event) => !facts.deliveryOf.get(keyOf(event)).attempts).length;
      if (call.body.stopped !== stopped)
        yield `${describe(call)} said stopped: ${call.body.stopped}, not ${stopped}`;
      for (const repeat of stops.filter(({ input, startMs }) => input.id === id && startMs > call.endMs))
        if (!isDeepStrictEqual(figuresOf(repeat), figuresOf(call)))
          yield `${describe(repeat)} differs from ${describe(call)}`;
    }
  },

  /** That other runs' mail is neither lost nor put out of order is among the invariants of every message. */
  *'a stop touches no other run, ends no route and bars no pair'(facts) {
    const { runs } = facts;
    const isOrdered = (runId, atMs) => runs.ordersFor(runId, atMs).length > 0;
    const recallsOf = groupBy(facts.all('recallMessage').filter(mayHaveActed), ({ input }) => keyOf(input));
    for (const [key, delivery] of facts.deliveryOf)
      if (isRecalled(delivery) && !isOrdered(delivery.traceId, ms(delivery.finishedAt)) && !recallsOf(key)[0])
        yield `${key} was recalled, and nobody had asked`;

    // A task is of the run that began it, whichever run asks after it.
    for (const call of facts.calls.filter(({ op }) => !FOLLOW_UPS.includes(op))) {
      const { op, by, body, endMs } = call;
      if (![body.error?.code, body.error?.details?.cause].includes('run_stopped')) continue;
      // A request by bare key may begin a run of its own, which only its message shows.
      const sent = op === 'request' ? (facts.deliveryOf.get(keyOf(body.error.details))?.traceId ?? []) : [];
      const own = (by.kind === 'turn' ? [runs.of(call)] : runs.ofKey(call)).concat(sent);
      if (![...own, ...(op === 'openTurn' ? runs.namedBy(call) : [])].some((id) => isOrdered(id, endMs)))
        yield `${describe(call)} was told that its run was stopped`;
    }

    for (const { agent, at } of facts.events('agent.end'))
      if (!hasReasonToHalt(facts, agent, ms(at))) yield `${agent} was halted, and nobody had asked`;

    const named = new Set(facts.all('revokeSession', 'revokeCollaboration').map(({ input }) => input.id));
    const revoked = [...facts.sessions.values()].filter(
      ({ id, collaborationId }) => named.has(id) || named.has(collaborationId),
    );
    const isBelow = ({ from, to }) =>
      revoked.some((top) => isInFamily(from, top.from) && isInFamily(to, top.to));
    const isHalted = (agent) => facts.agents.get(agent).status === 'halted';
    for (const { id, from, to, status } of facts.sessions.values())
      if (status === 'revoked' && !isBelow({ from, to }) && !isHalted(from) && !isHalted(to))
        yield `${id} was revoked, and nobody had asked`;
    const isInCollaboration = ({ code }) => code === 'collaboration_ended';
    for (const bar of facts.history.final.bars)
      if (!isBelow(bar) && !isInCollaboration(bar)) yield `${bar.from} is barred from ${bar.to}`;
  },

  *"a recall stops each reader's run, and erases its messages from the read onward"(facts) {
    const { runs } = facts;
    const deliveriesOf = groupBy(facts.deliveries, ({ traceId }) => traceId);
    for (const forget of facts.completed('forget').filter(({ input }) => input.recall))
      for (const read of facts.done('getFile')) {
        const runId = runs.of(read);
        if (!runId || settledMs(read) > forget.startMs || !isUnder(read.input.path, forget.input.path))
          continue;
        if (!forget.body.runs.includes(runId)) yield `${describe(forget)} missed ${describe(read)}`;
        for (const delivery of deliveriesOf(runId))
          if (ms(delivery.createdAt) > read.endMs && !delivery.erased)
            yield `${describe(forget)} left the payload of ${keyOf(delivery)}`;
      }

    // A reply may be of another run, and its erasure shows in the same way.
    const answered = new Set(facts.events('message.reply').map(keyOf));
    for (const [key, { erased, traceId, createdAt }] of facts.deliveryOf) {
      if (!erased || answered.has(key)) continue;
      const earlier = runs.reads.filter((read) => read.traceId === traceId && read.atMs <= ms(createdAt));
      const isOfIt = ({ op, input }) =>
        op === 'forget' && earlier.some(({ path }) => isUnder(path, input.path));
      if (!runs.ordersFor(traceId, Infinity).some(isOfIt))
        yield `${key} was erased, and came before any read`;
    }
  },
};
