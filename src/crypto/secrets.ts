import { hkdfSync } from 'node:crypto';

export interface SigningSecrets {
  SIGNING_SECRET?: string;
  SIGNING_SECRET_PREVIOUS?: string;
}

/** What a derived key is for. Each use has its own key, so that nothing made for one passes as another. */
export type Use = 'credential-tag' | 'signature' | 'stored-headers' | 'upstream-login' | 'webhook' | 'handle';

const derived = new Map<string, Uint8Array>();

function derive(secret: string, use: Use): Uint8Array {
  const name = `${use} ${secret}`;
  let key = derived.get(name);
  if (!key) derived.set(name, (key = new Uint8Array(hkdfSync('sha256', secret, 'leasehold', use, 32))));
  return key;
}

/** The key to make new things with, followed during a rotation by the one that old things were made with. */
export function keysFor(secrets: SigningSecrets, use: Use): [current: Uint8Array, ...previous: Uint8Array[]] {
  const { SIGNING_SECRET: current, SIGNING_SECRET_PREVIOUS: previous } = secrets;
  if (!current) throw new Error('SIGNING_SECRET is not set');
  return previous ? [derive(current, use), derive(previous, use)] : [derive(current, use)];
}
