import { reachesUpstream } from '../../src/authority/capabilities.ts';
import { effectiveTerms, judgeChain } from '../../src/authority/chain.ts';
import { chainOf } from './chains.ts';
import type { PastCall, Recheck } from './protocol.ts';
import type { Stores } from './stores.ts';

/** It takes no hold. */
export function recheck(stores: Stores, { grantId, resource, action = 'call', purpose }: PastCall): Recheck {
  const grant = stores.grants.require(grantId);
  const chain = chainOf(stores, grant);
  const ask = { need: { resource, action }, purpose, nowMs: stores.nowMs } as const;
  const { expiresAt } = effectiveTerms(chain).constraints;
  return {
    refusal: judgeChain(chain, ask, { uses: 0, cost: 0 }) ?? null,
    expiresMs: expiresAt === undefined ? null : Date.parse(expiresAt),
    endsMs: grant.endsMs,
  };
}

export function grantedUntil(stores: Stores, agent: string, names: string[]): Map<string, number> {
  const live = stores.grants.heldSince(agent, stores.nowMs + 1).map((grant) => {
    const chain = chainOf(stores, grant);
    for (const link of chain) link.suspended = false;
    return { endsMs: grant.endsMs, ...effectiveTerms(chain) };
  });
  const endOf = (name: string): number =>
    Math.max(
      0,
      ...live.filter(({ capabilities }) => reachesUpstream(capabilities, name)).map(({ endsMs }) => endsMs),
    );
  return new Map(names.map((name) => [name, endOf(name)]));
}
