// What Leasehold reads from the JSON Schemas that an upstream hands out.
import type { Tool } from '@modelcontextprotocol/server';
import { holdsARun } from '../authority/flow-text.ts';
import { entriesOf, isObject, type JsonObject, member } from './json.ts';

const ISSUED = { most: 256, chars: 256 };

function* namesIn(schema: unknown): Generator {
  if (typeof schema !== 'object' || schema === null) return;
  const choices = member(schema, 'enum');
  yield* entriesOf(member(schema, 'properties')).map(([name]) => name);
  yield* Array.isArray(choices) ? choices : [member(schema, 'const')];
  for (const each of Object.values(schema)) yield* namesIn(each);
}

const isHandle = (name: unknown): name is string =>
  typeof name === 'string' && name.length <= ISSUED.chars && holdsARun(name);

/** The field names and fixed choices that a caller has to repeat in order to call a tool at all. */
export const issuedByTool = ({ inputSchema }: Tool): string[] => [...namesIn(inputSchema)].filter(isHandle);

/** The same for requests for input, with their keys. */
export const issuedByRequests = (inputRequests: unknown): string[] =>
  entriesOf(inputRequests)
    .flatMap(([key, request]) => [key, ...namesIn(member(member(request, 'params'), 'requestedSchema'))])
    .filter(isHandle)
    .slice(0, ISSUED.most);

/** Keywords that hold a subschema or a list of them, and those that hold subschemas by name. */
export const HOLD_ONE = [
  'items',
  'additionalItems',
  'unevaluatedItems',
  'contains',
  'additionalProperties',
  'unevaluatedProperties',
  'propertyNames',
  'not',
  'if',
  'then',
  'else',
];
export const HOLD_LIST = ['allOf', 'anyOf', 'oneOf', 'prefixItems'];
export const HOLD_NAMED = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];
export const TYPES = ['null', 'boolean', 'integer', 'number', 'string', 'array', 'object'];

/** A schema and all the schemas in it, but for `true` and `false`. */
export function subschemasOf(schema: unknown): JsonObject[] {
  if (!isObject(schema)) return [];
  const inner = Object.entries(schema).flatMap(([keyword, value]) => {
    if (HOLD_NAMED.includes(keyword)) return entriesOf(value).map(([, each]) => each);
    return HOLD_ONE.includes(keyword) || HOLD_LIST.includes(keyword) ? value : [];
  });
  return [schema, ...inner.flatMap(subschemasOf)];
}

/** References inside such a schema may be relative to it, and not to the root. */
export const hasOwnBase = (schema: unknown): boolean =>
  typeof member(schema, '$id') === 'string' || typeof member(schema, 'id') === 'string';

/** What a `$ref` points to, if it is a plain JSON pointer that leads somewhere in this same schema. */
export function resolve(root: unknown, reference: unknown): unknown {
  if (typeof reference !== 'string' || !/^#(\/[^%]+)?$/.test(reference)) return undefined;
  let found = root;
  for (const step of reference.split('/').slice(1)) {
    const name = step.replaceAll('~1', '/').replaceAll('~0', '~');
    found = Array.isArray(found) && /^(0|[1-9]\d*)$/.test(name) ? found[Number(name)] : member(found, name);
    if (hasOwnBase(found)) return undefined;
  }
  return found;
}
