import type { Hit } from '../../src/contract/files.ts';
import type { Phrase } from '../../src/search/query.ts';
import { type Corpus, score } from '../../src/search/rank.ts';
import type { Root } from '../../src/search/roots.ts';
import { snippetOf } from '../../src/search/snippet.ts';
import { decodeText } from '../../src/search/text.ts';
import type { Database } from '../storage/database.ts';
import { FileStore } from './file-store.ts';
import { matcher } from './match.ts';
import type { Search } from './protocol.ts';
import { SearchIndex } from './search-index.ts';
import { spans, within } from './spans.ts';
import { WEIGHTS } from './weights.ts';
import type { Work } from './work-limit.ts';

interface Match {
  id: number;
  path: string;
  write: number;
  size: number;
  length: number;
  /** A JSON object of the query's terms that the file repeats. */
  repeats: string;
}

type Scored = Match & Pick<Hit, 'score'>;
export type Found = Scored & Hit;

const MATCHING = 'search CROSS JOIN visible_files ON id = search.rowid WHERE search MATCH ?';

/** A common word may be in more files than the object's memory has room for, so only the best so far are kept. */
export const MATCHES_AT_ONCE = 256;

const NEXT_MATCHES = `SELECT id, path, write, size, length,
    (SELECT json_group_object(term.value, repeats ->> ('$."' || term.value || '"')) FROM json_each(?) AS term) AS repeats
  FROM ${MATCHING} AND search.rowid > CAST(? AS INTEGER) ORDER BY search.rowid LIMIT ${MATCHES_AT_ONCE}`;

/** The file's id, unless it has been replaced, removed or hidden since it was matched. */
export const currentId = (db: Database, { path, write }: Match): number | null =>
  db.number('SELECT id FROM visible_files WHERE path = ? AND write = ?', path, write);

/**
 * The roots are part of every query here. FTS5's own `bm25()` is not used: it draws on the whole index, so its scores
 * would tell a caller about files that it cannot see. Other calls run between the steps of a long search.
 */
export async function findHits(
  db: Database,
  { roots, phrases, limit }: Search,
  work: Work,
): Promise<Found[]> {
  // guard: search-stays-in-its-roots
  const holdingAll = matcher(roots);
  const terms = [...new Set(phrases.flat())];
  work.add(WEIGHTS.roots(roots.length) + WEIGHTS.rows(roots.length * terms.length));
  if (phrases.length === 0) return [];
  const firstBatches = new Map<string, Match[]>();
  for (const query of holdingAll(phrases))
    firstBatches.set(query, await nextMatches(db, query, terms, -1, work));
  const matched = [...firstBatches.values()].flat().length;
  if (matched === 0) return [];

  const holding: number[] = [];
  // guard: scores-come-from-the-roots
  const corpus = { ...measure(db, roots), holding };
  work.add(WEIGHTS.rows(corpus.files));
  const isCounted =
    phrases.length === 1 && [...firstBatches.values()].every((batch) => batch.length < MATCHES_AT_ONCE);
  for (const phrase of phrases)
    holding.push(isCounted ? matched : await countMatches(db, holdingAll([phrase]), work));

  let best: Scored[] = [];
  for (const [query, first] of firstBatches) {
    for (let matches = first; matches.length > 0;) {
      best = matches
        .map((match) => ({ ...match, score: score(corpus, match.length, frequencies(match, phrases)) }))
        .concat(best)
        .sort((a, b) => b.score - a.score || (a.path < b.path ? -1 : 1))
        .slice(0, limit);
      const lastOfFull = matches[MATCHES_AT_ONCE - 1];
      matches = lastOfFull ? await nextMatches(db, query, terms, lastOfFull.id, work) : [];
    }
  }
  return withSnippets(db, best, phrases[holding.indexOf(Math.min(...holding))] ?? [], work);
}

async function countMatches(db: Database, queries: string[], work: Work): Promise<number> {
  let all = 0;
  for (const query of queries) {
    const count = db.number(`SELECT count(*) FROM ${MATCHING}`, query) ?? 0;
    all += count;
    await work.step(WEIGHTS.rows(count));
  }
  return all;
}

async function nextMatches(
  db: Database,
  query: string,
  terms: string[],
  afterId: number,
  work: Work,
): Promise<Match[]> {
  const matches = db.all<Match>(NEXT_MATCHES, JSON.stringify(terms), query, afterId);
  const bytes = matches.reduce((sum, { size }) => sum + size, 0);
  await work.step(WEIGHTS.rows(matches.length * (1 + terms.length)) + WEIGHTS.score(bytes, terms.length));
  return matches;
}

async function withSnippets(db: Database, best: Scored[], phrase: Phrase, work: Work): Promise<Found[]> {
  const [files, index] = [new FileStore(db), new SearchIndex(db)];
  // By path, since a file that is reindexed during the search can be matched under both its ids.
  const found = new Map<string, Found>();
  for (const match of best) {
    const id = currentId(db, match);
    if (id === null) continue;
    const snippet = snippetOf(decodeText(files.content(id)), index.termsOf(id), phrase);
    found.set(match.path, { ...match, snippet });
    await work.step(WEIGHTS.snippet(match.size));
  }
  return [...found.values()];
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
