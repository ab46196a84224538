import { effectiveTerms, judgeChain } from '../../src/authority/chain.ts';
import type { Refusal } from '../../src/contract/refusals.ts';
import type { Books } from './books.ts';
import { chainOf } from './chains.ts';

/** A tool call that was allowed, and whose work has outlasted it. */
export interface PastCall {
  grantId: string;
  resource: string;
  purpose: string;
}

export interface Recheck {
  /** Why the call would be refused now, apart from a spent allowance. */
  refusal: Refusal | null;
  expiresMs: number | null;
}

/** It takes no hold. */
export function recheck(books: Books, { grantId, resource, purpose }: PastCall): Recheck {
  const chain = chainOf(books, books.grants.require(grantId));
  const ask = { need: { resource, action: 'call' }, purpose, nowMs: books.nowMs } as const;
  const { expiresAt } = effectiveTerms(chain).constraints;
  return {
    refusal: judgeChain(chain, ask, { uses: 0, cost: 0 }) ?? null,
    expiresMs: expiresAt === undefined ? null : Date.parse(expiresAt),
  };
}
