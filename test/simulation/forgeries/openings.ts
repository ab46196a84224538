// Finds what to doctor in a true history. Each of these throws if the history gives it no opening.

export const time = (ms) => new Date(ms).toISOString();

export class NoOpening extends Error {}

export function find(items, test) {
  const found = items.find(test);
  if (!found) throw new NoOpening();
  return found;
}

export const done = (history, op, test = (_call) => true) =>
  find(history.calls, (call) => call.op === op && !call.body.error && test(call));
export const completed = (history, op, test = (_call) => true) =>
  done(history, op, (call) => call.body.complete && test(call));
export const event = (history, type, test = (_event) => true) =>
  find(history.final.audit, (each) => each.type === type && each.outcome !== 'refused' && test(each));
export const session = (history, id) => history.final.sessions.find((each) => each.id === id);
export const grant = (history, id) => history.final.grants.find((each) => each.id === id);
export const issued = (history, id) => done(history, 'createGrant', ({ body }) => body.id === id).body;
export const runOfTurn = (history, id) =>
  done(history, 'openTurn', ({ body }) => body.id === id).body.traceId;
export const freshSend = (history, test = (_call) => true) =>
  done(history, 'send', (call) => !call.body.duplicate && call.by.kind === 'turn' && test(call));
export const delegatedSend = (history) =>
  freshSend(history, ({ body }) => grant(history, body.grantId).parentId);
export const handOver = (history) => done(history, 'receive', ({ body }) => body.items.length > 0);

export const remove = (items, item) => items.splice(items.indexOf(item), 1);

/** Adds an owner's call that took something back, and was answered complete just before this time. */
export function takeBack(history, op, input, beforeMs, body = {}) {
  const times = { startMs: beforeMs - 1, endMs: beforeMs - 1 };
  const answer = { complete: true, key: {}, effectiveBy: time(beforeMs - 1), ...body };
  history.calls.push({ op, by: { kind: 'owner' }, input, ...times, status: 200, body: answer });
}
