import type { Context } from 'hono';
import * as z from 'zod';
import { type Operation, refuseField } from '../contract/operation.ts';
import type { Wait } from '../upstream/waiting.ts';
import { readJson } from '../web/body.ts';
import type { HttpEnv } from '../web/incoming.ts';

export const hasBody = ({ method }: Operation): boolean => method !== 'GET' && method !== 'DELETE';

/** A query holds only text, so a field's schema says what to read it as. What does not fit stays text, and is refused. */
function fromText(schema: z.core.$ZodType | undefined, text: string): unknown {
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault)
    return fromText(schema.unwrap(), text);
  if (schema instanceof z.ZodNumber && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (schema instanceof z.ZodBoolean && (text === 'true' || text === 'false')) return text === 'true';
  return text;
}

/** An empty parameter counts as left out, so that `?after=$NEXT` works for the first page too. */
export function readQuery(c: Context<HttpEnv>, operation: Operation): Record<string, unknown> {
  if (!c.req.url.includes('?')) return {};
  const { searchParams } = new URL(c.req.url);
  const shape: Partial<Record<string, z.core.$ZodType>> = operation.input.shape;
  const fields = new Map<string, unknown>();
  for (const [name, text] of searchParams) {
    if (fields.has(name)) refuseField(name, 'is given more than once');
    if (text !== '') fields.set(name, fromText(shape[name], text));
  }
  return Object.fromEntries(fields);
}

/** An operation's input: its path parameters, with its query or its body. */
export async function readInput(
  c: Context<HttpEnv>,
  operation: Operation,
  wait?: Wait,
): Promise<Record<string, unknown>> {
  const query = readQuery(c, operation);
  const [stray] = hasBody(operation) ? Object.keys(query) : [];
  if (stray !== undefined) refuseField(stray, 'belongs in the body, not in the query');
  const fields = hasBody(operation) ? await readJson(c.req.raw, wait) : query;
  if (typeof fields !== 'object' || fields === null || Array.isArray(fields))
    return refuseField('body', 'must be a JSON object');
  const parameters = c.req.param();
  for (const name of Object.keys(parameters))
    if (Object.hasOwn(fields, name)) refuseField(name, 'is given by the path already');
  return { ...fields, ...parameters };
}
