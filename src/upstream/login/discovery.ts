// Finds who issues an upstream's tokens.
import {
  type AuthorizationServerMetadata,
  checkResourceAllowed,
  discoverAuthorizationServerMetadata,
  discoverOAuthProtectedResourceMetadata,
  extractWWWAuthenticateParams,
  type FetchLike,
} from '@modelcontextprotocol/client';
import { LIMITS } from '../../contract/limits.ts';
import { Refused } from '../../contract/refusals.ts';
import { flawInAddress } from '../address.ts';
import { boundedFetch } from '../bounded-fetch.ts';
import { fail } from '../failures.ts';
import { member } from '../json.ts';
import { type Asker, fetchFor } from './requests.ts';

export interface Issuer {
  metadata: AuthorizationServerMetadata;
  revocationUrl?: string;
  /** The upstream, as its tokens must name it. */
  resource: string;
  /** What the upstream asks for. */
  scope?: string;
}

/** The SDK's errors quote the server, so only our own refusals go on. */
function orNothing(thrown: unknown): undefined {
  if (thrown instanceof Refused) throw thrown;
  return undefined;
}

/** What the upstream says to a request that has no token. */
async function challengeOf(
  { env, name }: Asker,
  url: string,
): Promise<ReturnType<typeof extractWWWAuthenticateParams>> {
  const ping = {
    method: 'POST',
    headers: { accept: 'application/json, text/event-stream', 'content-type': 'application/json' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
  };
  const { seconds } = LIMITS.issuerRequest;
  return boundedFetch(env, url, { seconds }, ping).then(extractWWWAuthenticateParams, () =>
    fail(name, 'connection'),
  );
}

async function readIssuer(asker: Asker, url: string): Promise<Pick<Issuer, 'metadata' | 'revocationUrl'>> {
  // The SDK drops the revocation endpoint from an OpenID document, so the document is kept as it came.
  let document: unknown;
  const fetchFn: FetchLike = async (address, init) => {
    const response = await fetchFor(asker)(address, init);
    if (response.ok) document = await response.clone().json();
    return response;
  };
  const metadata = await discoverAuthorizationServerMetadata(url, { fetchFn }).catch(orNothing);
  const revocationUrl = member(document, 'revocation_endpoint');
  return {
    metadata: metadata ?? fail(asker.name, 'no_issuer'),
    revocationUrl: typeof revocationUrl === 'string' ? revocationUrl : undefined,
  };
}

export async function discover(asker: Asker, url: string): Promise<Issuer> {
  const { env, name } = asker;
  const { resourceMetadataUrl, scope } = await challengeOf(asker, url);
  const described = await discoverOAuthProtectedResourceMetadata(
    url,
    { resourceMetadataUrl },
    fetchFor(asker),
  ).catch(orNothing);
  const resource = described?.resource ?? url;
  // guard: upstream-gets-only-its-own-tokens
  if (!checkResourceAllowed({ requestedResource: url, configuredResource: resource }))
    fail(name, 'other_resource');
  // Under the revision 2025-03-26, an upstream is its own issuer.
  const found = await readIssuer(asker, described?.authorization_servers?.[0] ?? new URL(url).origin);
  if (flawInAddress(found.metadata.token_endpoint, env)) fail(name, 'issuer_address');
  return { ...found, resource, scope: scope ?? described?.scopes_supported?.join(' ') };
}
