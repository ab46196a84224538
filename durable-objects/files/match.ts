import { createHash } from 'node:crypto';
import type { Phrase } from '../../src/search/query.ts';
import { pathsDownTo, type Root, subtree } from '../../src/search/roots.ts';

/** A root as one term of the index. No word of a file or a query can start with "§". */
const rootTerm = ({ path, scope }: Root): string =>
  `§${createHash('sha256').update(`${scope}:${path}`).digest('hex').slice(0, 32)}`;

/** Every root that holds a file, less the whole tree. */
export const rootTerms = (path: string): string =>
  [...pathsDownTo(path).slice(1).map(subtree), { path, scope: 'exact' } as const].map(rootTerm).join(' ');

const quoted = (text: string): string => `"${text.replaceAll('"', '""')}"`;

/** Makes FTS5 queries for the files inside these roots that hold some phrases. All text goes in as strings. */
export function matcher(roots: Root[]): (phrases: Phrase[]) => string {
  const isWholeTree = roots.some(({ path, scope }) => path === '' && scope === 'descendants');
  const inside = isWholeTree ? [] : [`(${roots.map(rootTerm).map(quoted).join(' OR ')})`];
  return (phrases) => [...inside, ...phrases.map((phrase) => quoted(phrase.join(' ')))].join(' AND ');
}
