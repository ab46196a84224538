import { once } from 'node:events';
import { createServer } from 'node:http';

/** Serves an MCP handler on a free loopback port. */
export async function serve(mcp) {
  const http = createServer(async (incoming, outgoing) => {
    const { method, headers } = incoming;
    const body = method === 'POST' ? Buffer.concat(await incoming.toArray()) : undefined;
    const response = await mcp.fetch(new Request(url, { method, headers, body }));
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).end(await response.text());
  });
  await once(http.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${http.address().port}/mcp`;
  return { url, stop: () => http.close().closeAllConnections() };
}
