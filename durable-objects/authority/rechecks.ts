import { effectiveTerms, judgeChain } from '../../src/authority/chain.ts';
import { chainOf } from './chains.ts';
import type { PastCall, Recheck } from './protocol.ts';
import type { Stores } from './stores.ts';

/** It takes no hold. */
export function recheck(stores: Stores, { grantId, resource, purpose }: PastCall): Recheck {
  const grant = stores.grants.require(grantId);
  const chain = chainOf(stores, grant);
  const ask = { need: { resource, action: 'call' }, purpose, nowMs: stores.nowMs } as const;
  const { expiresAt } = effectiveTerms(chain).constraints;
  return {
    refusal: judgeChain(chain, ask, { uses: 0, cost: 0 }) ?? null,
    expiresMs: expiresAt === undefined ? null : Date.parse(expiresAt),
    endsMs: grant.endsMs,
  };
}
