import { SOCKET } from '../../contract/inbox.ts';
import { type Input, OPERATIONS } from '../../contract/operations.ts';
import { fetchWithRetry } from '../fetch.ts';
import type { CallOptions, ClientOptions, WebSocketClass, WebSocketLike } from '../options.ts';
import { tokenOf, urlWithQuery } from '../wire.ts';

type Upgraded = { webSocket: WebSocketLike & { accept: () => void } };

/** Held in a variable, so that no bundler for a browser or a Worker follows the import. */
const NODE_SOCKETS = 'ws';

async function socketClass(): Promise<WebSocketClass> {
  const { WebSocket } = globalThis as { WebSocket?: WebSocketClass };
  if (WebSocket) return WebSocket;
  const ws: unknown = await import(/* webpackIgnore: true */ /* @vite-ignore */ NODE_SOCKETS);
  return (ws as { WebSocket: WebSocketClass }).WebSocket;
}

/** Starts a socket to the inbox, in whatever way this runtime has. It may not be open yet. */
export async function openSocket(
  client: ClientOptions,
  input: Input<'openSocket'>,
  options: CallOptions,
): Promise<WebSocketLike> {
  const url = urlWithQuery(client, OPERATIONS.openSocket, input);
  if (!client.WebSocket && 'WebSocketPair' in globalThis) return upgrade(client, url, options);
  const Socket = client.WebSocket ?? (await socketClass());
  return new Socket(url.href.replace(/^http/, 'ws'), [SOCKET.subprotocol, tokenOf(client)]);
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
