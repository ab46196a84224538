import type { Log } from './search.ts';

const BLOCKS_AT_ONCE = 100;

export function pruningDueMs({ db, blocks }: Log, keptMs: number): number | null {
  const writtenMs = blocks.oldestWrittenMs();
  if (writtenMs === null) return null;
  return db.bytes > db.mostBytes ? 0 : Math.ceil(writtenMs + keptMs);
}

/** Drops the oldest blocks while they are too old or the log is too large. */
export function prune(log: Log, keptMs: number, nowMs: number): void {
  const { blocks, periods } = log;
  const isDue = (): boolean => (pruningDueMs(log, keptMs) ?? Infinity) <= nowMs;
  for (let dropped = 0; dropped < BLOCKS_AT_ONCE && isDue(); dropped++) blocks.dropOldest(nowMs);
  periods.dropPruned(blocks.anchor().seq, blocks.oldestWrittenMs() ?? nowMs);
  blocks.cursors.prune(nowMs);
}
