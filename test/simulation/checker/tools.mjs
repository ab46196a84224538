import { chainOf } from './grants.mjs';
import { describe, FOLLOW_UPS, groupBy, mayHaveActed, succeeded } from './terms.mjs';

const isFinal = ({ status }) => status === 'completed' || status === 'cancelled';

/** The upstream names a task by the `ref` of the call that began it. */
function* tasksOf(facts) {
  const followUpsOf = groupBy(facts.all(...FOLLOW_UPS), ({ input }) => input.taskId);
  const heardOf = groupBy(facts.history.upstream, ({ ref }) => ref);
  for (const call of facts.done('callTool')) {
    const { taskId, receipt } = call.body;
    if (!taskId) continue;
    const chain = chainOf(facts, receipt.grantId);
    const revocation = facts
      .done('revokeGrant')
      .filter(({ input }) => chain.some(({ id }) => id === input.id))
      .concat(facts.runs.stopOf(facts.runs.of(call)) ?? [])
      .sort((a, b) => a.endMs - b.endMs)[0];
    yield { call, revocation, followUps: followUpsOf(taskId), heard: heardOf(call.input.arguments.ref) };
  }
}

export const toolInvariants = {
  *'the upstream hears only what was admitted'(facts) {
    const callsOf = groupBy(facts.all('callTool').filter(mayHaveActed), ({ input }) => input.arguments.ref);
    const calls = facts.history.upstream.filter(({ method }) => method === 'tools/call');
    const heardOf = groupBy(calls, ({ ref }) => ref);
    for (const ref of new Set(calls.map((each) => each.ref)))
      if (heardOf(ref).length > callsOf(ref).length) yield `it heard ${ref} more often than it was allowed`;

    for (const { call, revocation, followUps, heard } of tasksOf(facts)) {
      const admissible = followUps.filter(
        ({ by, startMs }) => by.agent === call.by.agent && !(revocation?.endMs <= startMs),
      );
      for (const { method, atMs } of heard.filter((each) => /^tasks\/(get|update)/.test(each.method)))
        if (!admissible.some(({ startMs, endMs }) => startMs <= atMs && atMs <= endMs))
          yield `it heard ${method} for the task of ${describe(call)}, which nobody could ask`;
    }
  },

  *'only its own agent follows up a task or a round, and only while it is open'(facts) {
    for (const { call, followUps } of tasksOf(facts)) {
      const relayed = followUps.filter(succeeded);
      const closedMs = Math.min(...relayed.filter(({ body }) => isFinal(body)).map(({ endMs }) => endMs));
      for (const followUp of relayed)
        if (followUp.by.agent !== call.by.agent || closedMs <= followUp.startMs)
          yield `${describe(followUp)} reached the task of ${describe(call)}`;
    }
    const retriesOf = groupBy(facts.done('callTool'), ({ input }) => input.requestState);
    for (const call of facts.done('callTool'))
      if (call.body.requestState && retriesOf(call.body.requestState).length > 1)
        yield `the round of ${describe(call)} was used twice`;
  },

  *"a task's record has each of its exchanges once"(facts) {
    for (const { call, followUps } of tasksOf(facts)) {
      const recorded = facts.history.final.receipts[call.body.taskId];
      if (new Set(recorded).size < recorded.length) yield `the task of ${describe(call)} has a receipt twice`;
      for (const exchange of [call, ...followUps.filter(succeeded)])
        if (!recorded.includes(exchange.body.receipt.id))
          yield `the receipt of ${describe(exchange)} is not on record`;
    }
  },

  *'a task whose grant was revoked, or whose run was stopped, is cancelled upstream'(facts) {
    for (const { call, revocation, heard } of tasksOf(facts))
      if (revocation && !heard.some((each) => each.method === 'tasks/cancel' || isFinal(each)))
        yield `the task of ${describe(call)} still runs after ${describe(revocation)}`;
  },

  *'untrusted text does not leave under a trusted flow ceiling'(facts) {
    for (const call of facts.done('callTool')) {
      const { arguments: args, requestState } = call.input;
      const chain = chainOf(facts, call.body.receipt.grantId);
      if (
        !args.quote ||
        requestState ||
        !chain.some(({ constraints }) => constraints.flowCeiling === 'trusted')
      )
        continue;
      const isSource = ({ by, body, endMs }) =>
        body.content?.[0]?.text === args.quote &&
        endMs <= call.startMs &&
        chain.some(({ subject }) => subject === by.agent);
      const source = facts.done('callTool').find(isSource);
      if (source) yield `${describe(call)} passed on what ${describe(source)} was told`;
    }
  },
};
