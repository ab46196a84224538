const MARKS: [encoding: string, ...bytes: number[]][] = [
  ['utf-8', 0xef, 0xbb, 0xbf],
  ['utf-16le', 0xff, 0xfe],
  ['utf-16be', 0xfe, 0xff],
];

/** Any bytes decode as Windows-1252, so there these are what tells a picture from a letter. */
// eslint-disable-next-line no-control-regex
const NOT_IN_TEXT = /[\x01-\x08\x0e-\x19\x1c-\x1f]/;

function decodeUnmarked(bytes: Uint8Array): string | null {
  try {
    return new TextDecoder('utf-8', { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    const text = new TextDecoder('windows-1252').decode(bytes);
    return NOT_IN_TEXT.test(text) ? null : text;
  }
}

/** A file's text: as its byte-order mark says, else as UTF-8, else as Windows-1252. Null if it is binary. */
export function decodeText(bytes: Uint8Array): string | null {
  const marked = MARKS.find(([, ...mark]) => mark.every((byte, index) => bytes[index] === byte));
  const text = marked ? new TextDecoder(marked[0]).decode(bytes) : decodeUnmarked(bytes);
  return text?.includes('\0') ? null : text;
}
