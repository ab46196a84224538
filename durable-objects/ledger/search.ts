import type { AuditEvent } from '../../src/contract/audit.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Database } from '../storage/database.ts';
import { rowAfter } from '../storage/pages.ts';
import type { Blocks } from './blocks.ts';
import { readEvents } from './chain.ts';
import type { Periods } from './periods.ts';
import type { AuditQuery } from './protocol.ts';
import { type Question, questionsOf } from './questions.ts';
import { INDEXED, matchEach, type Term, valueOf } from './terms.ts';

/** What one page may read and hold. Past either it comes back short, with a `next`. */
export const PAGE = { blocks: 256, chars: 4 * 1024 * 1024 } as const;

export interface Log {
  db: Database;
  blocks: Blocks;
  periods: Periods;
}

interface Search {
  wanted: Term[];
  questions: Question[];
  sinceMs: number;
  untilMs: number;
  fromSeq: number;
  toSeq: number;
  descending: boolean;
}

interface Span {
  firstSeq: number;
  lastSeq: number;
}

const NO_END = Number.MAX_SAFE_INTEGER;

export function listEvents(log: Log, query: AuditQuery): Page<AuditEvent> {
  const search = searchOf(query);
  const spans = candidates(log, search);
  const items: AuditEvent[] = [];
  let chars = 0;
  for (const { firstSeq } of spans.slice(0, PAGE.blocks)) {
    for (const event of matching(log.blocks.linesOf(firstSeq), search)) {
      if (items.length === query.limit || chars > PAGE.chars)
        return { items, next: String(items.at(-1)?.seq) };
      items.push(event);
      chars += JSON.stringify(event.details).length;
    }
  }
  const lastRead = spans.length > PAGE.blocks ? spans[PAGE.blocks - 1] : undefined;
  return { items, next: lastRead ? String(search.descending ? lastRead.firstSeq : lastRead.lastSeq) : null };
}

function searchOf(query: AuditQuery): Search {
  const after = rowAfter(query);
  const descending = query.order === 'desc';
  return {
    wanted: INDEXED.flatMap((field) => (query[field] === undefined ? [] : [[field, query[field]]])),
    questions: questionsOf(query),
    sinceMs: query.since === undefined ? 0 : Date.parse(query.since),
    untilMs: query.until === undefined ? NO_END : Date.parse(query.until),
    fromSeq: descending ? 1 : after + 1,
    toSeq: descending && query.after !== undefined ? after - 1 : NO_END,
    descending,
  };
}

/** The blocks that may hold a match, in the order to read them: those that the indexes name, and the open one. */
function candidates({ db, blocks, periods }: Log, search: Search): Span[] {
  const { wanted, questions, sinceMs, untilMs, fromSeq, toSeq, descending } = search;
  const timed = sinceMs > 0 || untilMs < NO_END;
  const { first, last } = timed ? periods.blocksBetween(sinceMs, untilMs) : { first: 0, last: NO_END };
  const match = matchEach([...wanted.map((term) => [term]), ...questions.map(({ terms }) => terms)]);
  const [source, key, ...terms] = match
    ? ['block_terms(?) CROSS JOIN blocks ON first_seq = block_terms.rowid', 'block_terms.rowid', match]
    : ['blocks', 'first_seq'];
  const sealed = db.all<Span>(
    `SELECT first_seq AS firstSeq, last_seq AS lastSeq FROM ${source}
     WHERE ${key} BETWEEN CAST(? AS INTEGER) AND CAST(? AS INTEGER) AND sealed AND latest_ms >= ? AND earliest_ms <= ?
     ORDER BY ${key} ${descending ? 'DESC' : 'ASC'} LIMIT ?`,
    ...terms,
    ...[Math.max(first, blocks.holding(fromSeq)), Math.min(last, toSeq), sinceMs, untilMs, PAGE.blocks + 1],
  );
  const open = blocks.open();
  if (!open || open.firstSeq > toSeq) return sealed;
  return descending ? [open, ...sealed] : [...sealed, open];
}

function matching(
  lines: string[],
  { wanted, questions, sinceMs, untilMs, fromSeq, toSeq, descending }: Search,
): AuditEvent[] {
  // Looking for the text first spares most lines the parsing.
  const texts = wanted.map(([, value]) => `:${JSON.stringify(value)}`);
  const events = readEvents(lines.filter((line) => texts.every((text) => line.includes(text)))).filter(
    (event) => {
      const atMs = Date.parse(event.at);
      const inRange = event.seq >= fromSeq && event.seq <= toSeq && atMs >= sinceMs && atMs <= untilMs;
      const hasValues = wanted.every(([field, value]) => valueOf(event, field) === value);
      return inRange && hasValues && questions.every(({ test }) => test(event));
    },
  );
  return descending ? events.reverse() : events;
}
