import { flawInAddress } from './address.ts';
import { TIMED_OUT, withDeadline } from './waiting.ts';

export interface Bounds {
  /** For the whole exchange, the answer's body included. */
  seconds: number;
  /** The most that the answer's body may hold. Left out, the body is dropped unread. So is an error's that is longer. */
  mostBytes?: number;
}

/** Its message follows the name of what was fetched, and quotes nothing that the server sent. */
export class FetchFailed extends Error {
  readonly reason: 'address' | 'connection' | 'timeout' | 'too_large';

  constructor(reason: FetchFailed['reason'], message: string) {
    super(message);
    this.reason = reason;
  }
}

async function readBody({ body, ok }: Response, mostBytes: number): Promise<Blob | null> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    // Many sites answer 404 with a whole page, and its status is all that matters.
    if (size > mostBytes && !ok) return null;
    if (size > mostBytes) throw new FetchFailed('too_large', `answered with more than ${mostBytes} bytes`);
    chunks.push(chunk);
  }
  return new Blob(chunks);
}

/**
 * Fetches a URL that somebody else chose. It must pass the check that an upstream's does, and a redirect is returned,
 * not followed. Resolves with a response of any status, whose body is already in memory, or throws `FetchFailed`.
 */
export async function boundedFetch(
  env: { ALLOW_LOOPBACK_UPSTREAMS?: string },
  url: string,
  { seconds, mostBytes }: Bounds,
  init: Pick<RequestInit, 'method' | 'headers' | 'body'> = {},
): Promise<Response> {
  const flaw = flawInAddress(url, env);
  if (flaw) throw new FetchFailed('address', flaw);
  return withDeadline(seconds * 1000, async (signal) => {
    try {
      const response = await fetch(url, { ...init, signal, redirect: 'manual' });
      const body = response.body && mostBytes !== undefined ? await readBody(response, mostBytes) : null;
      return new Response(body?.size ? body : null, { status: response.status, headers: response.headers });
    } catch (thrown) {
      if (thrown instanceof FetchFailed) throw thrown;
      if (signal.reason === TIMED_OUT) throw new FetchFailed('timeout', `did not answer in ${seconds} s`);
      throw new FetchFailed('connection', 'could not be reached');
    }
  });
}
