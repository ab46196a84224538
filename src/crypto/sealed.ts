import { EncryptJWT, jwtDecrypt } from 'jose';
import { keysFor, type SigningSecrets, type Use } from './secrets.ts';

/** Encrypts a value so that it opens only for the same use and audience. */
export const seal = (secrets: SigningSecrets, use: Use, audience: string, value: object): Promise<string> =>
  new EncryptJWT({ ...value })
    .setProtectedHeader({ alg: 'dir', enc: 'A256GCM' })
    .setAudience(audience)
    .encrypt(keysFor(secrets, use)[0]);

/** Undefined if it was sealed under a secret that this deployment no longer has. */
export async function unseal<Value>(
  secrets: SigningSecrets,
  use: Use,
  audience: string,
  sealed: string,
): Promise<Value | undefined> {
  for (const key of keysFor(secrets, use)) {
    const opened = await jwtDecrypt<Value>(sealed, key, { audience }).catch(() => undefined);
    if (opened) return opened.payload;
  }
  return undefined;
}
