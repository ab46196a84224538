import { utf8Length } from '../contract/json.ts';
import { LIMITS } from '../contract/limits.ts';

/** The strings of a value, as UTF-8 with a separator after each. */
export interface FlowText {
  bytes: Uint8Array;
  /** The bytes of the strings themselves, which is what counts toward an agent's limit. */
  size: number;
}

// UTF-8 has neither byte, and the two differ, so no run that crosses from one string to the next can match.
const SEPARATORS = { seen: 0xff, outgoing: 0xfe };

const ESCAPE = /\\(?:u([0-9a-fA-F]{4})|(["\\/bfnrt]))/g;
const ESCAPED: Partial<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t' };
const ESCAPE_LAYERS = 8;

/** All that an escape can come to take in: with each layer, five more characters of these. */
const MAY_BE_ESCAPED = new RegExp(`\\\\["/0-9a-fA-Fnrtu]{0,${5 * ESCAPE_LAYERS}}`, 'g');

const NONE: ReadonlySet<string> = new Set();
const encoder = new TextEncoder();
const decoder = new TextDecoder();

/** Tools put JSON inside strings, at times more than once over. This is the text with all of that undone. */
function unescaped(text: string): string {
  for (let layer = 0; layer < ESCAPE_LAYERS && text.includes('\\'); layer++) {
    const before = text;
    text = text.replace(ESCAPE, (_all, hex: string | undefined, letter: string) =>
      hex ? String.fromCharCode(parseInt(hex, 16)) : (ESCAPED[letter] ?? letter),
    );
    if (text === before) break;
  }
  return text;
}

const isInPair = (text: string, at: number): boolean => (text.codePointAt(at - 1) ?? 0) > 0xffff;

/** The parts of a text in which undoing escapes can make a new run. The rest would only be kept and scanned twice. */
function aroundEscapes(text: string): string[] {
  const spans: { start: number; end: number }[] = [];
  for (const { index, 0: escapes } of text.matchAll(MAY_BE_ESCAPED)) {
    const [start, end] = [index - LIMITS.flowRunBytes, index + escapes.length + LIMITS.flowRunBytes];
    const last = spans.at(-1);
    if (last && start <= last.end) last.end = end;
    else spans.push({ start: Math.max(0, start), end });
  }
  return spans.map(({ start, end }) =>
    text.slice(start - Number(isInPair(text, start)), end + Number(isInPair(text, end))),
  );
}

export const holdsARun = (text: string): boolean =>
  text.length >= LIMITS.flowRunBytes ||
  (text.length * 3 >= LIMITS.flowRunBytes && utf8Length(text) >= LIMITS.flowRunBytes);

/** Every string and key in a value that is long enough to hold a run. Bytes are read as UTF-8. */
function stringsOf(value: unknown): Set<string> {
  const strings = new Set<string>();
  for (const pending = [value]; pending.length > 0;) {
    const next = pending.pop();
    if (typeof next === 'string') {
      if (holdsARun(next)) strings.add(next);
    } else if (next instanceof Uint8Array || next instanceof ArrayBuffer) pending.push(decoder.decode(next));
    else if (Array.isArray(next)) for (const item of next) pending.push(item);
    else if (typeof next === 'object' && next)
      for (const entry of Object.entries(next)) pending.push(...entry);
  }
  return strings;
}

function join(strings: string[], separator: number): FlowText {
  const given = strings.map((text) => encoder.encode(text));
  const variants = strings.flatMap(aroundEscapes).flatMap((text) => {
    const plain = unescaped(text);
    return plain === text ? [] : [encoder.encode(plain)];
  });
  const parts = [...given, ...variants];
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length + 1, 0)).fill(separator);
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length + 1;
  }
  return { bytes, size: given.reduce((sum, part) => sum + part.length, 0) };
}

/** What to remember of an untrusted answer. */
export const seenText = (value: unknown): FlowText => join([...stringsOf(value)], SEPARATORS.seen);

/** What to scan of a request. A string that is exactly one of the handles is going back to where it came from. */
export const outgoingText = (value: unknown, handles = NONE): Uint8Array =>
  join(
    [...stringsOf(value)].filter((text) => !handles.has(text)),
    SEPARATORS.outgoing,
  ).bytes;

/** Cuts text into pieces that overlap, so that every run lies whole in one of them. */
export function piecesOf(bytes: Uint8Array, mostBytes: number): Uint8Array[] {
  const overlap = LIMITS.flowRunBytes - 1;
  const pieces = [];
  for (let start = 0; start + overlap < bytes.length; start += mostBytes - overlap)
    pieces.push(bytes.subarray(start, start + mostBytes));
  return pieces;
}
