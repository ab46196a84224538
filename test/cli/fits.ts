import type { Capability, Constraints, Terms } from '../../src/contract/capabilities.ts';

const covers = (
  outer: Capability,
  { resource, scope }: Capability,
  action: Capability['actions'][number],
): boolean =>
  (outer.actions.includes('*') || outer.actions.includes(action)) &&
  (outer.scope === 'exact'
    ? scope === 'exact' && resource === outer.resource
    : `${resource}/`.startsWith(`${outer.resource}/`));

/** Each constraint as a number that grows with what it allows. */
const leeway = ({
  notBefore,
  expiresAt,
  ...constraints
}: Constraints): Record<Exclude<keyof Constraints, 'purposes'>, number> => ({
  notBefore: notBefore === undefined ? Infinity : -Date.parse(notBefore),
  expiresAt: expiresAt === undefined ? Infinity : Date.parse(expiresAt),
  maxUses: constraints.maxUses ?? Infinity,
  budget: constraints.budget ?? Infinity,
  flowCeiling: { trusted: 0, untrusted: 1, none: 2 }[constraints.flowCeiling ?? 'none'],
  delegationDepth: constraints.delegationDepth ?? 0,
});

/** Whether `inner` is a narrowing of `outer`, worked out another way than by `excessOf`. */
export function fits(inner: Terms, outer: Terms): boolean {
  const [small, large] = [leeway(inner.constraints), leeway(outer.constraints)];
  const { purposes } = outer.constraints;
  return (
    inner.capabilities.every((each) =>
      each.actions.every((action) => outer.capabilities.some((other) => covers(other, each, action))),
    ) &&
    (Object.keys(small) as (keyof typeof small)[]).every((name) => small[name] <= large[name]) &&
    (!purposes || (inner.constraints.purposes?.every((purpose) => purposes.includes(purpose)) ?? false))
  );
}
