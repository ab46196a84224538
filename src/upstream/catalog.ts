import type { Tool } from '@modelcontextprotocol/client';
import { LRUCache } from 'lru-cache';
import { LIMITS } from '../contract/limits.ts';
import { asFailure } from '../contract/refusals.ts';
import { foreignMeta } from './answers.ts';
import { type Connection, unavailable } from './connection.ts';
import { member, pick } from './json.ts';
import { isToolName } from './names.ts';
import { hasTasks, MODERN_VERSION } from './requests.ts';
import { type Endpoint, type Gateway, talkTo } from './talk.ts';

/** What an upstream offers. */
export interface Catalog {
  /** Whether it speaks 2026-07-28, and so needs no handshake. */
  isModern: boolean;
  hasTasks: boolean;
  /** Sorted by name. */
  tools: Tool[];
}

type Registered = Endpoint & { id: string; updatedAt: string };

const TOOL_FIELDS = ['name', 'title', 'description', 'inputSchema', 'outputSchema', 'annotations', 'icons'];
const MOST_PAGES = 20;

/** Spares a call the listing that it needs for its tool's schema. A list that an agent asks for is always fresh. */
const recent = new LRUCache<string, Catalog>({
  max: 500,
  maxSize: 8 * 1024 * 1024,
  ttl: 30_000,
  ttlResolution: 0,
});
const keyOf = ({ id, updatedAt }: Registered): string => `${id} ${updatedAt}`;

export const recentCatalog = (upstream: Registered): Catalog | undefined => recent.get(keyOf(upstream));
export const forgetCatalog = (upstream: Registered): void => void recent.delete(keyOf(upstream));

export async function fetchCatalog(env: Gateway, upstream: Registered): Promise<Catalog> {
  const meter = { bytes: 0 };
  const catalog = await talkTo(
    env,
    upstream,
    { seconds: LIMITS.upstreamSeconds.list, meter },
    async (connection) => {
      const discovered = await discover(connection);
      const versions = member(discovered, 'supportedVersions');
      const isModern = Array.isArray(versions) && versions.includes(MODERN_VERSION);
      if (!isModern) await connection.initialize();
      return {
        isModern,
        hasTasks: hasTasks(member(discovered, 'capabilities')),
        tools: await listTools(connection),
      };
    },
  );
  recent.set(keyOf(upstream), catalog, { size: meter.bytes });
  return catalog;
}

/** A 2025 server turns this away, each in a manner of its own. */
async function discover(connection: Connection): Promise<unknown> {
  try {
    return (await connection.request('server/discover', {})).result;
  } catch (thrown) {
    if (asFailure(thrown).error.details.status === undefined) throw thrown;
    return undefined;
  }
}

/** A malformed tool is left out, since a client would reject the whole list for it. */
async function listTools(connection: Connection): Promise<Tool[]> {
  const tools = new Map<string, Tool>();
  let cursor: unknown;
  for (let page = 0; page < MOST_PAGES; page++) {
    const { result } = await connection.request('tools/list', page === 0 ? {} : { cursor });
    if (!Array.isArray(result?.tools)) return unavailable(connection.name, 'did not list its tools');
    for (const listed of result.tools) {
      const tool = { ...pick(listed, ...TOOL_FIELDS), ...foreignMeta(listed) };
      if (connection.sdk.isSpecType.Tool(tool) && isToolName(tool.name)) tools.set(tool.name, tool);
    }
    if (tools.size > LIMITS.upstreamTools) break;
    cursor = result.nextCursor;
    if (!cursor) return [...tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
  }
  return unavailable(
    connection.name,
    `lists more than ${LIMITS.upstreamTools} tools, or ${MOST_PAGES} pages`,
  );
}
