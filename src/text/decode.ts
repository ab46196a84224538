/** Bytes as text: by their byte-order mark, else in the encoding given, else as UTF-8. A bad byte becomes U+FFFD. */
export { legacyHookDecode as decode } from '@exodus/bytes/encoding-lite.js';
