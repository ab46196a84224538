// Which run each call belongs to, and when each run was stopped.
import { COPY_MS, groupBy, isUnder, mayHaveActed, ms, settledMs } from './terms.mjs';

/** The runs that an answer says it has stopped, or is stopping. */
function runsStoppedBy({ op, input, body }) {
  if (input.dryRun) return [];
  if (op === 'forget') return input.recall ? body.runs : [];
  return [body.stoppedRunId ?? input.id];
}

export class Runs {
  #facts;
  #stops = new Map();
  #beginningsOf;

  constructor(facts) {
    this.#facts = facts;
    // An answer may be lost, so the log says what agents made, and when a shared key's run changed.
    const byAgents = (type) => facts.events(type).filter(({ agent }) => agent);
    this.spawns = byAgents('agent.create').map(({ traceId, details }) => ({ traceId, id: details.subject }));
    this.delegations = byAgents('grant.create').map(({ traceId, grantId }) => ({ traceId, id: grantId }));
    this.#beginningsOf = groupBy(facts.events('run.begin'), ({ turnId, keyId }) => !turnId && keyId);
    /** Each file that a run was handed, by the log. */
    this.reads = facts
      .events('file.read', 'file.search')
      .flatMap(({ traceId, at, resource, details }) =>
        (details.paths ?? [resource.slice('files/'.length)]).map((path) => ({ traceId, path, atMs: ms(at) })),
      );
    for (const call of facts.done('stopRun', 'restartKey', 'forget')) {
      // One that was left incomplete must have finished by the time that all is calm.
      const endMs = call.body.complete ? call.endMs : facts.history.calmMs;
      for (const id of runsStoppedBy(call))
        if (!(this.stopOf(id)?.endMs <= endMs)) this.#stops.set(id, { ...call, endMs });
    }
  }

  /** The call after whose end the run was certainly stopped. */
  stopOf(runId) {
    return this.#stops.get(runId);
  }

  /** The halts and revocations that the stops stand for, in the form of calls. */
  impliedCalls() {
    const implied = (op, made) =>
      made.flatMap(({ traceId, id }) => {
        const stop = this.stopOf(traceId);
        return stop ? { ...stop, op, input: { id }, body: { complete: true }, isImplied: true } : [];
      });
    return [...implied('haltAgent', this.spawns), ...implied('revokeGrant', this.delegations)];
  }

  isShared({ keyId }) {
    return keyId !== undefined && this.#beginningsOf(keyId).length > 0;
  }

  /** The runs that a call's key can have been in. There is none if it began its own, and more if it met a restart. */
  ofKey(call) {
    const { by, startMs } = call;
    if (!this.isShared(by))
      return this.spawns.filter(({ id }) => id === by.agent).map((each) => each.traceId);
    // The agent's copy of the key names the old run until its stop is complete, or the copy has run out.
    const leftMs = (runId, restartMs) =>
      call.op === 'openTurn'
        ? restartMs
        : Math.max(restartMs, Math.min(restartMs + COPY_MS, this.stopOf(runId)?.endMs ?? Infinity));
    return this.#beginningsOf(by.keyId)
      .filter(
        ({ at, traceId }, index, all) =>
          ms(at) <= settledMs(call) && !(leftMs(traceId, ms(all[index + 1]?.at)) < startMs),
      )
      .map(({ traceId }) => traceId);
  }

  /** The run that a call acts in, if that is certain. */
  of(call) {
    const { op, by, body } = call;
    if (op === 'openTurn') return body.traceId;
    if (by.kind === 'turn') return this.#facts.openings.get(by.turnId).body.traceId;
    const [only, other] = by.kind === 'key' ? this.ofKey(call) : [];
    return other ? undefined : only;
  }

  /** The runs that the opening of a turn names, in their order of precedence. */
  namedBy({ input: { resume, cause, parentId } }) {
    const facts = this.#facts;
    const paused = resume && facts.done('pauseTurn').find(({ body }) => body.pauseId === resume);
    return [
      paused && this.of(paused),
      cause && facts.deliveryOf.get(`${cause.sessionId} ${cause.messageId}`).traceId,
      facts.openings.get(parentId)?.body.traceId,
    ].filter(Boolean);
  }

  /** The calls that may have been an order to stop the run by this time. */
  ordersFor(runId, atMs) {
    const covers = {
      stopRun: ({ id }) => id === runId,
      restartKey: ({ id }) => this.#beginningsOf(id).some(({ traceId }) => traceId === runId),
      forget: ({ recall, path }) =>
        recall && this.reads.some((read) => read.traceId === runId && isUnder(read.path, path)),
    };
    return this.#facts
      .all(...Object.keys(covers))
      .filter((call) => call.startMs < atMs && !call.input.dryRun && mayHaveActed(call))
      .filter(({ op, input }) => covers[op](input));
  }
}
