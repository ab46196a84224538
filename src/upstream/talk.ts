import { openHeaders } from '../crypto/sealed-headers.ts';
import type { SigningSecrets } from '../crypto/secrets.ts';
import { flawInAddress } from './address.ts';
import { Connection, unavailable } from './connection.ts';
import type { ByteMeter } from './wire.ts';

export type Gateway = SigningSecrets & { ALLOW_LOOPBACK_UPSTREAMS?: string };

export interface Endpoint {
  name: string;
  url: string;
  sealedHeaders: string;
}

interface Talk {
  /** For everything that is said, from the handshake on. */
  seconds: number;
  signal?: AbortSignal;
  meter?: ByteMeter;
}

/** Runs a conversation within its limits. Whatever goes wrong with the upstream is `upstream_unavailable`. */
export async function talkTo<T>(
  env: Gateway,
  { name, url, sealedHeaders }: Endpoint,
  { seconds, signal, meter = { bytes: 0 } }: Talk,
  converse: (connection: Connection) => Promise<T>,
): Promise<T> {
  if (flawInAddress(url, env)) unavailable(name, 'has an address that this deployment does not allow');
  const headers =
    (await openHeaders(env, url, sealedHeaders)) ??
    unavailable(name, 'was registered under a retired signing secret, so an owner must register it again');
  // Loaded on first use: it is large, and most isolates never call a tool.
  const sdk = await import('@modelcontextprotocol/client');
  const connection = new Connection(sdk, { name, url, headers }, meter);
  const stop = AbortSignal.any([AbortSignal.timeout(seconds * 1000), ...(signal ? [signal] : [])]);
  const leave = (): void =>
    connection.break(
      signal?.aborted ? 'was left, because the caller went away' : `did not answer in ${seconds} seconds`,
    );
  stop.addEventListener('abort', leave);
  if (stop.aborted) leave();
  try {
    await connection.start();
    return await converse(connection);
  } finally {
    stop.removeEventListener('abort', leave);
    await connection.close();
  }
}
