// What Leasehold reads from the JSON Schemas that an upstream hands out.
import { Buffer } from 'node:buffer';
import type { Tool } from '@modelcontextprotocol/server';
import { holdsARun } from '../authority/flow-text.ts';
import { isObject, member } from './json.ts';

const ISSUED = { most: 256, chars: 256 };
const BASE64 = /^=\?base64\?(.*)\?=$/;

const entriesOf = (value: unknown): [string, unknown][] => (isObject(value) ? Object.entries(value) : []);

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

/** The arguments that a schema's `x-mcp-header` repeats in headers, by the header's name. */
export function mirroredArguments(
  schema: unknown,
  args: unknown,
): [header: string, value: string | number | boolean][] {
  return entriesOf(member(schema, 'properties')).flatMap(([field, property]) => {
    const [name, value] = [member(property, 'x-mcp-header'), member(args, field)];
    if (typeof name !== 'string') return mirroredArguments(property, value);
    const isPrimitive = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
    return isPrimitive && /^[\w!#$%&'*+.^`|~-]+$/.test(name) ? [[`Mcp-Param-${name}`, value]] : [];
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
