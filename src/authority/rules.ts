// Judges a tool call by the rules of its chain.
import { isJsonObject } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import { refusal, type Refusal, refuse } from '../contract/refusals.ts';
import { keysOf, type Rule, type RuleVerdict, whatPasses } from '../contract/rules.ts';
import { isAscii, passes } from './argument-tests.ts';
import type { Held } from './grant.ts';

/** A rule, and the link that has it. */
export type PlacedRule = Pick<RuleVerdict, 'grantId' | 'index' | 'rule'>;

export interface JudgedCall {
  arguments: Record<string, unknown>;
  /** Whether the tool says so, and can be believed. */
  isReadOnly: boolean;
}

export const appliesTo = ({ on }: Rule, tool: string): boolean =>
  on === undefined || tool === on || tool.startsWith(`${on}/`);

/** The root's come first. Rules are only ever appended, so their number says whether they have changed. */
// guard: every-links-rules-apply
export const rulesOf = (chain: readonly Pick<Held, 'id' | 'terms'>[], tool?: string): PlacedRule[] =>
  chain
    .flatMap(({ id, terms }) =>
      (terms.constraints.rules ?? []).map((rule, index) => ({ grantId: id, index, rule })),
    )
    .filter(({ rule }) => tool === undefined || appliesTo(rule, tool));

const escaped = (key: string): string => key.replaceAll('~', '~0').replaceAll('/', '~1');

/** Unicode's full case folding, or a little more: "ſ" is "s", "ẞ" is "ss", and "İ" is "i", as in Turkish and to Java. */
function folded(key: string): string {
  if (!/[^ -@[-~]/.test(key)) return key;
  const small = key.toLowerCase();
  return isAscii(key) ? small : small.toUpperCase().toLowerCase().replaceAll('i\u0307', 'i');
}

/** The keys that folding changes, under what it makes of them. */
function byFolding(keys: string[]): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const key of keys) {
    const name = folded(key);
    if (name !== key && !groups.get(name)?.push(key)) groups.set(name, [key]);
  }
  return groups;
}

/** One call's arguments, as its rules look into them. */
class Arguments {
  readonly #root: object;
  readonly #spellings = new Map<object, Map<string, string[]>>();
  #stepsLeft: number = LIMITS.ruleSteps;

  constructor(root: object) {
    this.#root = root;
  }

  /** The path of the first value that fails the rule, or null if none does. */
  offending(rule: Rule, argument: string): string | null {
    return this.#search(this.#root, rule, keysOf(argument), 0)?.map(escaped).join('/') ?? null;
  }

  #search(value: unknown, rule: Rule, keys: string[], depth: number): string[] | null {
    if (--this.#stepsLeft < 0)
      refuse('too_large', "The arguments have too many items for the grant's rules to judge.");
    const key = keys[depth];
    if (key === undefined) return passes(value, rule) ? null : [];
    if (key === '*') {
      if (!Array.isArray(value)) return [];
      for (const [index, item] of value.entries()) {
        const below = this.#search(item, rule, keys, depth + 1);
        if (below) return [String(index), ...below];
      }
      return null;
    }
    if (!isJsonObject(value)) return [];
    // Some servers match keys in any case, and would read the twin in place of what was judged.
    const twin = this.#twinOf(value, key);
    // guard: twin-key-fails-the-rule
    if (twin !== undefined) return [twin];
    if (!Object.hasOwn(value, key)) {
      // A JavaScript server that copies the arguments would inherit the missing one from there.
      if (Object.hasOwn(value, '__proto__')) return ['__proto__'];
      return rule.optional ? null : [key];
    }
    const below = this.#search(value[key], rule, keys, depth + 1);
    return below && [key, ...below];
  }

  #twinOf(object: object, key: string): string | undefined {
    const name = folded(key);
    if (name !== key && Object.hasOwn(object, name)) return name;
    let known = this.#spellings.get(object);
    if (!known) this.#spellings.set(object, (known = byFolding(Object.keys(object))));
    return known.get(name)?.find((each) => each !== key);
  }
}

export function judgeRules(rules: PlacedRule[], call: JudgedCall): RuleVerdict[] {
  const args = new Arguments(call.arguments);
  return rules.map(({ grantId, index, rule }) => {
    const offending = rule.argument === undefined ? null : args.offending(rule, rule.argument);
    const hasPassed = rule.argument === undefined ? rule.readOnly && call.isReadOnly : offending === null;
    return { grantId, index, rule, verdict: hasPassed ? 'pass' : rule.otherwise, offending };
  });
}

/** The verdict that decides a chain's call, unless it is allowed: any `deny` wins over any `ask`. */
// guard: deny-wins-over-ask
export const deciding = (verdicts: RuleVerdict[]): RuleVerdict | undefined =>
  verdicts.find(({ verdict }) => verdict === 'deny') ?? verdicts.find(({ verdict }) => verdict === 'ask');

export function ruleRefusal({ grantId, index, rule, verdict, offending }: RuleVerdict): Refusal {
  const at =
    offending === null || offending === rule.argument ? '' : ` It failed at ${JSON.stringify(offending)}.`;
  const details = { grantId, rule, ruleIndex: index };
  return verdict === 'ask'
    ? refusal(
        'approval_required',
        `A person must approve this call, by a rule of the grant: ${whatPasses(rule)}.${at}`,
        details,
      )
    : refusal('rule_refused', `A rule of the grant refuses this call: ${whatPasses(rule)}.${at}`, details);
}

/** One of the grants that cover a call, and what its chain and its rules make of it. */
export interface Judged {
  grantId: string;
  /** Set if the chain refuses before any rule is read. */
  refusal?: Refusal | null;
  verdicts: RuleVerdict[];
}

/** Those that allow the call outright, in order. Failing that, the first that asks, and failing that the first. */
export function preferred<Grant extends Judged>(grants: Grant[]): Grant[] {
  const standing = grants.filter(({ refusal }) => !refusal);
  const allowing = standing.filter(({ verdicts }) => !deciding(verdicts));
  if (allowing.length > 0) return allowing;
  const asking = standing.filter(({ verdicts }) => deciding(verdicts)?.verdict === 'ask');
  return [...asking, ...grants].slice(0, 1);
}

/** Why a grant does not allow the call outright, if it does not. */
export function refusalOf({ refusal, verdicts }: Judged): Refusal | null {
  const verdict = deciding(verdicts);
  return refusal ?? (verdict ? ruleRefusal(verdict) : null);
}
