import { offsetBefore } from './document.ts';
import type { Phrase } from './query.ts';
import { readable } from './readable.ts';
import { type Token, tokens } from './terms.ts';

const SNIPPET_CHARS = { before: 60, all: 200 };
/** How far an end of a snippet moves to fall between two words. */
const WORD_CHARS = 20;

function findPhrase(text: string, phrase: Phrase): number {
  const recent: Token[] = [];
  for (const token of tokens(text)) {
    if (recent.push(token) > phrase.length) recent.shift();
    if (phrase.every((term, index) => recent[index]?.term === term)) return recent[0]?.start ?? 0;
  }
  return 0;
}

/** One line of plain text from around the first place where a phrase stands. `terms` are the text's indexed ones. */
export function snippetOf(stored: string, terms: string, phrase: Phrase): string {
  const text = readable(stored);
  const from = offsetBefore(terms, phrase);
  const at = from + findPhrase(text.slice(from), phrase);
  const start = Math.max(0, Math.min(at - SNIPPET_CHARS.before, text.length - SNIPPET_CHARS.all));
  const end = start + SNIPPET_CHARS.all;
  // A cut may leave half of a surrogate pair.
  let line = text.slice(start, end).replace(/[\s\p{Cc}\p{Cs}]+/gu, ' ');
  if (start > 0) line = `…${line.replace(new RegExp(`^\\S{0,${WORD_CHARS}} `), '')}`;
  if (end < text.length) line = `${line.replace(new RegExp(` \\S{0,${WORD_CHARS}}$`), '')}…`;
  return line.trim();
}
