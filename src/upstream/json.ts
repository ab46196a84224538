import { digitsOf, isDeeperThan, isJsonObject as isObject } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';

export type JsonObject = Record<string, unknown>;

export { isObject };

/** The nearest double, if the value is a JSON number. */
export function numberOf(value: unknown): number | undefined {
  if (typeof value === 'number') return value;
  const digits = digitsOf(value);
  return digits === undefined ? undefined : Number(digits);
}

export const entriesOf = (value: unknown): [string, unknown][] =>
  isObject(value) ? Object.entries(value) : [];

/** A member of something that may not be an object. */
export const member = (value: unknown, name: string): unknown =>
  isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;

/** These members of an object, and no others. */
export const pick = (value: unknown, ...names: string[]): JsonObject =>
  Object.fromEntries(
    names.map((name) => [name, member(value, name)] as const).filter(([, each]) => each !== undefined),
  );

/** Whether something from an upstream could overflow the stack of whatever walks it next. */
export const isTooDeep = (value: unknown): boolean => isDeeperThan(value, 2 * LIMITS.jsonDepth);
