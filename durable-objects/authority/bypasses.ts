import { contains, intersect } from '../../src/authority/capabilities.ts';
import { effectiveTerms } from '../../src/authority/chain.ts';
import type { Terms } from '../../src/contract/capabilities.ts';
import type { Rule } from '../../src/contract/rules.ts';
import { toolsOf } from '../../src/authority/rule-reach.ts';
import { chainOf } from './chains.ts';
import type { Bypass } from './protocol.ts';
import type { Stores } from './stores.ts';

const MOST_NAMED = 10;

/** What of the limited grant an agent can get round by using the other, if anything. */
function bypassed(limited: Terms, other: Terms): Bypass['what'] | undefined {
  const shared = intersect(limited.capabilities, other.capabilities);
  const isUnruled = (rule: Rule): boolean => {
    const tools = intersect(shared, toolsOf(rule));
    // A rule that only logs stops nothing.
    const peers = (other.constraints.rules ?? []).filter(
      ({ otherwise }) => otherwise !== 'log' || rule.otherwise === 'log',
    );
    return !contains(peers.flatMap(toolsOf), tools);
  };
  if (limited.constraints.rules?.some(isUnruled)) return 'rules';
  return shared.length > 0 && limited.constraints.quota && !other.constraints.quota ? 'quota' : undefined;
}

/** Where this grant and another of its holder's cover the same thing, and only one of them sets rules or a quota. */
export function bypassesOf(stores: Stores, id: string): Bypass[] {
  const { grants, nowMs } = stores;
  const grant = grants.require(id);
  const terms = effectiveTerms(chainOf(stores, grant));
  const isLimited = (terms.constraints.rules ?? terms.constraints.quota) !== undefined;
  const others = isLimited
    ? grants.heldSince(grant.subject, nowMs + 1)
    : grants.mayBeLimited(grant.subject, nowMs);
  return others
    .filter((other) => other.id !== id)
    .flatMap((other) => {
      const itsTerms = effectiveTerms(chainOf(stores, other));
      const [own, its] = [bypassed(terms, itsTerms), bypassed(itsTerms, terms)];
      return [
        ...(own ? [{ what: own, of: id, by: other.id }] : []),
        ...(its ? [{ what: its, of: other.id, by: id }] : []),
      ];
    })
    .slice(0, MOST_NAMED);
}
