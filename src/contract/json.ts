import * as z from 'zod';
import { LIMITS } from './limits.ts';

/** The parts of JSON that V8 has had since version 11.4 and TypeScript does not declare. */
const ExactJSON = JSON as unknown as {
  parse(
    text: string,
    revive: (key: string, value: unknown, context: { source?: string }) => unknown,
  ): unknown;
  rawJSON?: (text: string) => unknown;
  isRawJSON?: (value: unknown) => boolean;
};

const encoder = new TextEncoder();
export const utf8Length = (text: string): number => encoder.encode(text).length;

/** Those of an integer that `parseJson` has kept as its digits. */
export const digitsOf = (value: unknown): string | undefined =>
  ExactJSON.isRawJSON?.(value) ? (value as { rawJSON: string }).rawJSON : undefined;

export const isJsonObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && digitsOf(value) === undefined;

/** The same text for the same value, whatever the order of its keys. Unlike RFC 8785, it keeps long integers. */
export const sortedJson = (value: unknown): string =>
  JSON.stringify(value, (_key, each: unknown) =>
    isJsonObject(each) ? Object.fromEntries(Object.entries(each).sort(([a], [b]) => (a < b ? -1 : 1))) : each,
  );

/** Room above a payload for the fields of the request that carries it. */
const ENVELOPE_DEPTH = 8;

/**
 * `JSON.parse`, except that an integer too long for a double keeps its digits when it is written again.
 * Agents in other languages send 64-bit ids, and rounding one would corrupt it silently.
 */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text);
  const { rawJSON } = ExactJSON;
  if (!rawJSON || !/\d{16}/.test(text) || flawIn(value, LIMITS.jsonDepth + ENVELOPE_DEPTH)) return value;
  return ExactJSON.parse(text, (_key, each, { source = '' }) =>
    /^-?\d{16,}$/.test(source) && !Number.isSafeInteger(each) ? rawJSON(source) : each,
  );
}

type Flaw = 'too_deep' | 'not_json';

function flawIn(value: unknown, depthLeft: number): Flaw | undefined {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return undefined;
  if (typeof value !== 'object') return Number.isFinite(value) ? undefined : 'not_json';
  if (ExactJSON.isRawJSON?.(value)) return undefined;
  if (depthLeft === 0) return 'too_deep';
  const prototype: unknown = Object.getPrototypeOf(value);
  if (!Array.isArray(value) && prototype !== Object.prototype && prototype !== null) return 'not_json';
  for (const member of Object.values(value)) {
    const flaw = member === undefined ? undefined : flawIn(member, depthLeft - 1);
    if (flaw) return flaw;
  }
  return undefined;
}

export const isDeeperThan = (value: unknown, depth: number): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depth === 0 || Object.values(value).some((each) => isDeeperThan(each, depth - 1)));

/** Marks a validation issue as one of size, which is refused as `too_large` and not as `invalid_request`. */
export const TOO_LARGE = { tooLarge: true } as const;

export const Payload = z
  .unknown()
  .superRefine((value, context) => {
    const reject = (message: string, params = {}): void =>
      context.addIssue({ code: 'custom', message, params });
    if (value === undefined) return reject('is required');
    const flaw = flawIn(value, LIMITS.jsonDepth);
    if (flaw === 'not_json') return reject('must hold only JSON values, with numbers that are finite');
    if (flaw === 'too_deep') return reject(`is nested more than ${LIMITS.jsonDepth} deep`, TOO_LARGE);
    const text = JSON.stringify(value);
    // A UTF-16 unit is at most three bytes, so most payloads need not be encoded to be measured.
    if (text.length * 3 > LIMITS.payloadBytes && utf8Length(text) > LIMITS.payloadBytes) {
      reject(`is ${utf8Length(text)} bytes, and the most is ${LIMITS.payloadBytes}`, TOO_LARGE);
    }
  })
  .describe('Any JSON value.');

/** A JSON object that is passed on as it is, and not as a copy. */
export const Arguments = z
  .unknown()
  .refine(isJsonObject, 'must be an object')
  .refine((value) => !isDeeperThan(value, LIMITS.jsonDepth), {
    error: `is nested more than ${LIMITS.jsonDepth} deep`,
    params: TOO_LARGE,
  }) as z.ZodType<Record<string, unknown>, Record<string, unknown>>;
