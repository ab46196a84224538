import type { AuditContext } from '../../src/contract/audit-context.ts';
import { timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuseField } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { readEvents, splitLines } from './chain.ts';
import type { ChainLink, Excerpt, Extent } from './protocol.ts';
import { listEvents, type Log } from './search.ts';

const EXCERPT_CHARS = 2 * 1024 * 1024;

function checkRange({ after = 0, through = after }: Checked<'exportAudit'>, headSeq: number): void {
  if (after > headSeq) refuseField('after', `is past the newest event, which is ${headSeq}`);
  if (through > headSeq) refuseField('through', `is past the newest event, which is ${headSeq}`);
  if (through < after) refuseField('through', 'must not be below after');
}

export function extentOf({ blocks }: Log, range: Checked<'exportAudit'>): Extent {
  const [anchor, head] = [blocks.anchor(), blocks.head()];
  checkRange(range, head.seq);
  const { after = anchor.seq, through = head.seq } = range;
  if (Math.min(after, through) < anchor.seq) refusePruned(anchor);
  if (after === anchor.seq) return { start: anchor, through };
  const firstSeq = blocks.holding(after);
  return { start: linkOf(blocks.linesOf(firstSeq)[after - firstSeq]), through };
}

/**
 * Whether this key's export from as far back was logged lately. Without this, a program that exports each new event
 * would always find one: that of its own last export.
 */
export function isOnRecord(log: Log, { type, keyId }: AuditContext, after: number, nowMs: number): boolean {
  const since = timeText(nowMs - LIMITS.exportLoggedSeconds * 1000);
  const [last] = listEvents(log, { type, keyId, outcome: 'allowed', since, order: 'desc', limit: 1 }).items;
  // guard: polled-export-is-logged-once
  return last !== undefined && Number(last.details.after) <= after;
}

export function excerptOf({ db, blocks }: Log, after: number, through: number): Excerpt {
  if (after < blocks.anchor().seq) refusePruned(blocks.anchor());
  const rows = db.batch<ChainLink & { firstSeq: number; lines: string }>(
    EXCERPT_CHARS,
    ({ lines }) => lines.length,
    'SELECT first_seq AS firstSeq, last_seq AS seq, hash, lines FROM blocks WHERE first_seq BETWEEN ? AND ? ORDER BY first_seq LIMIT 32',
    blocks.holding(after + 1),
    through,
  );
  const parts = rows.map(({ firstSeq, seq, hash, lines }): Excerpt => {
    if (firstSeq > after && seq <= through) return { lines, end: { seq, hash } };
    const some = splitLines(lines).slice(Math.max(0, after + 1 - firstSeq), through + 1 - firstSeq);
    return { lines: some.map((line) => `${line}\n`).join(''), end: linkOf(some.at(-1)) };
  });
  const end = parts.at(-1)?.end;
  if (!end || end.seq <= after) throw new Error(`the log has no event after ${after}`);
  return { lines: parts.map(({ lines }) => lines).join(''), end };
}

function refusePruned({ seq }: ChainLink): never {
  refuse('not_found', `The events through ${seq} have been pruned.`, { prunedThrough: seq });
}

function linkOf(line = ''): ChainLink {
  const [event] = readEvents([line]);
  if (!event) throw new Error('a stored event is damaged');
  return { seq: event.seq, hash: event.hash };
}
