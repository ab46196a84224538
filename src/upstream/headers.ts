// The headers in which MCP 2026-07-28 repeats parts of a request.
import { Buffer } from 'node:buffer';
import { entriesOf, type JsonObject, member, numberOf } from './json.ts';
import { subschemasOf } from './schemas.ts';

const BASE64 = /^=\?base64\?(.*)\?=$/;
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;
const MIRRORED_TYPES: unknown[] = ['string', 'integer', 'boolean'];

export function routingHeaders(method: string, params: JsonObject): Record<string, string> {
  const name = params.name ?? params.uri ?? params.taskId;
  return { 'mcp-method': method, ...(typeof name === 'string' && { 'mcp-name': headerText(name) }) };
}

const propertiesIn = (schema: unknown): unknown[] =>
  entriesOf(member(schema, 'properties')).flatMap(([, property]) => [property, ...propertiesIn(property)]);

/** Why MCP has a client leave out the tool with this input schema, if it does. */
export function flawInMirroring(schema: JsonObject): string | undefined {
  const reachable = new Set(propertiesIn(schema));
  const taken = new Set<string>();
  for (const each of subschemasOf(schema)) {
    const name = each['x-mcp-header'];
    if (name === undefined) continue;
    if (typeof name !== 'string' || !TOKEN.test(name)) return 'An x-mcp-header is not the name of a header.';
    if (!reachable.has(each))
      return 'An x-mcp-header is not on a property that is reached through properties alone.';
    if (!MIRRORED_TYPES.includes(each.type))
      return 'An x-mcp-header is not on a string, an integer or a boolean.';
    if (taken.has(name.toLowerCase())) return 'Two properties have the same x-mcp-header.';
    taken.add(name.toLowerCase());
  }
  return undefined;
}

/** The arguments that a schema's `x-mcp-header` repeats in headers, by the header's name. The schema is a listed tool's. */
export function mirroredArguments(
  schema: unknown,
  args: unknown,
): [header: string, value: string | number | boolean][] {
  return entriesOf(member(schema, 'properties')).flatMap(([field, property]) => {
    const [name, value] = [member(property, 'x-mcp-header'), member(args, field)];
    if (typeof name !== 'string') return mirroredArguments(property, value);
    if (typeof value === 'object' && numberOf(value) !== undefined)
      return [[`Mcp-Param-${name}`, JSON.stringify(value)]];
    const isPrimitive = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
    return isPrimitive ? [[`Mcp-Param-${name}`, value]] : [];
  });
}

export function headerText(value: string | number | boolean): string {
  const text = String(value);
  const isPlain = /^[\x20-\x7e]+$/.test(text) && text === text.trim() && !BASE64.test(text);
  return isPlain ? text : `=?base64?${Buffer.from(text).toString('base64')}?=`;
}

export function headerSays(header: string | null, value: string | number | boolean): boolean {
  if (header === null) return false;
  const encoded = BASE64.exec(header)?.[1];
  if (encoded !== undefined) return encoded === Buffer.from(String(value)).toString('base64');
  return typeof value === 'number' && /^-?\d+(\.\d+)?$/.test(header)
    ? Number(header) === value
    : header === String(value);
}
