import { isDeeperThan } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';

export type JsonObject = Record<string, unknown>;

const { isRawJSON } = JSON as { isRawJSON?: (value: unknown) => boolean };

/** An integer that `parseJson` has kept as its digits. */
const isBigInteger = (value: unknown): value is { rawJSON: string } => isRawJSON?.(value) === true;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !isBigInteger(value);

/** The nearest double, if the value is a JSON number. */
export function numberOf(value: unknown): number | undefined {
  if (typeof value === 'number') return value;
  return isBigInteger(value) ? Number(value.rawJSON) : undefined;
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
