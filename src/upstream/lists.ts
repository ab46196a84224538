import type { Prompt, Resource, ResourceTemplateType, Tool } from '@modelcontextprotocol/server';
import { LIMITS } from '../contract/limits.ts';
import type { Connection } from './connection.ts';
import { fail } from './failures.ts';
import { entriesOf, isTooDeep, type JsonObject } from './json.ts';
import { isToolName } from './names.ts';
import { isId, METHOD_NOT_FOUND, type RpcId } from './rpc.ts';
import * as shapes from './shapes.ts';
import { readTool, type SkippedTool } from './tools.ts';

export interface ToolList {
  /** Sorted by name. */
  tools: Tool[];
  skipped: SkippedTool[];
}

const MOST_SKIPPED = 100;

const withoutDeepFields = (entry: unknown): JsonObject =>
  Object.fromEntries(entriesOf(entry).filter(([, value]) => !isTooDeep(value)));

/** The entries of every page, each once. A cursor that comes a second time ends the list. */
async function readPages(
  connection: Connection,
  method: string,
  key: string,
  capabilities: JsonObject,
): Promise<JsonObject[]> {
  const most = LIMITS.upstreamList;
  const entries = new Map<string, JsonObject>();
  const cursors = new Set<RpcId>();
  let chars = 0;
  for (let cursor: unknown; ;) {
    const { result, error } = await connection.request(method, { cursor }, { capabilities });
    if (error?.code === METHOD_NOT_FOUND && cursors.size === 0) return [];
    // A server that ends its list with an empty cursor may refuse to be given it back.
    if (error && cursor === '') return [...entries.values()];
    if (error) return fail(connection.name, 'unlisted', { rpcCode: error.code });
    // Go writes an empty list as null.
    const page = result[key] ?? [];
    if (!Array.isArray(page)) return fail(connection.name, 'unlisted');
    if (page.length > most.entries) fail(connection.name, 'long_list');
    for (const entry of page.map(withoutDeepFields)) {
      const text = JSON.stringify(entry);
      if (!entries.has(text)) chars += text.length;
      entries.set(text, entry);
    }
    if (entries.size > most.entries || chars > most.chars) fail(connection.name, 'long_list');
    cursor = result.nextCursor;
    if (!isId(cursor) || cursors.has(cursor)) return [...entries.values()];
    if (cursors.add(cursor).size >= most.pages) fail(connection.name, 'long_list');
    chars += String(cursor).length;
  }
}

/** Where a name comes twice, the first stands. */
const distinct = <T>(entries: T[], nameOf: (entry: T) => string): T[] => {
  const seen = new Set<string>();
  return entries.filter((entry) => !seen.has(nameOf(entry)) && seen.add(nameOf(entry)));
};

export async function listTools(connection: Connection, capabilities: JsonObject): Promise<ToolList> {
  const read = (await readPages(connection, 'tools/list', 'tools', capabilities)).map(readTool);
  const tools = distinct(
    read.filter((each) => 'inputSchema' in each),
    ({ name }) => name,
  );
  if (tools.length > LIMITS.upstreamTools) fail(connection.name, 'long_list');
  return {
    tools: tools.sort((a, b) => (a.name < b.name ? -1 : 1)),
    skipped: read.filter((each) => 'reason' in each).slice(0, MOST_SKIPPED),
  };
}

/** A prompt's name becomes part of a resource in a grant, as a tool's does. */
export async function listPrompts(connection: Connection, capabilities: JsonObject = {}): Promise<Prompt[]> {
  const prompts = shapes.validOf(
    shapes.Prompt,
    await readPages(connection, 'prompts/list', 'prompts', capabilities),
  );
  return distinct(prompts, ({ name }) => name).filter(({ name }) => isToolName(name));
}

export const listResources = async (
  connection: Connection,
  capabilities: JsonObject = {},
): Promise<Resource[]> =>
  shapes.validOf(shapes.Resource, await readPages(connection, 'resources/list', 'resources', capabilities));

export const listResourceTemplates = async (
  connection: Connection,
  capabilities: JsonObject = {},
): Promise<ResourceTemplateType[]> =>
  shapes.validOf(
    shapes.ResourceTemplate,
    await readPages(connection, 'resources/templates/list', 'resourceTemplates', capabilities),
  );
