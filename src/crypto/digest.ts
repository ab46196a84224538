import { Buffer } from 'node:buffer';
import { sha256 } from './sha256.ts';
import { canonicalJson } from './signer.ts';

/** A value with half a surrogate pair has no RFC 8785 form, so its JSON stands in. */
function textOf(value: object): string {
  try {
    return canonicalJson(value);
  } catch {
    return JSON.stringify(value);
  }
}

/** The hex SHA-256 of a value's RFC 8785 form. */
export const digestOf = (value: object): string => sha256(textOf(value));

/** The same, outside a transaction. A synchronous hash is a Node stream, and making one costs more than a short text does. */
export const digestOfAsync = async (value: object): Promise<string> =>
  Buffer.from(await crypto.subtle.digest('SHA-256', new TextEncoder().encode(textOf(value)))).toString('hex');
