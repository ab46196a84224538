import type { VNode } from 'preact';
import type { RefusalKind } from '../../client/index.ts';
import type { Counts, Stats } from '../../contract/audit.ts';
import { dateTime, number } from '../model/format.ts';
import { hrefWith } from '../state/address.ts';
import type { Tone } from '../ui/badge.tsx';
import { toneOfKind } from './events.tsx';

interface Series {
  label: string;
  note: string;
  tone: Tone;
  filter: { outcome: string; kind: RefusalKind | '' };
  of: (counts: Counts) => number;
}

const refusals = (kind: RefusalKind, label: string, note: string): Series => ({
  label,
  note,
  tone: toneOfKind(kind),
  filter: { outcome: '', kind },
  of: ({ kinds }) => kinds[kind],
});

const SERIES: Series[] = [
  refusals('authority', 'Denials', 'the agent was not allowed'),
  refusals('route', 'Route refusals', 'allowed, but the route was dead'),
  {
    label: 'Other refusals',
    note: 'flow, lineage, limits, bad requests',
    tone: 'quiet',
    filter: { outcome: 'refused', kind: '' },
    of: ({ outcomes, kinds }) => outcomes.refused - kinds.authority - kinds.route,
  },
  {
    label: 'Allowed',
    note: 'every step that went ahead',
    tone: 'good',
    filter: { outcome: 'allowed', kind: '' },
    of: ({ outcomes }) => outcomes.allowed,
  },
];

const HEIGHT = 40;
/** So that a single refusal is visible beside a thousand. */
const LEAST_BAR = 2;

/** A row for each series, each on its own scale: stacked, a flood of one kind would hide the others. */
export function Chart({ stats }: { stats: Stats }): VNode {
  const { buckets, bucket } = stats;
  const start = ({ at }: { at: string }): string => dateTime(Date.parse(at)).slice(0, -3);
  return (
    <div class="chart">
      {SERIES.map(({ label, note, tone, filter, of }) => {
        const peak = Math.max(0, ...buckets.map(of));
        const scale = `peak ${number(peak)} per ${bucket}`;
        return (
          <div class={`series ${tone}`} role="group" aria-label={label}>
            <div>
              <a href={hrefWith(filter)}>
                {label} <strong>{number(of(stats))}</strong>
              </a>
              <small class="muted">{note}</small>
            </div>
            <svg
              viewBox={`0 0 ${buckets.length} ${HEIGHT}`}
              preserveAspectRatio="none"
              role="img"
              aria-label={scale}
            >
              {buckets.map((counts, x) => {
                if (of(counts) === 0) return null;
                const height = Math.max(LEAST_BAR, (HEIGHT * of(counts)) / peak);
                return (
                  <rect x={x + 0.1} y={HEIGHT - height} width="0.8" height={height}>
                    <title>{`${start(counts)}: ${number(of(counts))}`}</title>
                  </rect>
                );
              })}
            </svg>
            <small class="muted">{scale}</small>
          </div>
        );
      })}
      <div class="series axis muted">
        <div>{[buckets[0], buckets.at(-1)].map((end) => end && <small>{start(end)}</small>)}</div>
      </div>
    </div>
  );
}
