import { once } from 'node:events';
import { createServer, request } from 'node:http';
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

/** Passes a request on to `url`, and its answer back as it comes. If either side hangs up, so does the other. */
export function forward(incoming, outgoing, url, more = {}) {
  const options = { method: incoming.method, headers: { ...incoming.headers, ...more }, agent: false };
  const onward = request(url, options, (answer) => {
    outgoing.writeHead(answer.statusCode, answer.headers).flushHeaders();
    pipeline(answer, outgoing).catch(() => undefined);
  });
  onward.on('error', () => outgoing.destroy());
  outgoing.on('close', () => onward.destroy());
  incoming.pipe(onward);
}
