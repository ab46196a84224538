import type { OAuthGrant, UpstreamOAuth } from '../../contract/upstreams.ts';

/** How Leasehold signs in to an upstream. It is kept with the registration, and holds no token. */
export interface LoginSettings {
  /** Names the object that owns the tokens. */
  id: string;
  grant: OAuthGrant;
  clientId?: string;
  scope?: string;
  /** The tags tell one secret from another without opening either. There is one for each signing secret. */
  secret?: { sealed: string; tags: string[] };
  /** The only one that may be sent the secret, from its first use on. */
  issuer?: string;
  signedInAt?: string;
}

export interface Registration {
  url: string;
  login?: LoginSettings;
}

/**
 * The login of a registration that replaces `before`. Tokens belong to one URL, client and scope, so a change of any
 * makes a new login, with the id of `wanted.login` or else `spareId`. A secret keeps its issuer through all of them.
 */
export function loginAfter(
  before: Registration | undefined,
  wanted: { url: string; login?: LoginSettings | null },
  spareId: string,
): LoginSettings | undefined {
  const old = before?.login;
  const next = wanted.login === undefined ? old && { ...old, id: spareId } : wanted.login;
  if (!next || !old) return next ?? undefined;
  const isSameSecret = next.secret?.tags.some((tag) => old.secret?.tags.includes(tag)) ?? !old.secret;
  const keepsTokens =
    before.url === wanted.url &&
    (['grant', 'clientId', 'scope'] as const).every((field) => next[field] === old[field]) &&
    // A new secret for the same client need not send a person to sign in again.
    (isSameSecret || next.grant === 'authorization_code');
  return {
    ...next,
    id: keepsTokens ? old.id : next.id,
    issuer: isSameSecret ? old.issuer : undefined,
    signedInAt: keepsTokens ? old.signedInAt : undefined,
  };
}

export const loginView = (login: LoginSettings): UpstreamOAuth => ({
  grant: login.grant,
  clientId: login.clientId ?? null,
  hasSecret: login.secret !== undefined,
  scope: login.scope ?? null,
  secretIssuer: login.issuer ?? null,
  signedInAt: login.signedInAt ?? null,
});
