import { chainReach, flowHolders, judgeChain } from '../../src/authority/chain.ts';
import { isPlain, missOf } from '../../src/authority/grant.ts';
import { authorize, indexSnapshot, type StoredSnapshot } from '../../src/authority/snapshot.ts';
import { type Capability, isOfUpstream } from '../../src/contract/capabilities.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { type Refusal, refuse } from '../../src/contract/refusals.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import { chainOf } from './chains.ts';
import type { Attempt, Confirmation } from './protocol.ts';
import type { Stores } from './stores.ts';

export function snapshotOf(
  { grants, ceilings, nowMs }: Stores,
  agent: string,
  grantIds?: string[],
): StoredSnapshot {
  const held = grantIds ? grants.chosen(agent, grantIds) : grants.heldBy(agent, nowMs);
  const missing = grantIds?.find((id) => !held.some((grant) => grant.id === id));
  if (missing !== undefined)
    refuse('not_found', 'grantIds names a grant that this agent does not hold.', { grantId: missing });
  return {
    grants: held.map(({ id, parentId, revokedMs, era, terms, issued }) => ({
      id,
      plain: isPlain(parentId, terms),
      revoked: revokedMs !== null,
      era,
      terms,
      issued,
    })),
    ceilings: Object.fromEntries(
      [...new Set(held.map((grant) => grant.era))].map((era) => [era, ceilings.of(era)]),
    ),
  };
}

/** Judges each grant's chain as it stands now. The first that allows the use is charged, on every link at once. */
export function confirm(stores: Stores, attempt: Attempt): Confirmation {
  const { grants, holds, nowMs } = stores;
  const { holdId, need, purpose, uses, cost } = attempt;
  const repeated = holds.find(holdId);
  // guard: released-hold-is-not-taken-late
  if (repeated === null) refuse('unavailable', 'The request was given up.');
  if (repeated)
    return {
      grantId: repeated.grantId,
      held: true,
      flowHolders: flowHolders(chainOf(stores, grants.require(repeated.grantId))),
    };

  const refusals: Refusal[] = [];
  for (const grantId of attempt.grantIds) {
    const grant = grants.find(grantId);
    if (grant?.subject !== attempt.agent) throw new Error(`${attempt.agent} has no grant ${grantId}`);
    const chain = chainOf(stores, grant);
    const error = judgeChain(chain, { need, purpose, nowMs }, attempt);
    if (error) {
      refusals.push(error);
      continue;
    }

    // guard: shared-allowance
    const limiting = (limit: 'maxUses' | 'budget', amount: number): string[] =>
      chain
        .filter((link) => amount > 0 && link.terms.constraints[limit] !== undefined)
        .map((link) => link.id);
    const hold = { grantId, uses, cost, usesOn: limiting('maxUses', uses), costOn: limiting('budget', cost) };
    const held = hold.usesOn.length + hold.costOn.length > 0;
    if (held) holds.put(holdId, hold, nowMs);
    grants.charge(hold.usesOn, { uses, cost: 0 });
    grants.charge(hold.costOn, { uses: 0, cost });
    return { grantId, held, flowHolders: flowHolders(chain) };
  }
  return refuse(firstOf(refusals));
}

/** A dead grant must not hide that a later one is only spent: the retry of a send that it paid for is still answered. */
function firstOf([first, ...later]: Refusal[]): Refusal {
  if (!first) throw new Error('there was no grant to confirm');
  const spent = later.find(({ code }) => code === 'grant_exhausted');
  return spent ? { ...first, details: { ...first.details, spentGrantId: spent.details.grantId } } : first;
}

export function release({ grants, holds, nowMs }: Stores, holdId: string, uses?: number): void {
  const hold = holds.find(holdId);
  holds.put(holdId, null, nowMs);
  if (!hold) return;
  grants.charge(hold.usesOn, { uses: -Math.min(uses ?? hold.uses, hold.uses), cost: 0 });
  if (uses === undefined) grants.charge(hold.costOn, { uses: 0, cost: -hold.cost });
}

/** What each of these grants could be used for now. */
export const reachOf = (stores: Stores, grantIds: string[], purpose: string): Capability[][] =>
  grantIds.map((id) =>
    chainReach(chainOf(stores, stores.grants.require(id)), { purpose, nowMs: stores.nowMs }),
  );

function costOfCall({ upstreams }: Stores, resource: string): number {
  const [, name = ''] = resource.split('/');
  return upstreams.find(name)?.cost.perExchange ?? 1;
}

/** What a new turn would be told, by the same functions that would tell it. */
export function explain(
  stores: Stores,
  { agent, resource, action, purpose }: Checked<'explain'>,
): Output<'explain'> {
  const ask = { need: { resource, action }, purpose, nowMs: stores.nowMs };
  const barred = standingRefusal(stores.agents.require(agent), stores.nowMs);
  const snapshot = indexSnapshot(snapshotOf(stores, agent));
  const spend = { uses: 1, cost: isOfUpstream(resource) ? costOfCall(stores, resource) : 0 };
  const considered = snapshot.grants
    .filter((grant) => missOf(grant, ask) !== 'unrelated')
    .map(({ id }) => ({
      grantId: id,
      refusal: judgeChain(chainOf(stores, stores.grants.require(id)), ask, spend) ?? null,
    }));
  const refused = (refusal: Refusal | null): Output<'explain'> => ({
    allowed: false,
    grantId: null,
    refusal,
    considered,
  });

  const verdict = authorize(snapshot, ask);
  if (barred) return refused(barred);
  if (verdict.kind === 'refused') return refused(verdict.error);
  const candidates = considered.filter(({ grantId }) =>
    verdict.kind === 'allowed' ? grantId === verdict.grantId : verdict.grantIds.includes(grantId),
  );
  const chosen = candidates.find(({ refusal }) => !refusal);
  return chosen
    ? { allowed: true, grantId: chosen.grantId, refusal: null, considered }
    : refused(candidates[0]?.refusal ?? null);
}
