import { effectiveTerms, remainingOf } from '../../src/authority/chain.ts';
import { isPlain } from '../../src/authority/grant.ts';
import { hasExpired } from '../../src/authority/terms.ts';
import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import type { Grant } from '../../src/contract/grants.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { toPage } from '../storage/pages.ts';
import type { Books } from './books.ts';
import { chainOf, lineOf } from './chains.ts';
import type { StoredGrant } from './grants.ts';

export function grantView(books: Books, grant: StoredGrant): Grant {
  const { id, name, subject, issuer, parentId, terms, reason, revokedMs } = grant;
  return {
    id,
    name,
    subject,
    issuer,
    parentId,
    ...terms,
    status:
      revokedMs !== null ? 'revoked' : hasExpired(terms.constraints, books.nowMs) ? 'expired' : 'active',
    live: grant.endsMs > books.nowMs,
    plain: isPlain(parentId, terms),
    narrowed: grant.issued !== undefined,
    remaining: remainingOf(chainOf(books, grant)),
    createdAt: timeText(grant.createdMs),
    revokedAt: timeOrNull(revokedMs),
    reason,
  };
}

/** A `viewer` is an agent. It sees only what it holds or issued, and of the links above that only who holds them. */
export function grantInFull(books: Books, id: string, viewer: string | undefined): Output<'getGrant'> {
  const grant = books.grants.require(id);
  if (viewer && viewer !== grant.subject && viewer !== grant.issuer)
    refuse('not_found', 'There is no such grant.');
  const chain = lineOf(books, grant).map((link) => grantView(books, link));
  const view = grantView(books, grant);
  const { capabilities, constraints } = effectiveTerms(chainOf(books, grant));
  return {
    ...view,
    chain: viewer ? chain.map(({ id, subject, status }) => ({ id, subject, status })) : chain,
    effective: { capabilities: view.live ? capabilities : [], constraints },
  };
}

export const grantsPage = (
  books: Books,
  query: Checked<'listGrants'>,
  viewer: string | undefined,
): Page<Grant> =>
  toPage(
    books.grants.page(query, viewer, books.nowMs),
    query.limit,
    (grant) => grant.n,
    (grant) => grantView(books, grant),
  );
