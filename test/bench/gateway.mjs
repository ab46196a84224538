// What the gateway adds to a tool call, against the same call made straight to the upstream.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { connection, drive, interleave, post } from './load.mjs';
import { settle, startFloor, startLeasehold } from './rig.mjs';
import { peerRun } from './sends.mjs';

const VERSION = '2026-07-28';
const CACHE = { ttlMs: 0, cacheScope: 'private' };
const RESULTS = {
  'server/discover': { supportedVersions: [VERSION], capabilities: { tools: {} }, ...CACHE },
  'tools/list': {
    tools: [{ name: 'note', inputSchema: { type: 'object', properties: { text: { type: 'string' } } } }],
    ...CACHE,
  },
  'tools/call': { content: [{ type: 'text', text: 'The note has been taken down.' }] },
};

async function startUpstream() {
  const server = createServer(async (request, response) => {
    const { id, method } = JSON.parse(Buffer.concat(await request.toArray()));
    response.setHeader('content-type', 'application/json');
    response.end(
      JSON.stringify({ jsonrpc: '2.0', id, result: { resultType: 'complete', ...RESULTS[method] } }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    stop: () => server.close().closeAllConnections(),
  };
}

export async function gateway({ seconds, rounds, report }) {
  const [floor, leasehold, upstream] = await Promise.all([startFloor(), startLeasehold(), startUpstream()]);
  const { owner, alice, turnOf } = await leasehold.pair();
  await owner.putUpstream({ name: 'notes', url: `${upstream.url}/mcp` });
  await owner.createGrant({
    subject: 'alice',
    capabilities: [{ resource: 'tools/notes', actions: ['call'] }],
  });

  const _meta = {
    'io.modelcontextprotocol/protocolVersion': VERSION,
    'io.modelcontextprotocol/clientCapabilities': {},
  };
  const call = post(
    '/mcp/notes',
    {
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: 'note', arguments: { text: 'Ship on Tuesday.' }, _meta },
    },
    {
      authorization: `Bearer ${(await turnOf(alice)).credential}`,
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': VERSION,
      'mcp-method': 'tools/call',
      'mcp-name': 'note',
    },
  );
  // MCP refuses with a 200, so the status alone would not show that the call went through.
  const { exchange, close } = await connection(leasehold.url);
  const answer = await exchange(call).finally(close);
  if (!answer.includes(RESULTS['tools/call'].content[0].text)) throw new Error(answer);

  const got = await interleave(
    {
      floor: () => peerRun(floor, { seconds }),
      direct: () => drive(upstream.url, () => call, { seconds }),
      gated: () => drive(leasehold.url, () => call, { seconds }).finally(() => settle(owner)),
    },
    rounds,
  );
  const addedMs = got.gated.medianMs - got.direct.medianMs;
  report(
    "Added to a tool call, to the floor's latency",
    addedMs / got.floor.medianMs,
    { most: 10 },
    `${addedMs.toFixed(2)} ms; floor ${got.floor.medianMs.toFixed(2)} ms`,
  );
  await Promise.all([floor, leasehold, upstream].map((server) => server.stop()));
}
