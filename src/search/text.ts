import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';

/** Bytes as text: by their byte-order mark, else as UTF-8. A byte that does not fit becomes U+FFFD. */
export const decodeText = (bytes: Uint8Array): string => legacyHookDecode(bytes);

// eslint-disable-next-line no-control-regex
const CONTROL = /[\x01-\x08\x0e-\x19\x1c-\x1f]/;

/** A picture or an archive, which is not worth indexing. */
export const isBinary = (text: string): boolean =>
  text.includes('\0') || (text.includes('\uFFFD') && CONTROL.test(text));

/** The first line that was not text, or 0. */
export const unreadableLine = (text: string): number =>
  text.slice(0, text.search(/[\0\uFFFD]/) + 1).match(/\n|.$/gs)?.length ?? 0;
