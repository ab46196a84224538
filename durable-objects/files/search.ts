import type { Hit } from '../../src/contract/files.ts';
import type { Phrase } from '../../src/search/query.ts';
import { type Corpus, score } from '../../src/search/rank.ts';
import type { Root } from '../../src/search/roots.ts';
import { snippetOf } from '../../src/search/snippet.ts';
import { decodeText } from '../../src/search/text.ts';
import type { Database } from '../storage/database.ts';
import type { FileStore } from './file-store.ts';
import { matcher } from './match.ts';
import type { Search } from './protocol.ts';
import { spans, within } from './spans.ts';

interface Match {
  id: number;
  path: string;
  length: number;
  /** A JSON object of the query's terms that the file repeats. */
  repeats: string;
}

const MATCHING = 'search CROSS JOIN visible_files ON id = search.rowid WHERE search MATCH ?';

/** A common word may be in more files than the object's memory has room for, so only the best so far are kept. */
export const MATCHES_AT_ONCE = 1024;

const NEXT_MATCHES = `SELECT id, path, length,
    (SELECT json_group_object(term.value, repeats ->> ('$."' || term.value || '"')) FROM json_each(?) AS term) AS repeats
  FROM ${MATCHING} AND search.rowid > CAST(? AS INTEGER) ORDER BY search.rowid LIMIT ${MATCHES_AT_ONCE}`;

/**
 * The roots are part of every query here. FTS5's own `bm25()` is not used: it draws on the whole index, so its scores
 * would tell a caller about files that it cannot see.
 */
export function findHits(db: Database, fileStore: FileStore, { roots, phrases, limit }: Search): Hit[] {
  if (phrases.length === 0) return [];
  // guard: search-stays-in-its-roots
  const holdingAll = matcher(roots);
  const matchesAfter = (id: number): Match[] =>
    db.all(NEXT_MATCHES, JSON.stringify([...new Set(phrases.flat())]), holdingAll(phrases), id);
  let matches = matchesAfter(-1);
  if (matches.length === 0) return [];

  const holding = phrases.map((phrase) =>
    phrases.length === 1 && matches.length < MATCHES_AT_ONCE
      ? matches.length
      : (db.number(`SELECT count(*) FROM ${MATCHING}`, holdingAll([phrase])) ?? 0),
  );
  // guard: scores-come-from-the-roots
  const corpus = { ...measure(db, roots), holding };
  let best: (Match & { score: number })[] = [];
  while (matches.length > 0) {
    best = matches
      .map((match) => ({ ...match, score: score(corpus, match.length, frequencies(match, phrases)) }))
      .concat(best)
      .sort((a, b) => b.score - a.score || (a.path < b.path ? -1 : 1))
      .slice(0, limit);
    const lastOfFull = matches[MATCHES_AT_ONCE - 1];
    matches = lastOfFull ? matchesAfter(lastOfFull.id) : [];
  }

  const rarest = phrases[holding.indexOf(Math.min(...holding))] ?? [];
  return best.map(({ id, path, score }) => {
    const [terms = ''] = db.column<string>('SELECT terms FROM search WHERE rowid = ?', id);
    return { path, snippet: snippetOf(decodeText(fileStore.content(id)), terms, rarest), score };
  });
}

function measure(db: Database, roots: Root[]): Omit<Corpus, 'holding'> {
  const query = `SELECT count(length) AS files, total(length) AS length FROM ${within('visible_files')}`;
  return db.first(query, spans(...roots)) ?? { files: 0, length: 0 };
}

/** A phrase is taken to occur as often as its least frequent term. */
function frequencies({ repeats }: Match, phrases: Phrase[]): number[] {
  const counts = JSON.parse(repeats) as Record<string, number | null>;
  return phrases.map((phrase) => Math.min(...phrase.map((term) => counts[term] ?? 1)));
}
