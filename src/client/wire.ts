import type { Operation } from '../contract/operation.ts';
import { errorOf, fieldError } from './errors.ts';
import type { ClientOptions } from './options.ts';

const HEADER_TEXT = /^[\x20-\x7e]+$/;

export const hex = (bytes: Uint8Array): string =>
  Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');

/** Not `randomUUID`, which a page served over plain HTTP lacks. */
export const randomId = (): string => hex(crypto.getRandomValues(new Uint8Array(16)));

export function checkUrl(url: string): void {
  try {
    const { protocol, search, hash, username, password } = new URL(url);
    if (/^https?:$/.test(protocol) && !(search || hash || username || password)) return;
  } catch {
    // What does not parse is refused in the same words.
  }
  throw fieldError('url', 'must be a plain http or https URL, such as http://127.0.0.1:8787');
}

/** A URL would resolve these away, and the request would reach another route or another file. */
const isLostInUrl = (segment: string): boolean => ['', '.', '..'].includes(segment);

function encodeParameter(name: string, value: unknown): string {
  if (typeof value !== 'string') throw fieldError(name, 'must be a string');
  if (/\p{Cs}/u.test(value)) throw fieldError(name, 'must not hold half of a surrogate pair');
  // A file's path keeps its slashes. In anything else they are part of the value.
  const segments = name === 'path' ? value.replace(/^\/+|(?<!\/)\/+$/g, '').split('/') : [value];
  if (segments.some(isLostInUrl)) throw fieldError(name, 'must not be or hold an empty, "." or ".." segment');
  return segments.map(encodeURIComponent).join('/');
}

/** Fills in an operation's path, and returns the fields that are left for its query or body. */
export function fillPath(
  { url }: ClientOptions,
  { path }: Pick<Operation, 'path'>,
  input: object,
): { url: URL; fields: Record<string, unknown> } {
  const fields = new Map<string, unknown>(Object.entries(input).filter(([, value]) => value !== undefined));
  const filled = path.replace(/\{(\w+)\}/g, (_, name: string) => {
    const encoded = encodeParameter(name, fields.get(name));
    fields.delete(name);
    return encoded;
  });
  return { url: new URL(url.replace(/\/+$/, '') + filled), fields: Object.fromEntries(fields) };
}

/** The URL of an operation whose fields all travel in its path and query. */
export function urlWithQuery(client: ClientOptions, operation: Pick<Operation, 'path'>, input: object): URL {
  const { url, fields } = fillPath(client, operation, input);
  // The service reads an empty parameter as absent, which would make a conditional write an unconditional one.
  for (const name of ['ifMatch', 'ifNoneMatch'])
    if (name in fields && !fields[name]) throw fieldError(name, 'must not be empty');
  // A null is left out, so that a page's `next` can be passed back as it came.
  for (const [name, value] of Object.entries(fields))
    if (value !== null) url.searchParams.set(name, typeof value === 'string' ? value : JSON.stringify(value));
  return url;
}

/** Checked here, because the error that `fetch` throws for a bad header quotes the secret. */
export function tokenOf({ credential }: ClientOptions): string {
  const token = (credential as string | undefined)?.trim() ?? '';
  if (!HEADER_TEXT.test(token))
    throw errorOf('invalid_credential', 'The credential is missing, or holds characters that none has.');
  return token;
}

export function identityHeaders(client: ClientOptions): Record<string, string> {
  const { purpose } = client;
  if (purpose && !HEADER_TEXT.test(purpose))
    throw fieldError('purpose', 'must be printable ASCII to travel in a header; a turn takes any purpose');
  return { authorization: `Bearer ${tokenOf(client)}`, ...(purpose && { 'leasehold-purpose': purpose }) };
}

/** `JSON.stringify`, less its habit of turning what JSON cannot hold into null or `{}` without a word. */
export function toJson(value: unknown): string {
  try {
    return JSON.stringify(value, (_key, each: unknown) => {
      if (typeof each === 'number' && !Number.isFinite(each)) throw new TypeError(`it holds ${each}`);
      if (each instanceof Map || each instanceof Set) throw new TypeError('it holds a Map or a Set');
      return each;
    });
  } catch (thrown) {
    throw fieldError('body', `cannot be written as JSON: ${(thrown as Error).message}`);
  }
}
