import { done, event, find, grant, issued, remove, runOfTurn, takeBack } from './openings.ts';

const runOf = (history, { body }) => history.upstream.find(({ id, ref }) => ref && id === body.receipt?.id);
const departed = (history, test = (_run) => true) =>
  find(
    history.calls,
    (call) => call.body.receipt?.departed && runOf(history, call) && test(runOf(history, call)),
  );
const onSession = (history, test = (_call) => true) =>
  done(history, 'callTool', (call) => runOf(history, call).session && test(call));

/** Takes back what allowed a call, after the upstream has heard it and before its result is back. */
function takeBackInFlight(history, op, inputOf, test = (_call) => true) {
  const call = done(history, 'callTool', test);
  takeBack(history, op, inputOf(call), runOf(history, call).atMs + 1);
}

/** A grant whose budget the checker can add up. */
const budgeted = (history) =>
  grant(
    history,
    done(history, 'callTool', ({ body }) => {
      const { parentId, narrowed, constraints } = grant(history, body.receipt.grantId);
      return !parentId && !narrowed && constraints.budget;
    }).body.receipt.grantId,
  );

export const TOOL_FORGERIES = {
  'the upstream hears only what was admitted': {
    'a call that nobody made': (history) => history.upstream.push({ method: 'tools/call', ref: 'stray' }),
    'a poll after a revocation'(history) {
      // An earlier follow-up that is still under way would account for what the upstream heard.
      const isAlone = ({ input, startMs }) =>
        !history.calls.some(
          (other) => other.input.taskId === input.taskId && other.startMs < startMs && startMs <= other.endMs,
        );
      const { body, startMs } = done(history, 'pollTask', isAlone);
      takeBack(history, 'revokeGrant', { id: body.receipt.grantId }, startMs);
    },
  },
  'only its own agent follows up a task or a round, and only while it is open': {
    "a stranger's poll": (history) => (done(history, 'pollTask').by.agent = 'stranger'),
    'a poll of a closed task'(history) {
      const poll = done(history, 'pollTask');
      poll.body.status = 'completed';
      history.calls.push({ ...poll, startMs: poll.endMs + 1 });
    },
    'a second retry': (history) =>
      history.calls.push(done(history, 'callTool', ({ input }) => input.requestState)),
  },
  "a task's record has each of its exchanges once": {
    'a receipt twice'(history) {
      const { taskId, receipt } = done(history, 'callTool', ({ body }) => body.taskId).body;
      history.final.receipts[taskId].push(receipt.id);
    },
    'a missing receipt': (history) => (done(history, 'pollTask').body.receipt.id = 'another'),
  },
  'a task whose grant was revoked, or whose run was stopped, is cancelled upstream': {
    'a task of a stopped run'(history) {
      const { by, endMs } = done(history, 'callTool', (call) => call.body.taskId && call.by.turnId);
      takeBack(history, 'stopRun', { id: runOfTurn(history, by.turnId) }, endMs);
      history.calls = history.calls.filter(({ op }) => op !== 'revokeGrant');
      history.upstream = history.upstream.filter(({ method }) => method === 'tools/call');
    },
    'a task that runs on'(history) {
      const { body, endMs } = done(history, 'callTool', (call) => call.body.taskId);
      takeBack(history, 'revokeGrant', { id: body.receipt.grantId }, endMs);
      history.upstream = history.upstream.filter(({ method }) => method === 'tools/call');
    },
  },
  'untrusted text does not leave under a trusted flow ceiling': {
    'a quotation'(history) {
      const { body } = done(history, 'callTool', ({ input }) => input.arguments.quote && !input.requestState);
      issued(history, body.receipt.grantId).constraints.flowCeiling = 'trusted';
    },
  },
  'no call leaves, and no result is handed over, after its take-back completed': {
    'a call that leaves after a halt'(history) {
      const { by, startMs } = departed(history);
      takeBack(history, 'haltAgent', { id: by.agent }, startMs);
    },
    'a result under a revoked key': (history) =>
      takeBackInFlight(history, 'revokeKey', ({ by }) => ({ id: by.keyId })),
    'a result in a closed turn': (history) =>
      takeBackInFlight(
        history,
        'closeTurn',
        ({ by }) => ({ id: by.turnId }),
        ({ by }) => by.turnId,
      ),
    'a result in a stopped run': (history) =>
      takeBackInFlight(
        history,
        'stopRun',
        ({ by }) => ({ id: runOfTurn(history, by.turnId) }),
        ({ by }) => by.turnId,
      ),
    'a result under a revoked grant': (history) =>
      takeBackInFlight(history, 'revokeGrant', ({ body }) => ({
        id: body.receipt.grantId,
        closeTurns: true,
      })),
    'a result from a removed upstream': (history) =>
      takeBackInFlight(history, 'deleteUpstream', ({ input }) => ({ name: input.upstream })),
  },
  'a call that left runs once, and is never called refused': {
    'a second run': (history) => history.upstream.push(runOf(history, done(history, 'callTool'))),
    'a receipt that says refused': (history) => (departed(history).body.receipt.outcome = 'refused'),
    'an error that does not say so': (history) => delete departed(history).body.error.details.departed,
    'an end that is not logged'(history) {
      const { id } = done(history, 'callTool').body.receipt;
      remove(
        history.final.audit,
        event(history, 'tool.answer', ({ details }) => details.receiptId === id),
      );
    },
  },
  'a call that left stays charged, and one that never left costs nothing': {
    'a free call that left': (history) => (departed(history).body.receipt.cost = 0),
    'a hold that was given back'(history) {
      const { remaining, constraints } = budgeted(history);
      remaining.budget = constraints.budget;
    },
    'a charge for nothing': (history) => (budgeted(history).remaining.budget = -1000),
  },
  'callers never share an upstream session': {
    "another agent's session"(history) {
      const first = onSession(history);
      const second = onSession(history, ({ by }) => by.agent !== first.by.agent);
      runOf(history, second).session = runOf(history, first).session;
    },
  },
  'an upstream is told of each abandoned call and each ended session': {
    'no cancels'(history) {
      departed(history, ({ session }) => session);
      history.upstream = history.upstream.filter(({ method }) => method !== 'notifications/cancelled');
    },
    'a session that is left open'(history) {
      const run = runOf(history, onSession(history));
      history.final.upstreams.push({ url: run.url });
      run.session = 'left open';
    },
  },
};
