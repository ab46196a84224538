import { effectiveTerms, isCut, flowHolders, quotaLeftOf, remainingOf } from '../../src/authority/chain.ts';
import { isPlain } from '../../src/authority/grant.ts';
import { hasExpired } from '../../src/authority/terms.ts';
import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import type { Grant } from '../../src/contract/grants.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { chainOf, lineOf } from './chains.ts';
import type { StoredGrant } from './grants.ts';
import type { Stores } from './stores.ts';

export function grantView(stores: Stores, grant: StoredGrant): Grant {
  const { id, name, subject, issuer, parentId, terms, reason, revokedMs } = grant;
  const chain = chainOf(stores, grant);
  const quota = quotaLeftOf(chain, stores.nowMs);
  return {
    id,
    name,
    subject,
    issuer,
    parentId,
    ...terms,
    status:
      revokedMs !== null ? 'revoked' : hasExpired(terms.constraints, stores.nowMs) ? 'expired' : 'active',
    live: grant.endsMs > stores.nowMs,
    plain: isPlain(parentId, terms),
    narrowed: grant.issued !== undefined,
    cut: isCut(chain),
    remaining: { ...remainingOf(chain), ...(quota && { quota }) },
    createdAt: timeText(grant.createdMs),
    revokedAt: timeOrNull(revokedMs),
    reason,
  };
}

/** A `viewer` is an agent. It sees only what it holds or issued, and of the links above that only who holds them. */
export function grantInFull(stores: Stores, id: string, viewer: string | undefined): Output<'getGrant'> {
  const grant = stores.grants.require(id);
  if (viewer && viewer !== grant.subject && viewer !== grant.issuer)
    refuse('not_found', 'There is no such grant.');
  const chain = lineOf(stores, grant).map((link) => grantView(stores, link));
  const view = grantView(stores, grant);
  const { capabilities, constraints } = effectiveTerms(chainOf(stores, grant));
  return {
    ...view,
    chain: viewer ? chain.map(({ id, subject, status }) => ({ id, subject, status })) : chain,
    effective: { capabilities: view.live ? capabilities : [], constraints },
  };
}

export function grantsPage(stores: Stores, query: Checked<'listGrants'>, viewer?: string): Page<Grant> {
  const { items, next } = stores.grants.page(query, viewer, stores.nowMs);
  return { items: items.map((grant) => grantView(stores, grant)), next };
}

export const heldFlowCeiling = (stores: Stores, agent: string, sinceMs: number): boolean =>
  stores.grants.heldSince(agent, sinceMs).some((grant) => flowHolders(chainOf(stores, grant)).length > 0);
