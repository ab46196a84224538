import { once } from 'node:events';
import { createServer } from 'node:http';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';

/** Serves a Node request handler on a free loopback port. */
export async function listen(handler) {
  const server = createServer(handler);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}/mcp`,
    stop() {
      server.close();
      server.closeAllConnections();
    },
  };
}

/** The same for a function from a Request to a Response. If that throws, the connection is dropped. */
export const listenWith = (answer) =>
  listen(async (incoming, outgoing) => {
    try {
      const { method, headers } = incoming;
      const body = method === 'POST' ? Buffer.concat(await incoming.toArray()) : undefined;
      const response = await answer(
        new Request(`http://${headers.host}${incoming.url}`, { method, headers, body }),
      );
      outgoing.writeHead(response.status, Object.fromEntries(response.headers));
      await pipeline(response.body ? Readable.fromWeb(response.body) : [], outgoing);
    } catch {
      outgoing.destroy();
    }
  });
