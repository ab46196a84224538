import { refuse } from '../../contract/refusals.ts';

/** Those of RFC 6749, 7591 and 8707. */
export type OAuthError =
  | 'invalid_request'
  | 'invalid_client'
  | 'invalid_grant'
  | 'invalid_target'
  | 'invalid_redirect_uri'
  | 'invalid_client_metadata'
  | 'unsupported_grant_type'
  | 'unsupported_response_type';

/** A refusal that knows its name in OAuth, and perhaps the address that would report it to the client. */
export function refuseOAuth(oauthError: OAuthError, message: string, redirectUrl?: string): never {
  refuse('invalid_request', message, { oauthError, redirectUrl });
}

/** As OAuth reads a parameter: an empty one is left out, and a repeated one is refused. */
export function parameter(fields: URLSearchParams, name: string): string | undefined {
  const [value, repeat] = fields.getAll(name).filter(Boolean);
  return repeat === undefined ? value : refuseOAuth('invalid_request', `${name} is given more than once.`);
}

export const required = (fields: URLSearchParams, name: string): string =>
  parameter(fields, name) ?? refuseOAuth('invalid_request', `${name} is missing.`);
