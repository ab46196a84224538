// oidc-provider as an upstream's issuer, on loopback. It rotates refresh tokens, and ends a grant if one is used twice.
import Provider from 'oidc-provider';
import { listen } from '../../mcp/listen.mjs';

/** The secret has every character that a Basic credential must encode. */
export const KNOWN = { clientId: 'leasehold', clientSecret: 'a+secret/with: 100% odd=characters' };

/** It publishes OpenID metadata only, and lets `ada` allow every request at once. */
export async function startProvider(redirectUri) {
  let handle;
  const { url, stop } = await listen((request, response) => handle(request, response));
  const issuer = new URL(url).origin;
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: KNOWN.clientId,
        client_secret: KNOWN.clientSecret,
        redirect_uris: [redirectUri],
        grant_types: ['authorization_code', 'refresh_token', 'client_credentials'],
      },
    ],
    scopes: ['openid', 'offline_access', 'notes'],
    cookies: { keys: ['the-cookie-key-of-the-tests'] },
    rotateRefreshToken: true,
    findAccount: (_, accountId) => ({ accountId, claims: () => ({ sub: accountId }) }),
    ttl: {
      AccessToken: 600,
      ClientCredentials: 600,
      RefreshToken: 3600,
      Grant: 3600,
      Interaction: 600,
      Session: 600,
    },
    features: {
      devInteractions: { enabled: false },
      registration: { enabled: true },
      revocation: { enabled: true },
      clientCredentials: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: 'notes', audience }) },
    },
  });
  const grants = [];
  provider.on('grant.success', ({ oidc, body }) => grants.push({ type: oidc.params.grant_type, ...body }));

  async function allow(request, response) {
    const { params } = await provider.interactionDetails(request, response);
    const grant = new provider.Grant({ accountId: 'ada', clientId: params.client_id });
    grant.addOIDCScope(params.scope);
    grant.addResourceScope(params.resource, 'notes');
    await provider.interactionFinished(request, response, {
      login: { accountId: 'ada' },
      consent: { grantId: await grant.save() },
    });
  }
  const serve = provider.callback();
  handle = (request, response) => {
    if (request.url.includes('oauth-authorization-server')) return response.writeHead(404).end();
    return request.url.startsWith('/interaction/') ? allow(request, response) : serve(request, response);
  };
  const find = async (token) =>
    (await provider.AccessToken.find(token)) ?? provider.ClientCredentials.find(token);

  return {
    issuer,
    stop,
    /** The answers of its token endpoint. */
    grants,
    accepts: async (token, resource) => (await find(token))?.aud === resource,
    expire: async () => (await find(grants.at(-1).access_token)).destroy(),
    endGrant: async () => (await provider.RefreshToken.find(grants.at(-1).refresh_token)).destroy(),
    async hasLiveTokens() {
      const { access_token: access, refresh_token: refresh } = grants.at(-1);
      return Boolean((await find(access)) ?? (refresh && (await provider.RefreshToken.find(refresh))));
    },
  };
}
