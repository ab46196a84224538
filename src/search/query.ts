import { readable } from './readable.ts';
import { tokens } from './terms.ts';

/** Terms that must stand next to each other, in this order. A plain word is a phrase of one. */
export type Phrase = string[];

/** What is in quotes, or else a run up to the next space. A quote that is never closed is ignored. */
const PART = /["“”„＂]([^"“”„＂]*)["“”＂]|[^\s"“”„＂,，、。]+/g;

/** The distinct phrases of a query, all of which a file must hold. There are no operators. */
export function parseQuery(query: string): Phrase[] {
  const phrases = Array.from(readable(query).matchAll(PART), ([whole, quoted]) =>
    Array.from(tokens(quoted ?? whole), ({ term }) => term),
  );
  const distinct = new Map(phrases.map((phrase) => [phrase.join(' '), phrase]));
  return [...distinct.values()].filter((phrase) => phrase.length > 0);
}
