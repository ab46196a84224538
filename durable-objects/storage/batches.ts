import { asFailure, ok } from '../../src/contract/refusals.ts';
import { logFault } from '../faults.ts';
import { CALLS_AT_ONCE, MOST_ASKED } from '../objects.ts';
import type { Database } from './database.ts';

/** The most that one run of a job takes on. Deployed, the clock stands still while code runs, so counts bound it. */
export const BATCH = { rows: 500, bytes: 4 * 1024 * 1024, calls: CALLS_AT_ONCE } as const;

/** How long a row that could not be handled waits before it is tried again. */
const SET_ASIDE_MS = 3_600_000;

/** Handles each row by itself, so that one bad row is set aside and holds up none of the rest. */
export function eachRow<Row>(
  db: Database,
  rows: Row[],
  handle: (row: Row) => void,
  setAside: (row: Row, untilMs: number) => void,
): void {
  for (const row of rows) {
    try {
      db.transaction(() => handle(row));
    } catch (fault) {
      logFault('a stored row', fault);
      setAside(row, Date.now() + SET_ASIDE_MS);
    }
  }
}

/** For questions that change nothing. It is not `complete` if one went unanswered, or there were too many to ask. */
export async function askEach<Item, Answer>(
  items: Item[],
  ask: (item: Item) => Promise<Answer>,
): Promise<{ answers: Answer[]; complete: boolean }> {
  const answers: Answer[] = [];
  for (let at = 0; at < Math.min(items.length, MOST_ASKED); at += BATCH.calls) {
    const results = await Promise.all(
      items.slice(at, at + BATCH.calls).map((item) => ask(item).then(ok, asFailure)),
    );
    answers.push(...results.flatMap((result) => (result.ok ? [result.value] : [])));
  }
  return { answers, complete: answers.length === items.length };
}
