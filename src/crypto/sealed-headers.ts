import { LRUCache } from 'lru-cache';
import { seal, unseal } from './sealed.ts';
import { keysFor, type SigningSecrets } from './secrets.ts';

type HeaderValues = Record<string, string>;

/** Spares each exchange a decryption. An entry serves only while the deployment has the keys that it had then. */
const recent = new LRUCache<string, { keys: Uint8Array[]; headers: HeaderValues }>({
  maxSize: 1024 * 1024,
  sizeCalculation: (_opened, name) => name.length,
});

/** Encrypts an upstream's headers for one URL, so that they open for no other. */
export const sealHeaders = (secrets: SigningSecrets, url: string, headers: HeaderValues): Promise<string> =>
  seal(secrets, 'stored-headers', url, { headers });

/** Undefined if they were sealed under a secret that this deployment no longer has. */
export async function openHeaders(
  secrets: SigningSecrets,
  url: string,
  sealed: string,
): Promise<HeaderValues | undefined> {
  const keys = keysFor(secrets, 'stored-headers');
  const name = `${url} ${sealed}`;
  const known = recent.get(name);
  if (known?.keys.every((key) => keys.includes(key))) return known.headers;
  const { headers } = (await unseal<{ headers: HeaderValues }>(secrets, 'stored-headers', url, sealed)) ?? {};
  if (headers) recent.set(name, { keys, headers });
  return headers;
}
