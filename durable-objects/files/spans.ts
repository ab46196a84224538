import { LIMITS } from '../../src/contract/limits.ts';
import type { Root } from '../../src/search/roots.ts';

/** Paths from the first up to, and not including, the second. */
type Span = [from: string, below: string];

/** The last code point, four bytes each, repeated past the longest path. */
const PAST_ALL = '\u{10ffff}'.repeat(LIMITS.pathBytes / 4 + 1);

/** What is inside a folder continues with "/", which sorts just before "0". */
function spansOf({ path, scope }: Root): Span[] {
  const itself: Span = [path, `${path}\x01`];
  if (scope === 'exact') return [itself];
  return path === '' ? [['', PAST_ALL]] : [itself, [`${path}/`, `${path}0`]];
}

/** The binding for `within`. The roots must not overlap. */
export const spans = (...roots: Root[]): string => JSON.stringify(roots.flatMap(spansOf));

/** The rows of a table that lie in some roots, read from its index on `path` one span at a time. */
export const within = (table: string): string =>
  `json_each(?) AS span CROSS JOIN ${table}
     ON ${table}.path >= span.value ->> 0 AND ${table}.path < span.value ->> 1`;
