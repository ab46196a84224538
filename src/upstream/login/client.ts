// What a deployment is to an upstream's issuer.
import type { OAuthClientMetadata } from '@modelcontextprotocol/client';

export const SIGN_IN_PATHS = {
  link: '/oauth/upstream',
  callback: '/oauth/callback',
  document: '/oauth/client.json',
} as const;

export const redirectUriOf = (origin: string): string => origin + SIGN_IN_PATHS.callback;

export const clientMetadata = (origin: string): OAuthClientMetadata => ({
  client_name: 'Leasehold',
  application_type: origin.startsWith('https:') ? 'web' : 'native',
  redirect_uris: [redirectUriOf(origin)],
  grant_types: ['authorization_code', 'refresh_token'],
  response_types: ['code'],
  token_endpoint_auth_method: 'none',
});

/** An issuer that reads client ID metadata documents needs no registration. */
export const clientDocument = (origin: string): OAuthClientMetadata & { client_id: string } => ({
  client_id: origin + SIGN_IN_PATHS.document,
  ...clientMetadata(origin),
});
