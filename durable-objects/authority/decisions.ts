import { chainReach, judgeChain } from '../../src/authority/chain.ts';
import { isPlain, missOf } from '../../src/authority/grant.ts';
import { type PlacedRule, rulesOf } from '../../src/authority/rules.ts';
import { authorize, indexSnapshot, type StoredSnapshot } from '../../src/authority/snapshot.ts';
import { type Capability, isOfUpstream } from '../../src/contract/capabilities.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { type Refusal, refuse } from '../../src/contract/refusals.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import { CLEANED_AFTER_MS } from '../storage/ended.ts';
import { chainOf, lineOf } from './chains.ts';
import type { Explained } from './protocol.ts';
import type { Stores } from './stores.ts';

export function snapshotOf(
  { grants, ceilings, nowMs }: Stores,
  agent: string,
  grantIds?: string[],
): StoredSnapshot {
  const found = grantIds ? grants.chosen(agent, grantIds) : grants.heldBy(agent, nowMs);
  // A delegation that ended long ago may be dropped during the turn, which could then not confirm it.
  // guard: snapshot-holds-nothing-about-to-be-dropped
  const held = found.filter(({ issuer, endsMs }) => issuer === null || endsMs > nowMs - CLEANED_AFTER_MS);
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

/** What each of these grants could be used for now. */
export const reachOf = (stores: Stores, grantIds: string[], purpose: string): Capability[][] =>
  grantIds.map((id) =>
    chainReach(chainOf(stores, stores.grants.require(id)), { purpose, nowMs: stores.nowMs }),
  );

/** The rules of each chain that judge a tool, and not its arguments. */
export const toolRulesOf = (stores: Stores, grantIds: string[]): PlacedRule[][] =>
  grantIds.map((id) =>
    rulesOf(lineOf(stores, stores.grants.require(id))).filter(({ rule }) => rule.argument === undefined),
  );

function costOfCall({ upstreams }: Stores, resource: string): number {
  const [, name = ''] = resource.split('/');
  return upstreams.find(name)?.cost.perExchange ?? 1;
}

/** What a new turn would be told, by the same functions that would tell it. */
export function explain(stores: Stores, { agent, resource, action, purpose }: Checked<'explain'>): Explained {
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
  const rulesFor = (id: string): PlacedRule[] =>
    action === 'call' ? rulesOf(lineOf(stores, stores.grants.require(id)), resource) : [];
  const rules = Object.fromEntries(considered.map(({ grantId }) => [grantId, rulesFor(grantId)]));
  const refused = (refusal: Refusal | null): Explained => ({
    rules,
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
    ? {
        allowed: true,
        grantId: chosen.grantId,
        refusal: null,
        considered,
        rules,
        contenders: candidates.map(({ grantId }) => grantId),
      }
    : refused(candidates[0]?.refusal ?? null);
}
