import { EncryptJWT, jwtDecrypt } from 'jose';
import { LRUCache } from 'lru-cache';
import { keysFor, type SigningSecrets } from './secrets.ts';

type HeaderValues = Record<string, string>;

/** Spares each exchange a decryption. An entry serves only while its key is still one of the deployment's. */
const recent = new LRUCache<string, { key: Uint8Array; headers: HeaderValues }>({
  maxSize: 1024 * 1024,
  sizeCalculation: (_opened, name) => name.length,
});

/** Encrypts an upstream's headers for one URL, so that they open for no other. */
export const sealHeaders = (secrets: SigningSecrets, url: string, headers: HeaderValues): Promise<string> =>
  new EncryptJWT({ headers })
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
    .setAudience(url)
    .encrypt(keysFor(secrets, 'stored-headers')[0]);

/** Undefined if they were sealed under a secret that this deployment no longer has. */
export async function openHeaders(
  secrets: SigningSecrets,
  url: string,
  sealed: string,
): Promise<HeaderValues | undefined> {
  const keys = keysFor(secrets, 'stored-headers');
  const name = `${url} ${sealed}`;
  const known = recent.get(name);
  if (known && keys.includes(known.key)) return known.headers;
  for (const key of keys) {
    const opened = await jwtDecrypt<{ headers: HeaderValues }>(sealed, key, { audience: url }).catch(
      () => undefined,
    );
    if (!opened) continue;
    const { headers } = opened.payload;
    recent.set(name, { key, headers });
    return headers;
  }
  return undefined;
}
