export interface ClientOptions {
  url: string;
  /** An admin, owner or agent key, or a turn or device token. */
  credential: string;
  /** The purpose of requests made with a bare agent key. */
  purpose?: string;
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
  /** How often a call is repeated, where that is safe. The default is 4. */
  retries?: number;
  /** How long one attempt may take, on top of any wait that it asks for. The default is 60. */
  timeoutSeconds?: number;
}

export interface CallOptions extends Pick<ClientOptions, 'retries' | 'timeoutSeconds'> {
  /** Ends the call, which then throws the signal's reason. */
  signal?: AbortSignal;
}
