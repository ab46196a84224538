// What verifying an audit export and verifying receipts have in common.
import canonicalize from 'canonicalize';
import { compactVerify, type createLocalJWKSet } from 'jose';
import type * as z from 'zod';
import { hex } from './wire.ts';

export type Keys = ReturnType<typeof createLocalJWKSet>;

/** Base64 leaves four bits of a signature's last character unused. With any of them set, it is not what was issued. */
const AS_ISSUED = /\.[\w-]{85}[AQgw]$/;

/** Makes a reader of one type of JWS. It gives the claims, or undefined unless these keys signed them as that type. */
export const claimsReader =
  <Claims>(type: string, schema: z.ZodType<Claims>) =>
  async (jws: string, keys: Keys): Promise<Claims | undefined> => {
    try {
      if (!AS_ISSUED.test(jws)) return undefined;
      const { payload, protectedHeader } = await compactVerify(jws, keys, { algorithms: ['EdDSA'] });
      if (protectedHeader.typ !== type) return undefined;
      return schema.parse(JSON.parse(new TextDecoder().decode(payload)));
    } catch {
      return undefined;
    }
  };

/** The SHA-256 of a value's RFC 8785 form, or null if it has no such form. */
export async function digestOf(value: object): Promise<string | null> {
  let canonical: string | undefined;
  try {
    canonical = canonicalize(value);
  } catch {
    return null;
  }
  return hex(new Uint8Array(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(canonical))));
}
