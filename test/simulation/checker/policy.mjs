// Rules, approvals and quotas. The generator's rules are all a `max` on the argument `amount`.
import { chainOf, changesTo, spendingOf } from './grants.mjs';
import { describe, groupBy, hasDeparted, mayHaveActed, succeeded } from './terms.mjs';

const opened = (facts) =>
  facts.all('callTool').filter((call) => (succeeded(call) || hasDeparted(call)) && !call.input.requestState);

/** What the rules that certainly stood when a call began have to say against it. */
function failedBy(facts, { input, body, startMs }) {
  const termsOf = (link) => [
    link,
    ...changesTo(facts, link)
      .filter(({ endMs }) => endMs <= startMs)
      .map((each) => each.input),
  ];
  return chainOf(facts, body.receipt.grantId)
    .flatMap(termsOf)
    .flatMap(({ constraints }) => constraints?.rules ?? [])
    .filter(({ max }) => input.arguments.amount > max)
    .map(({ otherwise }) => otherwise);
}

const sameCall = (call) => JSON.stringify([call.by.agent, call.input]);

export const policyInvariants = {
  *'a call leaves only as the rules of its chain allow'(facts) {
    for (const call of opened(facts)) {
      const failed = failedBy(facts, call);
      if (failed.includes('deny')) yield `${describe(call)} failed a rule, and left`;
      if (failed.includes('ask') && !call.body.receipt.approvalId)
        yield `${describe(call)} left without approval`;
    }
  },

  *'an approval is spent once, by its own call, while it stands'(facts) {
    const spendersOf = groupBy(opened(facts), ({ body }) => body.receipt.approvalId);
    const askersOf = groupBy(facts.all('callTool'), ({ body }) => body.error?.details?.approvalId);
    const decisionsOn = groupBy(facts.all('approveCall', 'denyCall'), ({ input }) => input.id);
    const requestsOf = groupBy(facts.events('approval.request'), ({ details }) => details.approvalId);
    for (const call of opened(facts)) {
      const { approvalId: id } = call.body.receipt;
      if (!id) continue;
      const [spent, decisions] = [`${describe(call)} spent ${id}`, decisionsOn(id)];
      if (spendersOf(id).length > 1) yield `${spent}, and so did another`;
      if (askersOf(id).some((asker) => sameCall(asker) !== sameCall(call)))
        yield `${spent}, which another call asked for`;
      if (
        !decisions.some(
          (each) => each.op === 'approveCall' && mayHaveActed(each) && each.startMs < call.endMs,
        )
      )
        yield `${spent}, which nobody had approved`;
      const endings = [
        ...decisions.filter((each) => each.op === 'denyCall' && succeeded(each)),
        ...requestsOf(id).flatMap(({ traceId }) => facts.runs.stopOf(traceId) ?? []),
      ];
      for (const ending of endings)
        if (ending.endMs <= call.startMs) yield `${spent} after ${describe(ending)}`;
    }
  },

  /** A use is charged at some time between its request and its answer, so only those wholly inside a window count. */
  *'no window of a quota holds more than its amount'(facts) {
    const chargesTo = spendingOf(facts);
    for (const {
      id,
      constraints: { quota },
    } of facts.grants.values()) {
      for (const { startMs: fromMs } of quota ? chargesTo(id) : []) {
        const inside = chargesTo(id).filter(
          ({ startMs, endMs }) => fromMs <= startMs && endMs <= fromMs + quota.seconds * 1000,
        );
        for (const [limit, amount] of Object.entries({ uses: 'uses', budget: 'cost' })) {
          const spent = inside.reduce((sum, charge) => sum + charge[amount], 0);
          if (spent > quota[limit])
            yield `${id} allows ${quota[limit]} of ${limit} in ${quota.seconds} s, and ${spent} were spent`;
        }
      }
    }
  },
};
