import { type Bucket, BUCKETS_MS, type Counts, OUTCOMES, type Stats } from '../../src/contract/audit.ts';
import { timeText } from '../../src/contract/fields.ts';
import { refuseField } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { REFUSAL_KINDS } from '../../src/contract/refusals.ts';
import { addInto, startOf, type Tally, tallyByPeriod } from './periods.ts';
import type { Log } from './search.ts';

const BUCKETS = { chart: 200, most: 4000 } as const;

/** With no `log`, the ledger has never been written to. */
export function statsOf(log: Log | undefined, query: Checked<'getStats'>, nowMs: number): Stats {
  const recent = log?.blocks.openEvents() ?? [];
  const times = recent.map(({ at }) => Date.parse(at));
  const sinceMs = query.since
    ? Date.parse(query.since)
    : Math.min(log?.periods.earliestMs() ?? Infinity, ...times);
  // Another object's clock may be a little ahead of this one's.
  const untilMs = query.until ? Date.parse(query.until) : Math.max(nowMs, ...times);
  const bucket = query.bucket ?? suitable(untilMs - sinceMs);
  const widthMs = BUCKETS_MS[bucket];
  const [firstMs, lastMs] = [startOf(sinceMs, widthMs), startOf(untilMs, widthMs)];
  const length = sinceMs > untilMs ? 0 : (lastMs - firstMs) / widthMs + 1;
  if (length > BUCKETS.most)
    refuseField('since', `makes ${length} buckets of a ${bucket}, and the most is ${BUCKETS.most}`);

  const tallies = (length > 0 && log?.periods.tallies(widthMs, firstMs, lastMs)) || new Map<number, Tally>();
  for (const [startMs, tally] of tallyByPeriod(recent, widthMs)) addInto(tallies, startMs, tally);
  const starts = Array.from({ length }, (_, index) => firstMs + index * widthMs);
  const buckets = starts.map((startMs) => {
    const { total, outcomes, kinds } = summarise([tallies.get(startMs) ?? {}]);
    return { at: timeText(startMs), total, outcomes, kinds };
  });
  return { ...summarise(starts.map((startMs) => tallies.get(startMs) ?? {})), bucket, buckets };
}

const suitable = (spanMs: number): Bucket =>
  (['minute', 'hour'] as const).find((bucket) => spanMs <= BUCKETS.chart * BUCKETS_MS[bucket]) ?? 'day';

const zeros = <Name extends string>(names: readonly Name[]): Record<Name, number> =>
  Object.fromEntries(names.map((name) => [name, 0])) as Record<Name, number>;

function summarise(tallies: Tally[]): Counts & Pick<Stats, 'codes' | 'types'> {
  const sums = { total: 0, outcomes: zeros(OUTCOMES), kinds: zeros(REFUSAL_KINDS), codes: {}, types: {} };
  for (const [sort, count] of tallies.flatMap((tally) => Object.entries(tally))) {
    const [type = '', outcome = '', kind = '', code = ''] = sort.split(' ');
    const add = (counts: Tally, name: string): void => void (counts[name] = (counts[name] ?? 0) + count);
    sums.total += count;
    add(sums.types, type);
    add(sums.outcomes, outcome);
    // An ending may carry a route's code too, and is no refusal.
    if (outcome !== 'refused') continue;
    add(sums.kinds, kind);
    add(sums.codes, code);
  }
  return sums;
}
