/* eslint-disable no-control-regex -- a terminal's codes are made of them */

/** An object's first key, or a list of strings at the top. Elsewhere a backslash is more often a path's or LaTeX's. */
const HOLDS_JSON = /\{\s*"[^"\n]{0,256}"\s*:|^\s*\[[\s[]*"/;
/** The closing quote is optional, so that an unclosed string is not scanned again from each quote inside it. */
const STRING = /"[^"\\\n]*(?:\\.[^"\\\n]*)*"?/g;
const SHORT_ESCAPE = /\\(["\\/bfnrt])/g;
const ESCAPED: Partial<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const UNICODE_ESCAPE = /\\u([0-9a-fA-F]{4})/g;
/** Logs put JSON inside JSON's strings. */
const JSON_LAYERS = 3;

/** Colours and "erase to the end of the line", which may stand inside a word. Loggers also spell the escape out. */
const STYLE = /(?:(?:\x1b|\\0?33|\\x1[bB]|\\e|\^\[|#033|␛)\[|\x9b)[0-9;:]*[mK]/g;
/** Moves of the cursor, titles and links, and the short codes. */
const COMMAND = /(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b[ -/]*[0-~]/g;

/** `\uXXXX` is left for later, since it means the same outside JSON. A string that JSON would refuse stays as it is. */
function unescapeStrings(text: string, layers: number): string {
  if (layers === 0 || !text.includes('\\') || !HOLDS_JSON.test(text)) return text;
  return text.replace(STRING, (string) => {
    if (!string.includes('\\') || /\\(?!u[0-9a-fA-F]{4})/.test(string.replace(SHORT_ESCAPE, '')))
      return string;
    const plain = string.slice(1).replace(SHORT_ESCAPE, (_, letter: string) => ESCAPED[letter] ?? letter);
    return `"${unescapeStrings(plain, layers - 1)}`;
  });
}

/** A text as a person reads it: with its escapes undone, without a terminal's codes, and in NFC. */
export const readable = (text: string): string =>
  unescapeStrings(text, JSON_LAYERS)
    .replace(UNICODE_ESCAPE, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)))
    .replace(STYLE, '')
    .replace(COMMAND, ' ')
    .normalize('NFC');
