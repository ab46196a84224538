import type { Constraints, Need, Terms } from '../contract/capabilities.ts';
import { sortedJson } from '../contract/json.ts';
import type { Quota } from '../contract/rules.ts';
import { contains, covers } from './capabilities.ts';

/** A request, as authority sees it. */
export interface Ask {
  need: Need;
  purpose: string;
  nowMs: number;
}

export type Lapse = 'expired' | 'not_yet_valid' | 'purpose';

export const hasExpired = ({ expiresAt }: Constraints, nowMs: number): boolean =>
  expiresAt !== undefined && Date.parse(expiresAt) <= nowMs;

/** Why these constraints do not hold for this purpose at this time, if they do not. */
export function lapseOf(constraints: Constraints, { purpose, nowMs }: Omit<Ask, 'need'>): Lapse | undefined {
  const { notBefore, purposes } = constraints;
  // guard: expiry-is-judged-on-use
  if (hasExpired(constraints, nowMs)) return 'expired';
  if (notBefore !== undefined && nowMs < Date.parse(notBefore)) return 'not_yet_valid';
  if (purposes && !purposes.includes(purpose)) return 'purpose';
  return undefined;
}

export const allows = (terms: Terms, ask: Ask): boolean =>
  covers(terms.capabilities, ask.need) && !lapseOf(terms.constraints, ask);

type Values = Required<Constraints>;
type Name = keyof Values;

function least(amount: 'uses' | 'budget', a: Quota, b: Quota): Partial<Quota> {
  const value = Math.min(a[amount] ?? Infinity, b[amount] ?? Infinity);
  return value === Infinity ? {} : { [amount]: value };
}

/** For each constraint, the tighter of two values. Containment and narrowing both follow from it. */
const TIGHTER: { [N in Name]: (a: Values[N], b: Values[N]) => Values[N] } = {
  purposes: (a, b) => a.filter((purpose) => b.includes(purpose)),
  notBefore: (a, b) => (Date.parse(a) >= Date.parse(b) ? a : b),
  expiresAt: (a, b) => (Date.parse(a) <= Date.parse(b) ? a : b),
  maxUses: Math.min,
  budget: Math.min,
  flowCeiling: (a, b) => (a === 'trusted' ? a : b),
  delegationDepth: Math.min,
  rules(a, b) {
    const known = new Set(a.map(sortedJson));
    return [...a, ...b.filter((rule) => !known.has(sortedJson(rule)))];
  },
  // Of two windows neither is the tighter, so the second stands, and a change of window counts as a widening.
  quota: (a, b) =>
    a.seconds === b.seconds ? { ...least('uses', a, b), ...least('budget', a, b), seconds: a.seconds } : b,
};

const NAMES = Object.keys(TIGHTER) as Name[];

function tighterOf<N extends Name>(name: N, a: Partial<Values>, b: Partial<Values>): Values[N] | undefined {
  const [one, other] = [a[name], b[name]] as (Values[N] | undefined)[];
  return one === undefined || other === undefined ? (one ?? other) : TIGHTER[name](one, other);
}

/** What both sets of constraints allow. */
export const tighten = (a: Constraints, b: Constraints): Constraints =>
  Object.fromEntries(
    NAMES.map((name) => [name, tighterOf(name, a, b)] as const).filter(([, value]) => value !== undefined),
  );

/** The constraints, with those of `changes` in their place where it gives one. */
export const override = (constraints: Constraints, changes: Constraints): Constraints =>
  tighten({}, { ...constraints, ...tighten({}, changes) });

/** What a narrowing asks for. Its rules are added, and an amount that its quota leaves out stays. */
export function amend(constraints: Constraints, changes: Constraints): Constraints {
  const { rules, quota } = constraints;
  return override(constraints, {
    ...changes,
    ...tighten({ rules }, { rules: changes.rules }),
    ...(changes.quota && { quota: { ...quota, ...changes.quota } }),
  });
}

/** Unlike the other constraints, a depth that is left out is the tightest there is. */
export const depthOf = (constraints: Constraints): number => constraints.delegationDepth ?? 0;

/** The part of `inner` that allows more than `outer` does, if any. */
export function excessOf(inner: Terms, outer: Terms): Name | 'capabilities' | undefined {
  if (!contains(outer.capabilities, inner.capabilities)) return 'capabilities';
  const [small, large] = [inner, outer].map(({ constraints }) => ({
    ...constraints,
    delegationDepth: depthOf(constraints),
  })) as [Constraints, Constraints];
  return NAMES.find((name) => sortedJson(tighterOf(name, small, large)) !== sortedJson(small[name]));
}

export const isSame = (a: Terms, b: Terms): boolean => !excessOf(a, b) && !excessOf(b, a);
