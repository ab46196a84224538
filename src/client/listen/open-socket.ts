import { SOCKET } from '../../contract/inbox.ts';
import { type Input, OPERATIONS } from '../../contract/operations.ts';
import { fetchWithRetry } from '../fetch.ts';
import { operationMethods } from '../operations.ts';
import type { CallOptions, ClientOptions, WebSocketClass, WebSocketLike } from '../options.ts';
import { identityHeaders, urlWithQuery } from '../wire.ts';

type Upgraded = { webSocket: WebSocketLike & { accept: () => void } };

/** Held in a variable, so that no bundler for a browser or a Worker follows the import. */
const NODE_SOCKETS = 'ws';

/** Node's own class and that of `ws` each take headers in a way that the standard lacks. */
type NodeSocket = new (url: string, options: { headers: Record<string, string> }) => WebSocketLike;

const runtime = globalThis as object as {
  WebSocket?: WebSocketClass & NodeSocket;
  navigator?: { userAgent?: string };
};

/**
 * Starts a socket to the inbox, in whatever way this runtime has. It may not be open yet. The credential travels only
 * in `Authorization`, since Cloudflare's logs do not redact a subprotocol.
 */
export async function openSocket(
  client: ClientOptions,
  input: Input<'openSocket'>,
  options: CallOptions,
): Promise<WebSocketLike> {
  const url = urlWithQuery(client, OPERATIONS.openSocket, input);
  const address = url.href.replace(/^http/, 'ws');
  const withTicket = async (Socket: WebSocketClass): Promise<WebSocketLike> => {
    const { ticket } = await operationMethods(client).createSocketTicket({}, { ...options, retries: 0 });
    return new Socket(address, [SOCKET.subprotocol, ticket]);
  };
  if (client.WebSocket) return withTicket(client.WebSocket);
  if ('WebSocketPair' in globalThis) return upgrade(client, url, options);
  const { WebSocket: Own, navigator } = runtime;
  if (Own && !navigator?.userAgent?.startsWith('Node.js')) return withTicket(Own);
  const Socket = Own ?? (await loadWs());
  return new Socket(address, { headers: identityHeaders(client) });
}

async function loadWs(): Promise<NodeSocket> {
  const ws: unknown = await import(/* webpackIgnore: true */ /* @vite-ignore */ NODE_SOCKETS);
  return (ws as { WebSocket: NodeSocket }).WebSocket;
}

/** A Worker opens sockets with `fetch`, which lets them go through a service binding too. */
function upgrade(client: ClientOptions, url: URL, options: CallOptions): Promise<WebSocketLike> {
  const read = (response: Response): Promise<WebSocketLike> => {
    const { webSocket } = response as unknown as Upgraded;
    webSocket.accept();
    return Promise.resolve(webSocket);
  };
  const request = { method: 'GET', url, headers: { upgrade: 'websocket' }, isRepeatable: false, read };
  return fetchWithRetry(client, request, { ...options, retries: 0 });
}
