import { LRUCache } from 'lru-cache';
import type { LoginSettings } from './settings.ts';

/** An upstream that wants a token. */
export interface Protected {
  name: string;
  url: string;
  login: LoginSettings;
}

export interface AccessToken {
  token: string;
  /** When to ask for the next. */
  renewMs: number;
  /** Whether the issuer had to be asked for it. */
  hasWaited: boolean;
}

export interface TokenOwner {
  /** Renews the token if it is due, or is still the one that the upstream has `rejected`. */
  getToken(upstream: Protected, rejected?: string): Promise<AccessToken>;
}

/** Spares a warm call the trip to the token's owner. Whether that call may leave is judged elsewhere. */
const recent = new LRUCache<string, AccessToken>({
  maxSize: 1024 * 1024,
  sizeCalculation: ({ token }) => token.length,
});

export async function tokenFor(
  owner: TokenOwner,
  upstream: Protected,
  rejected?: string,
): Promise<AccessToken> {
  // guard: new-sign-in-replaces-remembered-tokens
  const name = `${upstream.login.id} ${upstream.login.signedInAt ?? ''}`;
  const known = recent.get(name);
  if (known && known.token !== rejected && Date.now() < known.renewMs) return known;
  recent.delete(name);
  const fresh = await owner.getToken(upstream, rejected);
  recent.set(name, { ...fresh, hasWaited: false });
  return fresh;
}
