import { sha256 } from './sha256.ts';
import { canonicalJson } from './signer.ts';

/** The hex SHA-256 of a value's RFC 8785 form. A value with half a surrogate pair has none, so its JSON stands in. */
export function digestOf(value: object): string {
  try {
    return sha256(canonicalJson(value));
  } catch {
    return sha256(JSON.stringify(value));
  }
}
