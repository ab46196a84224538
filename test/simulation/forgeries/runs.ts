import { completed, done, event, find, freshSend, runOfTurn, takeBack, time } from './openings.ts';

const caused = (history) => done(history, 'openTurn', ({ input }) => input.cause);
const stop = (history) => completed(history, 'stopRun', ({ input }) => !input.dryRun);
const deliveryOf = (history, { messageId }) =>
  find(history.final.deliveries, (each) => each.messageId === messageId);

/** Stops a run just before the first of these events by an agent. */
function stopBefore(history, type) {
  const found = event(history, type, ({ agent }) => agent);
  takeBack(history, 'stopRun', { id: found.traceId }, Date.parse(found.at));
  return found;
}

/** Takes every order of these kinds out of the history, and leaves what they did. */
function unasked(history, ...ops) {
  history.calls = history.calls.filter(({ op }) => !ops.includes(op));
}

const recall = (history) =>
  completed(history, 'forget', ({ input, body }) => input.recall && body.runs.length > 0);

export const RUN_FORGERIES = {
  'a turn and its messages belong to the first run that applies': {
    'a turn that leaves the run of its cause': (history) => (caused(history).body.traceId = 'another'),
    'a message in another run': (history) =>
      (deliveryOf(history, freshSend(history).body).traceId = 'another'),
  },
  'nothing joins a run, or acts in it, after its stop completed': {
    'a join'(history) {
      const { body, startMs } = caused(history);
      takeBack(history, 'stopRun', { id: body.traceId }, startMs);
    },
    'a spawn that was admitted earlier': (history) => stopBefore(history, 'agent.create'),
  },
  'a stopped run has no living spawn and no live delegation': {
    'a spawn that lives on': (history) => stopBefore(history, 'agent.create'),
    'a delegation that lives on'(history) {
      stopBefore(history, 'grant.create');
      for (const grant of history.final.grants) grant.status = 'active';
    },
  },
  'a message is finished, and goes no further, after its stop or recall completed': {
    'a send after a stop'(history) {
      const { by, startMs } = freshSend(history);
      takeBack(history, 'stopRun', { id: runOfTurn(history, by.turnId) }, startMs);
    },
    'a dispatch after a recall'(history) {
      const { sessionId, messageId, at } = event(history, 'message.dispatch');
      takeBack(history, 'recallMessage', { sessionId, messageId }, Date.parse(at));
    },
    'a message that is recalled late'(history) {
      const { input } = done(history, 'recallMessage');
      deliveryOf(history, input).finishedAt = time(history.final.endMs);
    },
  },
  'a stop counts what it recalled, and a repeat says the same': {
    'one too many': (history) => stop(history).body.stopped++,
    'a repeat that finds more'(history) {
      const first = stop(history);
      const body = { ...first.body, turns: first.body.turns + 1 };
      history.calls.push({ ...first, body, startMs: first.endMs + 1 });
    },
  },
  'a stop touches no other run, ends no route and bars no pair': {
    'a recall that nobody asked for'(history) {
      done(history, 'recallMessage');
      unasked(history, 'recallMessage');
    },
    'a refusal in a run that goes on'(history) {
      find(history.calls, ({ body }) => body.error?.code === 'run_stopped');
      unasked(history, 'stopRun', 'restartKey', 'forget');
    },
    'a halt that nobody asked for'(history) {
      history.final.audit.push({ type: 'agent.end', agent: 'bystander', at: time(history.final.endMs) });
    },
    'a bar': (history) =>
      history.final.bars.push({ from: 'one', to: 'another', code: 'route_lease_revoked' }),
  },
  "a recall stops each reader's run, and erases its messages from the read onward": {
    'a reader that is missed': (history) => (recall(history).body.runs = []),
    'payloads that are kept'(history) {
      // A search, an erased reply or a recall that never completed may be why a message is marked, and the checker rests on none.
      const recalls = history.calls.filter(
        ({ op, input, body }) => op === 'forget' && input.recall && body?.complete,
      );
      const isRecalledRead = ({ type, outcome, resource, at }) =>
        type === 'file.read' &&
        outcome === 'allowed' &&
        recalls.some(
          ({ input, startMs }) =>
            `${resource}/`.startsWith(`files/${input.path}/`) && Date.parse(at) < startMs,
        );
      const reads = history.final.audit.filter(isRecalledRead);
      find(
        history.final.deliveries,
        ({ erased, traceId, createdAt }) =>
          erased && reads.some((read) => read.traceId === traceId && read.at < createdAt),
      );
      for (const delivery of history.final.deliveries) delete delivery.erased;
    },
    'every payload erased'(history) {
      for (const delivery of history.final.deliveries) delivery.erased = true;
    },
  },
};
