import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { SuiteUpstream } from './upstream.ts';

/** Serves the rows' tool server on loopback. Port 0 takes a free one. */
export async function serveUpstream(port = 0): Promise<{ url: string; stop: () => void }> {
  const upstream = new SuiteUpstream();
  const server = createServer((request, response) => {
    text(request)
      .then((body) => upstream.reply(request.method, request.headers, body))
      .then(({ status, headers, answer }) =>
        response
          .writeHead(status, { 'content-type': 'application/json', ...headers })
          .end(JSON.stringify(answer)),
      )
      .catch(() => response.destroy());
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    stop: () => server.close().closeAllConnections(),
  };
}
