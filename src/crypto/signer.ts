import { Buffer } from 'node:buffer';
import canonicalize from 'canonicalize';
import { calculateJwkThumbprint, CompactSign, type JWK } from 'jose';
import { keysFor, type SigningSecrets } from './secrets.ts';

interface KeyPair {
  privateKey: CryptoKey;
  publicJwk: JWK;
}

/** What precedes the 32-byte seed in the PKCS #8 form of an Ed25519 key (RFC 8410). */
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

const pairs = new WeakMap<Uint8Array, KeyPair>();

async function pairFrom(seed: Uint8Array): Promise<KeyPair> {
  const known = pairs.get(seed);
  if (known) return known;
  const privateKey = await crypto.subtle.importKey(
    'pkcs8',
    Buffer.concat([PKCS8_PREFIX, seed]),
    'Ed25519',
    true,
    ['sign'],
  );
  const { x } = (await crypto.subtle.exportKey('jwk', privateKey)) as JsonWebKey;
  const jwk = { kty: 'OKP', crv: 'Ed25519', x };
  const pair = {
    privateKey,
    publicJwk: { ...jwk, alg: 'EdDSA', use: 'sig', kid: await calculateJwkThumbprint(jwk) },
  };
  pairs.set(seed, pair);
  return pair;
}

/** The RFC 8785 form of a JSON value. */
export const canonicalJson = (value: object): string => canonicalize(value) ?? '';

/** A compact JWS over the RFC 8785 form of the claims. `typ` keeps one kind of statement from passing as another. */
export async function sign(secrets: SigningSecrets, typ: string, claims: object): Promise<string> {
  const { privateKey, publicJwk } = await pairFrom(keysFor(secrets, 'signature')[0]);
  return new CompactSign(new TextEncoder().encode(canonicalJson(claims)))
    .setProtectedHeader({ alg: 'EdDSA', kid: publicJwk.kid, typ })
    .sign(privateKey);
}

export async function publicKeys(secrets: SigningSecrets): Promise<{ keys: JWK[] }> {
  const all = await Promise.all(keysFor(secrets, 'signature').map(pairFrom));
  return { keys: all.map((pair) => pair.publicJwk) };
}
