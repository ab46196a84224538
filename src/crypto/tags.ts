import { createHmac, timingSafeEqual } from 'node:crypto';
import { sha256 } from './sha256.ts';

export const tagOf = (body: string, key: Uint8Array): string =>
  createHmac('sha256', key).update(body).digest('hex').slice(0, 32);

const encoder = new TextEncoder();
const equalInLength = (a: string, b: string): boolean =>
  timingSafeEqual(encoder.encode(a), encoder.encode(b));

/** The key that made a tag of 32 hex digits, if one of these did. */
export const keyOfTag = (keys: Uint8Array[], body: string, tag: string): Uint8Array | undefined =>
  keys.find((key) => equalInLength(tag, tagOf(body, key)));

/** Compares in a time that says nothing about where they differ. */
export const isSameSecret = (given: string, known: string): boolean =>
  equalInLength(sha256(given), sha256(known));
