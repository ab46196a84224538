// The three-valued logic in which arguments are checked.
import type { JsonObject } from './json.ts';

export interface Flaw {
  path: string;
  /** Most flaws are in branches that do not matter, so the words are made only when they are wanted. */
  say: () => string;
  /** Set if the value is of the wrong type: those that would do. */
  types?: string[];
}

export type Verdict = 'fits' | 'unsure' | Flaw;

/** One schema, applied to one value. */
export interface Place {
  schema: JsonObject;
  value: unknown;
  /** Such as `order.items[2]`. Empty for the arguments as a whole. */
  path: string;
  /** Applies another schema, by default to the same value. */
  check: (schema: unknown, value?: unknown, path?: string) => Verdict;
  /** Throws once the check has done too much. */
  spend: (steps: number) => void;
}

export const isFlaw = (verdict: Verdict): verdict is Flaw => typeof verdict === 'object';

export const flaw = (path: string, words: () => string): Flaw => ({
  path,
  say: () => `${path || 'the arguments'} ${words()}`,
});

/** The first flaw, and otherwise the weakest verdict. */
export function all<T>(entries: T[], judge: (entry: T, index: number) => Verdict): Verdict {
  let weakest: Verdict = 'fits';
  for (const [index, entry] of entries.entries()) {
    const verdict = judge(entry, index);
    if (isFlaw(verdict)) return verdict;
    if (verdict === 'unsure') weakest = verdict;
  }
  return weakest;
}
