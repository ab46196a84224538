import { asTyped } from './letters.ts';

/** A term of the index, and where its word starts in the text. */
export interface Token {
  term: string;
  start: number;
}

/** Scripts whose words are not set apart by spaces. Each character is a term, and a word is a phrase of them. */
const UNSPACED = ['Han', 'Hiragana', 'Katakana', 'Hangul', 'Thai', 'Lao', 'Khmer', 'Myanmar']
  .map((script) => String.raw`\p{sc=${script}}`)
  .join('')
  .concat('ーｰ〆');
/** What belongs to the character before it: marks, half-width voicing marks, soft hyphens and joiners. */
const ATTACHED = String.raw`[\p{M}\uff9e\uff9f\u00ad\u200c\u200d\u2060]{0,30}`;
const LETTER = String.raw`[[\p{L}\p{N}]--\p{Extended_Pictographic}]`;
/** A longer run, such as a hash, is several terms in a row. */
const TERM_LETTERS = 64;
/** A flag, a pictograph or the keycap of a sign. The marks of trade and copyright count only when they are asked to look like emoji. */
const EMOJI = String.raw`\p{RI}{2}|🏴[\u{e0020}-\u{e007f}]{1,8}|[\p{Extended_Pictographic}--[©®™]]|[©®™](?=\ufe0f)|\u20e3`;

const WORD = new RegExp(
  String.raw`(?:[${LETTER}--[${UNSPACED}]]${ATTACHED}){1,${TERM_LETTERS}}|${LETTER}${ATTACHED}|${EMOJI}`,
  'gv',
);
const IS_EMOJI = /^(?:[\p{RI}\p{Extended_Pictographic}]|\u20e3)/u;
const PLAIN = /^[A-Za-z0-9]+$/;
/** Accents, the optional vowel points of Hebrew and Arabic, and what is invisible. */
const IGNORED = /[\u0300-\u036f]|[\u0591-\u05c7]|[\u064b-\u0652]|\u0640|\p{Default_Ignorable_Code_Point}/gu;

/** One spelling for all the ways to write a word. A ligature or a fraction may be several terms. */
function fold(word: string): string[] {
  if (IS_EMOJI.test(word)) return [word];
  // Going through upper case is what brings "ß" and "ss", or the two Greek sigmas, together.
  const cased = word.normalize('NFKD').replace(IGNORED, '').toLowerCase().toUpperCase().toLowerCase();
  return asTyped(cased).normalize('NFC').match(WORD) ?? [];
}

/** The terms of a `readable` text. Files and queries both go through here, which is what makes them meet. */
export function* tokens(text: string): Generator<Token> {
  const folded = new Map<string, string[]>();
  for (const { 0: word, index: start } of text.matchAll(WORD)) {
    let terms = folded.get(word);
    if (!terms) folded.set(word, (terms = PLAIN.test(word) ? [word.toLowerCase()] : fold(word)));
    for (const term of terms) yield { term, start };
  }
}
