// Makes what an upstream lists or answers fit for the caller's revision. Revisions are dates, so they compare as text.
import type { Tool } from '@modelcontextprotocol/server';
import { parseJson } from '../contract/json.ts';
import { textBlock } from './content.ts';
import { entriesOf, isObject, type JsonObject, member } from './json.ts';
import { compilable } from './output-schema.ts';
import { MODERN_VERSION } from './requests.ts';
import { subschemasOf } from './schemas.ts';
import { withoutGaps } from './shapes.ts';

/** The revision that brought resource links and structured content. */
const STRUCTURED_VERSION = '2025-06-18';

/** Before 2026 a property's schema had to be an object. */
function withObjectProperties(schema: JsonObject): JsonObject {
  if (!isObject(schema.properties)) return schema;
  const spelledOut = (each: unknown): unknown => (each === false ? { not: {} } : each === true ? {} : each);
  const properties = entriesOf(schema.properties).map(([name, each]) => [name, spelledOut(each)] as const);
  return { ...schema, properties: Object.fromEntries(properties) };
}

/** Before 2026 a tool's output had to be an object. The server SDK would wrap it just so, but mangles big integers. */
function wrapped(schema: JsonObject): JsonObject {
  const { $schema, ...result } = parseJson(JSON.stringify(schema)) as JsonObject;
  for (const each of subschemasOf(result))
    if (typeof each.$ref === 'string') each.$ref = `#/properties/result${each.$ref.slice(1)}`;
  return withoutGaps({ $schema, type: 'object', properties: { result }, required: ['result'] });
}

export function fitTool({ outputSchema, ...tool }: Tool, version: string): Tool {
  const output = outputSchema && compilable(outputSchema);
  if (version >= MODERN_VERSION) return { ...tool, ...(output && { outputSchema: output }) };
  return {
    ...tool,
    inputSchema: { ...withObjectProperties(tool.inputSchema), type: 'object' },
    ...(output && {
      outputSchema: output.type === 'object' ? withObjectProperties(output) : wrapped(output),
    }),
  };
}

const fitBlock = (block: unknown, version: string): unknown =>
  version < STRUCTURED_VERSION && member(block, 'type') === 'resource_link' ? textBlock(block) : block;

/** `tool` is as the upstream listed it. Its output is wrapped wherever `fitTool` wraps its schema. */
export function fitResult<Result extends JsonObject>(result: Result, version: string, tool?: Tool): Result {
  const { content, structuredContent: value } = result;
  if (version >= MODERN_VERSION || !Array.isArray(content)) return result;
  const blocks = content.map((block) => fitBlock(block, version));
  if (value === undefined) return { ...result, content: blocks };
  const schema = tool?.outputSchema && compilable(tool.outputSchema);
  const isWrapped = !isObject(value) || (schema !== undefined && schema.type !== 'object');
  const needsText =
    (isWrapped || version < STRUCTURED_VERSION) && !content.some((block) => member(block, 'type') === 'text');
  return {
    ...result,
    content: needsText ? [...blocks, textBlock(JSON.stringify(value))] : blocks,
    structuredContent: isWrapped ? { result: value } : value,
  };
}

export function fitPromptResult<Result extends JsonObject>(result: Result, version: string): Result {
  if (!Array.isArray(result.messages)) return result;
  const messages = result.messages.map((message: JsonObject) => ({
    ...message,
    content: fitBlock(message.content, version),
  }));
  return { ...result, messages };
}
