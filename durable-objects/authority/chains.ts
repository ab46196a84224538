import type { Chain, Link } from '../../src/authority/chain.ts';
import { isGone } from '../../src/transport/party.ts';
import type { Books } from './books.ts';
import type { StoredGrant } from './grants.ts';

/** A grant and its ancestors, the root first. */
export function lineOf({ grants }: Books, grant: StoredGrant): [StoredGrant, ...StoredGrant[]] {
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
