import { sha256 } from '../../src/crypto/sha256.ts';
import type { Phrase } from '../../src/search/query.ts';
import { pathsDownTo, type Root, subtree } from '../../src/search/roots.ts';

/** A root as one term of the index. No word of a file or a query can start with "§". */
const rootTerm = ({ path, scope }: Root): string => `§${sha256(`${scope}:${path}`).slice(0, 32)}`;

/** Every root that holds a file, less the whole tree. */
export const rootTerms = (path: string): string =>
  [...pathsDownTo(path).slice(1).map(subtree), { path, scope: 'exact' } as const].map(rootTerm).join(' ');

/** An id has this many bits from each of its file's first folders, and then from the number of its write: 52 in all. */
const PLACE = { folders: 6, folderBits: 5, fileBits: 22 };

const hashBits = (text: string, bits: number): number =>
  parseInt(sha256(text).slice(0, 8), 16) >>> (32 - bits);

/**
 * An id beside those of the other files in the same folders. FTS5 keeps each term's files in order of id, so a search
 * inside a root then reads a few runs and leaps over the rest, however the writes were interleaved.
 */
export function placeFor(path: string, write: number): number {
  const folders = pathsDownTo(path).slice(1, -1);
  let place = 0;
  for (let depth = 0; depth < PLACE.folders; depth++)
    place = place * 2 ** PLACE.folderBits + hashBits(folders[depth] ?? '', PLACE.folderBits);
  return place * 2 ** PLACE.fileBits + (write % 2 ** PLACE.fileBits);
}

const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;

/** FTS5 looks at every branch of an OR for each file that it finds, so many roots make several queries. */
const ROOTS_A_QUERY = 50;

/** Makes FTS5 queries that between them find the files inside these roots that hold some phrases. All text goes in as strings. */
export function matcher(roots: Root[]): (phrases: Phrase[]) => string[] {
  const isWholeTree = roots.some(({ path, scope }) => path === '' && scope === 'descendants');
  const groups = Map.groupBy(roots.map(rootTerm).map(quoted), (_, index) =>
    Math.floor(index / ROOTS_A_QUERY),
  );
  const insides = isWholeTree ? [''] : Array.from(groups.values(), (group) => `(${group.join(' OR ')}) AND `);
  return (phrases) => {
    const holding = phrases.map((phrase) => quoted(phrase.join(' '))).join(' AND ');
    return insides.map((inside) => inside + holding);
  };
}
