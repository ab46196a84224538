import { createHmac, timingSafeEqual } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { randomHex } from './ids.ts';
import { sha256 } from './sha256.ts';
import { keysFor, type SigningSecrets } from './secrets.ts';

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
}

// lh_<kind>_<workspace>.<agent>.<secret>.<tag>, in characters that a WebSocket subprotocol may hold.
const FORM =
  /^(lh_(owner|agent|turn|device)_(ws_[0-9a-f]{32})\.([a-z0-9_.-]{0,256})\.[0-9a-f]{64})\.([0-9a-f]{32})$/;

export const tagOf = (body: string, key: Uint8Array): string =>
  createHmac('sha256', key).update(body).digest('hex').slice(0, 32);

const encoder = new TextEncoder();
const equalInLength = (a: string, b: string): boolean =>
  timingSafeEqual(encoder.encode(a), encoder.encode(b));

/** Compares in a time that says nothing about where they differ. */
export const isSameSecret = (given: string, known: string): boolean =>
  equalInLength(sha256(given), sha256(known));

/** The token is shown once. Only the hash is stored. */
export function mintCredential(secrets: SigningSecrets, claims: Claims): { token: string; hash: string } {
  const body = `lh_${claims.kind}_${claims.workspace}.${claims.agent}.${randomHex()}${randomHex()}`;
  const [key] = keysFor(secrets, 'credential-tag');
  return { token: `${body}.${tagOf(body, key)}`, hash: sha256(body) };
}

// A tag that matched a key always will. Whether the credential is still good is never kept.
const verified = new LRUCache<string, { key: Uint8Array; credential: Credential }>({ max: 10_000 });

/** Checks the tag, so that a made-up credential is refused without touching any object. */
export function readCredential(secrets: SigningSecrets, token: string): Credential | undefined {
  const keys = keysFor(secrets, 'credential-tag');
  const known = verified.get(token);
  if (known && keys.includes(known.key)) return known.credential;

  const [, body, kind, workspace, agent = '', tag] = FORM.exec(token) ?? [];
  if (!body || !workspace || !tag) return undefined;
  const key = keys.find((each) => equalInLength(tag, tagOf(body, each)));
  if (!key) return undefined;
  const credential = { kind: kind as CredentialKind, workspace, agent, hash: sha256(body) };
  verified.set(token, { key, credential });
  return credential;
}
