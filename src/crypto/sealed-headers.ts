import { EncryptJWT, jwtDecrypt } from 'jose';
import { keysFor, type SigningSecrets } from './secrets.ts';

type HeaderValues = Record<string, string>;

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
  for (const key of keysFor(secrets, 'stored-headers')) {
    const opened = await jwtDecrypt<{ headers: HeaderValues }>(sealed, key, { audience: url }).catch(
      () => undefined,
    );
    if (opened) return opened.payload.headers;
  }
  return undefined;
}
