// The MCP project's reference server, as published, in a process of its own.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { forward, listen } from '../mcp/listen.mjs';

async function start() {
  const child = fork(
    'node_modules/@modelcontextprotocol/server-everything/dist/index.js',
    ['streamableHttp'],
    {
      execArgv: ['--import', new URL('loopback.mjs', import.meta.url).href],
      // One of its tools shows its environment.
      env: {},
      stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    },
  );
  const [port] = await once(child, 'message');
  return { url: `http://127.0.0.1:${port}/mcp`, stop: () => (child.kill(), once(child, 'exit')) };
}

/** The server behind a tap, which keeps one address across restarts and notes each request in `heard`. */
export async function startEverything() {
  let server = await start();
  /** @type {{ method: string, id?: unknown, params?: Record<string, unknown>, session?: string }[]} */
  const heard = [];
  const tap = await listen((incoming, outgoing) => {
    const chunks = [];
    incoming.on('data', (chunk) => chunks.push(chunk));
    incoming.on('end', () => {
      const message = JSON.parse(Buffer.concat(chunks).toString() || '{}');
      heard.push({ method: incoming.method, ...message, session: incoming.headers['mcp-session-id'] });
    });
    forward(incoming, outgoing, server.url);
  });
  return {
    url: tap.url,
    heard,
    async restart() {
      await server.stop();
      server = await start();
    },
    stop: () => (tap.stop(), server.stop()),
  };
}
