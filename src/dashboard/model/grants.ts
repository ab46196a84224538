import { contains } from '../../authority/capabilities.ts';
import type { Capability, Constraints, Grant } from '../../client/index.ts';
import { isOfUpstream } from '../../contract/capabilities.ts';
import { quotaText } from '../../contract/rules.ts';
import { count, dateTime } from './format.ts';
import { groupBy } from './group.ts';

export type TreeRow = Grant & { depth: number };

/** Each grant, followed by what was delegated from it. One whose parent is not given stands as a root. */
export function asTree(grants: Grant[]): TreeRow[] {
  const ids = new Set(grants.map(({ id }) => id));
  const children = groupBy(grants, ({ parentId }) =>
    parentId !== null && ids.has(parentId) ? parentId : null,
  );
  const below = (parentId: string | null, depth: number): TreeRow[] =>
    (children.get(parentId) ?? []).flatMap((grant) => [{ ...grant, depth }, ...below(grant.id, depth + 1)]);
  return below(null, 0);
}

function chainOf(grant: Grant | undefined, byId: Map<string, Grant>): Grant[] {
  return grant ? [grant, ...chainOf(byId.get(grant.parentId ?? ''), byId)] : [];
}

const indexed = (grants: Grant[]): Map<string, Grant> => new Map(grants.map((grant) => [grant.id, grant]));

/** The grants that pass the test, and all that was delegated from them. */
export function withDescendants(grants: Grant[], test: (grant: Grant) => boolean): Grant[] {
  const byId = indexed(grants);
  return grants.filter((grant) => chainOf(grant, byId).some(test));
}

/** The same, and the links above them, without which the tree would not show where they came from. */
export function withRelatives(grants: Grant[], test: (grant: Grant) => boolean): Grant[] {
  const byId = indexed(grants);
  const kept = new Set(withDescendants(grants, test).flatMap((grant) => chainOf(grant, byId)));
  return grants.filter((grant) => kept.has(grant));
}

/** The live grants that allow more than a ceiling would. */
export const beyond = (ceiling: Capability[], grants: Grant[]): Grant[] =>
  grants.filter(({ live, capabilities }) => live && !contains(ceiling, capabilities));

export const reachesUpstreams = ({ capabilities }: Grant): boolean =>
  capabilities.some(({ resource }) => isOfUpstream(resource));

export function statusOf({ status, live, remaining }: Grant): Grant['status'] | 'orphaned' | 'spent' {
  if (status !== 'active') return status;
  if (!live) return 'orphaned';
  return remaining.uses === 0 || remaining.budget === 0 ? 'spent' : 'active';
}

export const actionsOf = ({ actions, scope }: Capability): string =>
  (actions.includes('*') ? 'every action' : actions.join(', ')) + (scope === 'exact' ? ' (exact path)' : '');

/** The constraints in words, less the allowances, which have meters. */
export function conditionsOf(constraints: Constraints): string[] {
  const { purposes, notBefore, expiresAt, flowCeiling, delegationDepth, rules, quota } = constraints;
  return [
    purposes && `for ${purposes.join(', ')}`,
    notBefore && `from ${dateTime(Date.parse(notBefore))}`,
    expiresAt && `until ${dateTime(Date.parse(expiresAt))}`,
    flowCeiling === 'trusted' && 'trusted text only',
    rules && count(rules.length, 'rule'),
    quota && `at most ${quotaText(quota)}`,
    delegationDepth && `may be passed on ${delegationDepth} deep`,
  ].filter((words) => typeof words === 'string');
}
