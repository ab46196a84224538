// `mcp-proxy` in front of the upstream at the URL given, wired as its own command wires it. That command takes only
// servers on stdio, and every side must have the same upstream. It authorizes nothing and keeps no record.
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Server } from '@modelcontextprotocol/server';
import { proxyServer, startHTTPServer } from 'mcp-proxy';

const [upstream, port] = process.argv.slice(2);
const client = new Client({ name: 'proxy', version: '1' }, { versionNegotiation: { mode: 'auto' } });
await client.connect(new StreamableHTTPClientTransport(new URL(upstream)));
const serverCapabilities = client.getServerCapabilities();

async function createServer() {
  const server = new Server({ name: 'proxy', version: '1' }, { capabilities: serverCapabilities });
  await proxyServer({ client, server, serverCapabilities });
  return server;
}

await startHTTPServer({ createServer, host: '127.0.0.1', port: Number(port) });
process.send('listening');
process.once('disconnect', () => process.exit());
