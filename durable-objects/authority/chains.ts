import { type Chain, effectiveTerms, type Link, remainingOf } from '../../src/authority/chain.ts';
import { isPlain } from '../../src/authority/grant.ts';
import { hasExpired } from '../../src/authority/terms.ts';
import { timeOrNull, timeText } from '../../src/contract/fields.ts';
import type { Grant } from '../../src/contract/grants.ts';
import type { Output } from '../../src/contract/operations.ts';
import { isGone } from '../../src/transport/party.ts';
import type { Books } from './books.ts';
import type { StoredGrant } from './grants.ts';

/** A grant and its ancestors, the root first. */
function lineOf({ grants }: Books, grant: StoredGrant): [StoredGrant, ...StoredGrant[]] {
  const line: [StoredGrant, ...StoredGrant[]] = [grant];
  while (line[0].parentId !== null) {
    const parent = grants.find(line[0].parentId);
    // Grants are never deleted, so this is damage. It must read as unresolved, not as a refusal.
    if (!parent) throw new Error(`the parent of ${line[0].id} is missing`);
    line.unshift(parent);
  }
  return line;
}

function linkOf({ agents, ceilings, nowMs }: Books, grant: StoredGrant): Link {
  const { id, subject, terms, issued = terms, usesSpent, budgetSpent } = grant;
  const holder = agents.require(subject);
  // A spawned agent's grants end with it, however late the alarm that halts it.
  const revoked = grant.revokedMs !== null || isGone(holder, nowMs);
  return {
    id,
    subject,
    terms,
    issued,
    revoked,
    suspended: holder.status === 'suspended',
    ceiling: ceilings.of(grant.era),
    usesSpent,
    budgetSpent,
  };
}

export function chainOf(books: Books, grant: StoredGrant): Chain {
  const [root, ...rest] = lineOf(books, grant);
  return [linkOf(books, root), ...rest.map((each) => linkOf(books, each))];
}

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

/** An agent sees who is on its chain, and not what else they hold. */
export function grantInFull(books: Books, grant: StoredGrant, isForOwner: boolean): Output<'getGrant'> {
  const chain = lineOf(books, grant).map((link) => grantView(books, link));
  const view = grantView(books, grant);
  const { capabilities, constraints } = effectiveTerms(chainOf(books, grant));
  return {
    ...view,
    chain: isForOwner ? chain : chain.map(({ id, subject, status }) => ({ id, subject, status })),
    effective: { capabilities: view.live ? capabilities : [], constraints },
  };
}
