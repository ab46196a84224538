import { AUTHORIZE_PATH } from '../kernel/sign-in/request.ts';

export const PATHS = {
  authorize: AUTHORIZE_PATH,
  token: '/oauth/token',
  register: '/oauth/register',
  revoke: '/oauth/revoke',
  server: '/.well-known/oauth-authorization-server',
};

export const GRANT_TYPES = ['authorization_code', 'refresh_token'];

/** RFC 9728. Clients compare `resource` with the URL that the person typed, so it keeps that spelling. */
export const resourceMetadata = (origin: string, path: string): object => ({
  resource: origin + path,
  resource_name: 'Leasehold',
  authorization_servers: [origin],
  bearer_methods_supported: ['header'],
});

/** RFC 8414. There are no scopes: an agent's grants say what it may do. */
export const serverMetadata = (origin: string): object => ({
  issuer: origin,
  authorization_endpoint: origin + PATHS.authorize,
  token_endpoint: origin + PATHS.token,
  registration_endpoint: origin + PATHS.register,
  revocation_endpoint: origin + PATHS.revoke,
  response_types_supported: ['code'],
  response_modes_supported: ['query'],
  grant_types_supported: GRANT_TYPES,
  code_challenge_methods_supported: ['S256'],
  token_endpoint_auth_methods_supported: ['none'],
  revocation_endpoint_auth_methods_supported: ['none'],
  client_id_metadata_document_supported: true,
  authorization_response_iss_parameter_supported: true,
});
