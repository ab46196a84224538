// The requests of a sign-in. The upstream chooses where they go, so each is bounded, and no answer is ever quoted.
import type { FetchLike } from '@modelcontextprotocol/client';
import { LIMITS } from '../../contract/limits.ts';
import { boundedFetch, FetchFailed } from '../bounded-fetch.ts';
import { type Cause, fail } from '../failures.ts';

export interface Asker {
  env: { ALLOW_LOOPBACK_UPSTREAMS?: string };
  /** The upstream's. */
  name: string;
}

const CAUSES: Record<FetchFailed['reason'], Cause> = {
  address: 'issuer_address',
  connection: 'issuer_unreachable',
  timeout: 'issuer_unreachable',
  too_large: 'issuer_malformed',
};

/** Fails for whatever may pass, so that the SDK never takes an outage for an answer. */
export const fetchFor =
  ({ env, name }: Asker): FetchLike =>
  async (url, init) => {
    const response = await boundedFetch(env, String(url), LIMITS.issuerRequest, init).catch(
      (thrown: unknown) =>
        fail(name, thrown instanceof FetchFailed ? CAUSES[thrown.reason] : 'issuer_unreachable'),
    );
    const { status } = response;
    if (status >= 500 || status === 408 || status === 429) fail(name, 'issuer_unreachable');
    // The SDK would follow a redirect within its origin.
    // guard: sign-in-follows-no-redirect
    if (status >= 300 && status < 400) return new Response(null, { status: 404 });
    return response;
  };
