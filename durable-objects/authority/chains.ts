import type { Chain, Link } from '../../src/authority/chain.ts';
import { isGone } from '../../src/transport/party.ts';
import type { StoredGrant } from './grants.ts';
import type { Stores } from './stores.ts';

/** A grant and its ancestors, the root first. */
export function lineOf({ grants }: Stores, grant: StoredGrant): [StoredGrant, ...StoredGrant[]] {
  const line: [StoredGrant, ...StoredGrant[]] = [grant];
  while (line[0].parentId !== null) {
    const parent = grants.find(line[0].parentId);
    // A grant is dropped only with all below it, so this is damage. It must read as unresolved, not as a refusal.
    if (!parent) throw new Error(`the parent of ${line[0].id} is missing`);
    line.unshift(parent);
  }
  return line;
}

function linkOf({ agents, ceilings, nowMs }: Stores, grant: StoredGrant): Link {
  const { id, subject, terms, issued = terms, usesSpent, budgetSpent, slots } = grant;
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
    slots,
  };
}

export function chainOf(stores: Stores, grant: StoredGrant): Chain {
  const [root, ...rest] = lineOf(stores, grant);
  return [linkOf(stores, root), ...rest.map((each) => linkOf(stores, each))];
}
