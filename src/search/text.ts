import { chardet } from 'jschardet';
import { LIMITS } from '../contract/limits.ts';
import { decode } from '../text/decode.ts';

/** No other encodings are considered, since a short text would often be taken for one of them. */
const DETECTION = {
  includeEncodings: ['utf-8', 'cp1252'],
  noMatchEncoding: 'utf-8',
  maxBytes: LIMITS.fileBytes,
};

// eslint-disable-next-line no-control-regex
const CONTROL = /[\x01-\x08\x0e-\x19\x1c-\x1f]/;

/** The detector's own verdict is not used: it calls a coloured log binary, and any text that starts with "BM". */
const isBinary = (text: string): boolean =>
  text.includes('\0') || (text.includes('\uFFFD') && CONTROL.test(text));

/** The text of a file to index, or null if it is binary. */
export function decodeText(bytes: Uint8Array): string | null {
  const text = decode(bytes, chardet.detect(bytes, DETECTION).encoding ?? undefined);
  return isBinary(text) ? null : text;
}
