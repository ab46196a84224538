// A listed tool, repaired so that a client takes it.
import type { Tool } from '@modelcontextprotocol/server';
import * as z from 'zod';
import { flawInMirroring } from './headers.ts';
import { entriesOf, isObject, type JsonObject, member } from './json.ts';
import { isToolName } from './names.ts';
import { DESCRIBED, Fields, flag, maybe, shape, text, withoutGaps } from './shapes.ts';

export interface SkippedTool {
  name: string | null;
  reason: string;
}

const SHOWN_NAME_CHARS = 128;

/** Mends the keywords that clients read for themselves. The schema then accepts no less than it did. */
function mended(schema: JsonObject): JsonObject {
  const { $schema, properties, required } = schema;
  const named = entriesOf(properties).map(([name, each]) => [
    name,
    isObject(each) || typeof each === 'boolean' ? each : {},
  ]);
  return withoutGaps({
    ...schema,
    $schema: typeof $schema === 'string' ? $schema : undefined,
    properties: isObject(properties) ? (Object.fromEntries(named) as JsonObject) : undefined,
    required: Array.isArray(required) ? required.filter((name) => typeof name === 'string') : undefined,
  });
}

export const ToolShape = shape({
  name: z.string(),
  ...DESCRIBED,
  // Arguments are an object, whatever the schema says.
  inputSchema: Fields.catch({}).transform((schema) => ({ ...mended(schema), type: 'object' })),
  outputSchema: maybe(Fields.transform(mended)),
  annotations: maybe(
    shape({
      title: text,
      readOnlyHint: flag,
      destructiveHint: flag,
      idempotentHint: flag,
      openWorldHint: flag,
    }),
  ),
});

export function readTool(listed: JsonObject): Tool | SkippedTool {
  const tool = ToolShape.safeParse(listed).data;
  if (!tool) return { name: null, reason: 'It has no name.' };
  const skip = (reason: string): SkippedTool => ({ name: tool.name.slice(0, SHOWN_NAME_CHARS), reason });
  if (!isToolName(tool.name))
    return skip('Its name is empty, "." or "..", is over 128 characters, or has a control character.');
  if (member(listed.execution, 'taskSupport') === 'required')
    return skip('It runs only as a 2025-style task, and those are not relayed.');
  const flaw = flawInMirroring(tool.inputSchema);
  return flaw ? skip(flaw) : (tool as Tool);
}
