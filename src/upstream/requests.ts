// What may go to an upstream. Each part is rebuilt from the fields that MCP defines, so nothing else rides along.
import { LIMITS } from '../contract/limits.ts';
import { isObject, type JsonObject, member, pick } from './json.ts';
import { INTERNAL_ERROR, type RpcAnswer } from './rpc.ts';

export const MODERN_VERSION = '2026-07-28';
/** The revisions that begin with a handshake, newest first. */
export const HANDSHAKE_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05', '2024-10-07'];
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

/** What a client would declare that takes every question, so that a server lists all that it ever would. */
export const EVERY_CAPABILITY = relayedCapabilities(
  Object.fromEntries(
    Object.entries(RELAYED).map(([name, parts]) => [
      name,
      Object.fromEntries(parts.map((part) => [part, {}])),
    ]),
  ),
);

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

const elicited = (response: unknown): JsonObject => pick(response, 'action', 'content');

function rootsOf(response: unknown): JsonObject {
  const roots = member(response, 'roots');
  return { roots: Array.isArray(roots) ? roots.map((root) => pick(root, 'uri', 'name')) : [] };
}

function sampled(response: unknown): JsonObject {
  const content = member(response, 'content');
  return {
    ...pick(response, 'role', 'model', 'stopReason'),
    ...(content !== undefined && { content: contentOf(content) }),
  };
}

/** An answer in a round does not say what it answers, so its fields have to. */
function responseOf(response: unknown): JsonObject {
  if (member(response, 'action') !== undefined) return elicited(response);
  return Array.isArray(member(response, 'roots')) ? rootsOf(response) : sampled(response);
}

export const inputResponsesOf = (responses: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(responses).map(([key, response]) => [key, responseOf(response)]));

const RESULTS = new Map([
  ['elicitation/create', elicited],
  ['sampling/createMessage', sampled],
  ['roots/list', rootsOf],
]);

/** A client's reply to a request that was relayed to it. `reply` has its `result` or its `error`. */
export function replyOf(method: string, reply: unknown): RpcAnswer {
  const error = member(reply, 'error');
  if (!isObject(error)) return { result: RESULTS.get(method)?.(member(reply, 'result')) ?? {} };
  return {
    error: {
      code: Number.isSafeInteger(error.code) ? Number(error.code) : INTERNAL_ERROR,
      message: typeof error.message === 'string' ? error.message.slice(0, LIMITS.noteChars) : '',
    },
  };
}
