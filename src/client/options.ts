/** As much of the standard WebSocket as the client uses. */
export interface WebSocketLike {
  readonly readyState: number;
  send(text: string): void;
  close(code?: number): void;
  /** In `ws` only: closes without waiting for the other end. */
  terminate?(): void;
  addEventListener(type: 'open' | 'error', listener: () => void): void;
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void;
  addEventListener(type: 'close', listener: (event: { code: number }) => void): void;
}

export type WebSocketClass = new (url: string, protocols: string[]) => WebSocketLike;

export interface ClientOptions {
  url: string;
  /** An admin, owner or agent key, or a turn or device token. */
  credential: string;
  /** The purpose of requests made with a bare agent key. */
  purpose?: string;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** The default is the runtime's own, or in Node 20 that of the `ws` package. */
  WebSocket?: WebSocketClass;
  /** How often a call is repeated, where that is safe. The default is 4. */
  retries?: number;
  /** How long one attempt may take, on top of any wait that it asks for. The default is 60. */
  timeoutSeconds?: number;
}

export interface CallOptions extends Pick<ClientOptions, 'retries' | 'timeoutSeconds'> {
  /** Ends the call, which then throws the signal's reason. */
  signal?: AbortSignal;
}
