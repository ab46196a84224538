import { LRUCache } from 'lru-cache';
import { randomHex } from './ids.ts';
import { keyHashOf, readToken } from './oauth-tokens.ts';
import { sha256 } from './sha256.ts';
import { keysFor, type SigningSecrets } from './secrets.ts';
import { keyOfTag, tagOf } from './tags.ts';

export type CredentialKind = 'owner' | 'agent' | 'turn' | 'device';

interface Claims {
  kind: CredentialKind;
  workspace: string;
  /** Empty for an owner key. */
  agent: string;
}

/** A credential that this deployment made. Whether it is still good is for the object that stores its hash. */
export interface Credential extends Claims {
  hash: string;
  /** Set for an access token, which stands for its connection's key at one MCP endpoint, for a time. */
  access?: { endpoint: string; expiresMs: number };
}

// lh_<kind>_<workspace>.<agent>.<secret>.<tag>, in characters that a WebSocket subprotocol may hold.
const FORM =
  /^(lh_(owner|agent|turn|device)_(ws_[0-9a-f]{32})\.([a-z0-9_.-]{0,256})\.[0-9a-f]{64})\.([0-9a-f]{32})$/;

/** The token is shown once. Only the hash is stored. */
export function mintCredential(secrets: SigningSecrets, claims: Claims): { token: string; hash: string } {
  const body = `lh_${claims.kind}_${claims.workspace}.${claims.agent}.${randomHex()}${randomHex()}`;
  const [key] = keysFor(secrets, 'credential-tag');
  return { token: `${body}.${tagOf(body, key)}`, hash: sha256(body) };
}

function readAccessToken(secrets: SigningSecrets, token: string): Credential | undefined {
  const claims = readToken(secrets, 'access', token);
  if (!claims) return undefined;
  const { workspace, agent, endpoint, expiresMs } = claims;
  return { kind: 'agent', workspace, agent, hash: keyHashOf(claims), access: { endpoint, expiresMs } };
}

// A tag that matched a key always will. Whether the credential is still good is never kept.
const verified = new LRUCache<string, { key: Uint8Array; credential: Credential }>({ max: 10_000 });

/** Checks the tag, so that a made-up credential is refused without touching any object. */
export function readCredential(secrets: SigningSecrets, token: string): Credential | undefined {
  const keys = keysFor(secrets, 'credential-tag');
  const known = verified.get(token);
  if (known && keys.includes(known.key)) return known.credential;

  const [, body, kind, workspace, agent = '', tag] = FORM.exec(token) ?? [];
  if (!body || !workspace || !tag) return readAccessToken(secrets, token);
  const key = keyOfTag(keys, body, tag);
  if (!key) return undefined;
  const credential = { kind: kind as CredentialKind, workspace, agent, hash: sha256(body) };
  verified.set(token, { key, credential });
  return credential;
}
