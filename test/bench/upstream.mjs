// An MCP server that does next to nothing, and the requests that the benchmarks send it.
import { listen } from '../mcp/listen.mjs';
import { post } from './load.mjs';

export const MODERN = '2026-07-28';
export const LEGACY = '2025-11-25';
export const NOTED = 'The note has been taken down.';

const CACHE = { ttlMs: 0, cacheScope: 'private' };
const capabilities = { tools: {} };
const tools = [{ name: 'note', inputSchema: { type: 'object', properties: { text: { type: 'string' } } } }];
const GREETINGS = {
  [MODERN]: { 'server/discover': { supportedVersions: [MODERN], capabilities, ...CACHE } },
  [LEGACY]: {
    initialize: { protocolVersion: LEGACY, capabilities, serverInfo: { name: 'notes', version: '1' } },
  },
};

/** A proxy that is refused this stream asks again with every call. */
function keepListening(id, response) {
  const params = { notifications: {}, _meta: { 'io.modelcontextprotocol/subscriptionId': id } };
  const message = { jsonrpc: '2.0', method: 'notifications/subscriptions/acknowledged', params };
  response
    .writeHead(200, { 'content-type': 'text/event-stream' })
    .write(`data: ${JSON.stringify(message)}\n\n`);
}

/** Under 2025 it keeps sessions. `heard` counts its requests, and `answer` gives the text of each call's result. */
export async function startUpstream(version, answer = () => NOTED) {
  const heard = { requests: 0, calls: 0 };
  const results = { ...GREETINGS[version], 'tools/list': { tools, ...CACHE } };
  const server = await listen(async (request, response) => {
    heard.requests++;
    const { id, method } = JSON.parse(Buffer.concat(await request.toArray()).toString() || '{}');
    if (id === undefined) return response.writeHead(202).end();
    if (method === 'subscriptions/listen') return keepListening(id, response);
    const isCall = method === 'tools/call';
    if (isCall) heard.calls++;
    const result = isCall ? { content: [{ type: 'text', text: await answer() }] } : results[method];
    const reply = result
      ? { result: { ...(version === MODERN && { resultType: 'complete' }), ...result } }
      : { error: { code: -32601, message: 'No such method.' } };
    if (result && method === 'initialize') response.setHeader('mcp-session-id', crypto.randomUUID());
    response.setHeader('content-type', 'application/json');
    response.end(JSON.stringify({ jsonrpc: '2.0', id, ...reply }));
  });
  return { ...server, heard };
}

/** The bytes of one request from a 2026 client. */
export function mcpRequest(path, credential, method, params = {}) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': MODERN,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  return post(
    path,
    { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } },
    {
      authorization: `Bearer ${credential}`,
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': MODERN,
      'mcp-method': method,
      ...(params.name && { 'mcp-name': params.name }),
    },
  );
}
