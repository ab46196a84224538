// What may go to an upstream. Each part is rebuilt from the fields that MCP defines, so nothing else rides along.
import { isObject, type JsonObject, member, pick } from './json.ts';

export const MODERN_VERSION = '2026-07-28';
export const IDENTITY = { name: 'leasehold', version: '0.1.0' };
export const CAPABILITIES_KEY = 'io.modelcontextprotocol/clientCapabilities';
export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';
export const TASKS_CAPABILITY = { extensions: { [TASKS_EXTENSION]: {} } };

/** The client capabilities whose traffic Leasehold relays, each with its parts. */
const RELAYED: Record<string, string[]> = {
  elicitation: ['form', 'url'],
  sampling: ['context', 'tools'],
  roots: [],
  extensions: [TASKS_EXTENSION],
};

export const hasTasks = (capabilities: unknown): boolean =>
  isObject(member(member(capabilities, 'extensions'), TASKS_EXTENSION));

/** Which of the relayed capabilities the caller declared, without any of their settings. */
export function relayedCapabilities(declared: unknown): JsonObject {
  const relayed: JsonObject = {};
  for (const [name, parts] of Object.entries(RELAYED)) {
    const capability = member(declared, name);
    if (isObject(capability))
      relayed[name] = Object.fromEntries(
        parts.filter((part) => isObject(capability[part])).map((part) => [part, {}]),
      );
  }
  return relayed;
}

export const envelopeOf = (capabilities: JsonObject): JsonObject => ({
  'io.modelcontextprotocol/protocolVersion': MODERN_VERSION,
  'io.modelcontextprotocol/clientInfo': IDENTITY,
  [CAPABILITIES_KEY]: capabilities,
});

const BLOCK_FIELDS = [
  'type',
  'text',
  'data',
  'mimeType',
  'uri',
  'id',
  'name',
  'input',
  'toolUseId',
  'structuredContent',
  'isError',
];

function contentOf(content: unknown): unknown {
  if (Array.isArray(content)) return content.map(contentOf);
  const [inner, resource] = [member(content, 'content'), member(content, 'resource')];
  return {
    ...pick(content, ...BLOCK_FIELDS),
    ...(inner !== undefined && { content: contentOf(inner) }),
    ...(resource !== undefined && { resource: pick(resource, 'uri', 'mimeType', 'text', 'blob') }),
  };
}

/** An answer to an elicitation, to a request for roots, or to one for sampling. */
function responseOf(response: unknown): JsonObject {
  if (member(response, 'action') !== undefined) return pick(response, 'action', 'content');
  const [roots, content] = [member(response, 'roots'), member(response, 'content')];
  if (Array.isArray(roots)) return { roots: roots.map((root) => pick(root, 'uri', 'name')) };
  return {
    ...pick(response, 'role', 'model', 'stopReason'),
    ...(content !== undefined && { content: contentOf(content) }),
  };
}

export const inputResponsesOf = (responses: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(responses).map(([key, response]) => [key, responseOf(response)]));
