import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { answerAsUpstream } from './upstream.ts';

/** Serves the rows' tool server on loopback. Port 0 takes a free one. */
export async function serveUpstream(port = 0): Promise<{ url: string; stop: () => void }> {
  const server = createServer((request, response) => {
    text(request).then(
      (body) => {
        const { status, answer } = answerAsUpstream(body);
        response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(answer));
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/mcp`,
    stop: () => server.close().closeAllConnections(),
  };
}
