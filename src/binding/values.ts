import { utf8Length } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';
import { refuse } from '../contract/refusals.ts';

/** An integer too long for a double is raw JSON inside the service. That cannot cross RPC, and a bigint can. */
const ExactJSON = JSON as unknown as {
  rawJSON(text: string): unknown;
  isRawJSON(value: unknown): value is { rawJSON: string };
};

/** Past any valid input, so that the schemas give the exact refusal and this only stops a cycle. */
const MOST_DEPTH = 2 * LIMITS.jsonDepth;

const isPlain = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && Object.getPrototypeOf(value) === Object.prototype;

function mapMembers(value: unknown, map: (member: unknown) => unknown): unknown {
  if (Array.isArray(value)) return Array.from(value, map);
  if (!isPlain(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [name, map(member)]));
}

export function toRpc(value: unknown): unknown {
  return ExactJSON.isRawJSON(value) ? BigInt(value.rawJSON) : mapMembers(value, toRpc);
}

/**
 * An input as it would have come over HTTP, and held to the size of a body. RPC can carry a cycle, or a small value
 * that refers to its own parts so often that its JSON would be huge, so it is measured as it is copied.
 */
export function fromRpc(input: unknown): unknown {
  let bytes = 0;
  const copy = (value: unknown, depth: number): unknown => {
    if (depth > MOST_DEPTH) refuse('too_large', `The input is nested more than ${LIMITS.jsonDepth} deep.`);
    bytes += ownBytes(value);
    if (bytes > LIMITS.bodyBytes) refuse('too_large', `The input is larger than ${LIMITS.bodyBytes} bytes.`);
    if (typeof value !== 'bigint') return mapMembers(value, (member) => copy(member, depth + 1));
    return Number.isSafeInteger(Number(value)) ? Number(value) : ExactJSON.rawJSON(String(value));
  };
  return copy(input, 0);
}

/** About what a value adds to compact JSON, apart from its members. */
function ownBytes(value: unknown): number {
  if (typeof value === 'string') return utf8Length(value) + 2;
  if (Array.isArray(value)) return value.length + 1;
  if (isPlain(value)) return Object.keys(value).reduce((sum, name) => sum + utf8Length(name) + 4, 1);
  return typeof value === 'number' || typeof value === 'bigint' ? String(value).length : 4;
}
