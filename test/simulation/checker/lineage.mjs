import { describe, EXCHANGES, groupBy, isUnder, SENDS, settledMs } from './terms.mjs';

const EFFECTS = ['reply', 'putFile', 'deleteFile', 'createAgent', 'createGrant', 'pauseTurn', ...EXCHANGES];

const versionIn = (text) => /version\d+/.exec(text)?.[0];

/** Each piece of file content that a caller was handed, and the write that it came from. */
function readsOf(facts) {
  const writes = new Map(facts.all('putFile').map((call) => [versionIn(call.input.content), call]));
  const read = (call, path, text) => ({ call, path, write: writes.get(versionIn(text)) });
  return [
    ...facts.done('getFile').map((call) => read(call, call.input.path, call.body.text)),
    ...facts.itemsOf('search').map(({ call, item }) => read(call, item.path, item.snippet)),
  ];
}

/** An answered forget that came after this content was written, or after it was read. */
const forgetOf = (facts, { call, path, write }, byMs) =>
  facts
    .done('forget')
    .find(
      ({ input, startMs, endMs }) =>
        endMs <= byMs && isUnder(path, input.path) && Math.min(call.endMs, settledMs(write)) <= startMs,
    );

/** Gives the reads that a call certainly answers for: all so far by its turn, its shared key and those that it descends from. */
function ancestryIn(facts) {
  const readsBy = groupBy(readsOf(facts), ({ call }) => call.by.turnId);
  const { runs } = facts;
  const sharedOf = (call) => runs.isShared(call.by) && runs.of(call) && `${call.by.keyId} ${runs.of(call)}`;
  const readsUnder = groupBy(readsOf(facts), ({ call }) => sharedOf(call));
  const spawns = new Map(facts.done('createAgent').map((call) => [call.body.id, call]));
  const pauses = new Map(facts.done('pauseTurn').map((call) => [call.body.pauseId, call]));

  const ofTurn = (turnId, atMs) => [
    ...readsBy(turnId).filter(({ call }) => call.endMs <= atMs),
    ...ofCall(facts.openings.get(turnId), atMs),
  ];
  function ofCall(call, atMs) {
    if (!call?.by.agent) return [];
    const { by, input } = call;
    if (by.turnId) return ofTurn(by.turnId, atMs);
    const named = call.op === 'openTurn' && input.parentId ? ofTurn(input.parentId, atMs) : [];
    const shared = sharedOf(call) ? readsUnder(sharedOf(call)).filter((read) => read.call.endMs <= atMs) : [];
    return [
      ...shared,
      ...ofCall(spawns.get(by.agent), atMs),
      ...ofCall(pauses.get(input.resume), atMs),
      ...named,
    ];
  }
  return (call) => ofCall(call, call.startMs);
}

export const lineageInvariants = {
  *'nothing is admitted through an erased lineage'(facts) {
    const readsBehind = ancestryIn(facts);
    const sends = new Set(facts.receipts.map(({ call }) => call));
    for (const call of facts.done('openTurn', ...EFFECTS, ...SENDS)) {
      if (SENDS.includes(call.op) && !sends.has(call)) continue;
      for (const read of new Set(readsBehind(call))) {
        const forget = read.write && forgetOf(facts, read, call.startMs);
        if (forget)
          yield `${describe(call)} descends from ${describe(read.call)}, erased by ${describe(forget)}`;
      }
    }
  },

  *'what was forgotten is never read again'(facts) {
    for (const read of readsOf(facts)) {
      const { call, path, write } = read;
      const forget = write && forgetOf(facts, read, call.startMs);
      if (write?.input.path !== path) yield `${describe(call)} got content that was never written to ${path}`;
      else if (forget) yield `${describe(call)} got ${path} after ${describe(forget)}`;
    }
  },

  *'a pause is resumed at most once'(facts) {
    const resumesOf = groupBy(facts.done('openTurn'), ({ input }) => input.resume);
    for (const { body } of facts.done('pauseTurn'))
      if (resumesOf(body.pauseId).length > 1) yield `${body.pauseId} was resumed again`;
  },
};
