export type JsonObject = Record<string, unknown>;

export const isObject = (value: unknown): value is JsonObject =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A member of something that may not be an object. */
export const member = (value: unknown, name: string): unknown =>
  isObject(value) && Object.hasOwn(value, name) ? value[name] : undefined;

/** These members of an object, and no others. */
export const pick = (value: unknown, ...names: string[]): JsonObject =>
  Object.fromEntries(
    names.map((name) => [name, member(value, name)] as const).filter(([, each]) => each !== undefined),
  );
