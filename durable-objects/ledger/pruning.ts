import { BUCKETS_MS } from '../../src/contract/audit.ts';
import type { Log } from './search.ts';

const BLOCKS_AT_ONCE = 100;

/** Every session and spawned agent is a source, and their rows go only when blocks do, so many go at a time. */
const SOURCES_AT_ONCE = 50_000;

/** A source can repeat itself for as long as it can be restored to an earlier time, which is 30 days. */
const SOURCE_KEPT_MS = 31 * BUCKETS_MS.day;

export function pruningDueMs({ db, blocks }: Log, keptMs: number): number | null {
  const writtenMs = blocks.oldestWrittenMs();
  if (writtenMs === null) return null;
  return db.bytes > db.mostBytes ? 0 : Math.ceil(writtenMs + keptMs);
}

/** Drops the oldest blocks while they are too old or the log is too large. */
export function prune(log: Log, keptMs: number, nowMs: number): void {
  const { db, blocks, periods } = log;
  const isDue = (): boolean => (pruningDueMs(log, keptMs) ?? Infinity) <= nowMs;
  for (let dropped = 0; dropped < BLOCKS_AT_ONCE && isDue(); dropped++) blocks.dropOldest();
  periods.dropPruned(blocks.anchor().seq, blocks.oldestWrittenMs() ?? nowMs);
  db.run(
    'DELETE FROM sources WHERE name IN (SELECT name FROM sources WHERE heard_ms < ? LIMIT ?)',
    nowMs - SOURCE_KEPT_MS,
    SOURCES_AT_ONCE,
  );
}
