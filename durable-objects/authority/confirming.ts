// Confirming a use live, and the holds that it takes.
import { type Chain, flowHolders, judgeChain, quotasOf } from '../../src/authority/chain.ts';
import { freeMsOf } from '../../src/authority/quota.ts';
import { rulesOf } from '../../src/authority/rules.ts';
import { isSpent, type Refusal, refuse } from '../../src/contract/refusals.ts';
import { spendOrAsk } from './approval-changes.ts';
import { chainOf } from './chains.ts';
import type { Hold } from './holds.ts';
import type { Attempt, Candidate, Confirmation, Unconfirmed } from './protocol.ts';
import type { Stores } from './stores.ts';

/**
 * Judges each grant's chain as it stands now. The first that allows the use is charged, on every link at once.
 * Rules are judged by the Worker, which has the arguments and the time for it. A chain whose rules it has not seen is
 * answered with them, and nothing is taken.
 */
export function confirm(stores: Stores, attempt: Attempt): Confirmation | Unconfirmed {
  const { grants, holds } = stores;
  const repeated = holds.find(attempt.holdId);
  // guard: released-hold-is-not-taken-late
  if (repeated === null) refuse('unavailable', 'The request was given up.');
  if (repeated) {
    const { grantId, spent } = repeated;
    return { grantId, held: true, flowHolders: flowHolders(chainOf(stores, grants.require(grantId))), spent };
  }
  const refused: Candidate[] = [];
  for (const [position, grantId] of attempt.grantIds.entries()) {
    const [candidate, chain] = consider(stores, attempt, grantId);
    if (candidate.refusal) {
      refused.push(candidate);
      continue;
    }
    // guard: rules-are-judged-as-they-stand
    if (candidate.rules.length !== (attempt.rulings?.[grantId]?.ruleCount ?? 0)) {
      const later = attempt.grantIds.slice(position + 1).map((id) => consider(stores, attempt, id)[0]);
      return { candidates: [...refused, candidate, ...later] };
    }
    return take(stores, attempt, grantId, chain);
  }
  return refuse(firstOf(refused.flatMap(({ refusal }) => refusal ?? [])));
}

function consider(stores: Stores, attempt: Attempt, grantId: string): [Candidate, Chain] {
  const { agent, need, purpose, uses, rulings } = attempt;
  const grant = stores.grants.find(grantId);
  if (grant?.subject !== agent) throw new Error(`${agent} has no grant ${grantId}`);
  const chain = chainOf(stores, grant);
  const refusal = judgeChain(chain, { need, purpose, nowMs: stores.nowMs }, attempt) ?? null;
  // A follow-up takes no use. Nor does the last gate, which says that rules concern it by its rulings.
  const isOpeningCall = need.action === 'call' && (uses > 0 || rulings !== undefined);
  const rules = isOpeningCall && !refusal ? rulesOf(chain, need.resource) : [];
  return [{ grantId, refusal, rules, flowHolders: flowHolders(chain) }, chain];
}

/** A dead grant must not hide that a later one is only spent: the retry of a send that it paid for is still answered. */
function firstOf([first, ...later]: Refusal[]): Refusal {
  if (!first) throw new Error('there was no grant to confirm');
  const spent = later.find(isSpent);
  return spent ? { ...first, details: { ...first.details, spentGrantId: spent.details.grantId } } : first;
}

function take(stores: Stores, attempt: Attempt, grantId: string, chain: Chain): Confirmation | Unconfirmed {
  const { holds, journal, nowMs } = stores;
  const { holdId, uses, cost } = attempt;
  const ruling = attempt.rulings?.[grantId];
  const spent = ruling?.approval && spendOrAsk(stores, attempt, grantId, ruling.approval);
  // As a value, since the request for approval has to commit.
  if (spent && 'code' in spent) return { grantId, withheld: spent };
  if (ruling?.logged)
    journal.record(ruling.logged.audit, {
      type: 'rule.log',
      grantId,
      details: { rules: ruling.logged.rules },
    });

  // guard: shared-allowance
  const limiting = (limit: 'maxUses' | 'budget', amount: number): string[] =>
    chain.filter((link) => amount > 0 && link.terms.constraints[limit] !== undefined).map((link) => link.id);
  // guard: quota-is-charged-on-every-link
  const slots = quotasOf(chain).flatMap(({ grantId, quota }) =>
    uses + cost > 0 ? { grantId, freeMs: freeMsOf(quota, nowMs) } : [],
  );
  const hold = {
    grantId,
    uses,
    cost,
    usesOn: limiting('maxUses', uses),
    costOn: limiting('budget', cost),
    slots,
    spent,
  };
  const held = hold.usesOn.length + hold.costOn.length + slots.length > 0 || spent !== undefined;
  if (held) holds.put(holdId, hold, nowMs);
  charge(stores, hold, uses, cost);
  return { grantId, held, flowHolders: flowHolders(chain), spent };
}

function charge(
  { grants, nowMs }: Stores,
  { usesOn, costOn, slots = [] }: Hold,
  uses: number,
  cost: number,
): void {
  grants.charge(usesOn, { uses, cost: 0 });
  grants.charge(costOn, { uses: 0, cost });
  for (const { grantId, freeMs } of slots) grants.chargeQuota(grantId, { freeMs, uses, cost }, nowMs);
}

export function release(stores: Stores, holdId: string, uses?: number): void {
  const { holds, approvals, nowMs } = stores;
  const hold = holds.find(holdId);
  holds.put(holdId, null, nowMs);
  if (!hold) return;
  charge(stores, hold, -Math.min(uses ?? hold.uses, hold.uses), uses === undefined ? -hold.cost : 0);
  if (hold.spent) approvals.giveBack(hold.spent.approvalId);
}
