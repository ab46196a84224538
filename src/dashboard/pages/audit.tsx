import type { VNode } from 'preact';
import type { Input } from '../../client/index.ts';
import { AuditFilters, type Bucket, BUCKETS_MS, OUTCOMES } from '../../contract/audit.ts';
import { Refusal, REFUSAL_KINDS } from '../../contract/refusals.ts';
import { timeBefore } from '../model/format.ts';
import { Chart } from '../parts/chart.tsx';
import { Events } from '../parts/events.tsx';
import { href, type Query } from '../state/address.ts';
import { useLive } from '../state/live.ts';
import { Chips, Choice, Exact } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';

interface Period {
  label: string;
  bucket: Bucket;
  buckets: number;
}

const LAST_HOUR: Period = { label: 'Last hour', bucket: 'minute', buckets: 60 };
const PERIODS = new Map<string | undefined, Period>([
  ['hour', LAST_HOUR],
  ['day', { label: 'Last 24 hours', bucket: 'hour', buckets: 24 }],
  ['week', { label: 'Last 7 days', bucket: 'hour', buckets: 7 * 24 }],
  ['quarter', { label: 'Last 90 days', bucket: 'day', buckets: 90 }],
]);

const FILTERS: string[] = AuditFilters.keyof().options;
const WITH_A_FIELD = ['agent', 'type', 'outcome', 'kind', 'code', 'sessionId', 'traceId'];

const lengthMs = ({ bucket, buckets }: Period): number => buckets * BUCKETS_MS[bucket];

/** The service checks the values, and its refusal names the one at fault. */
const filtersIn = (query: Query): Input<'listAudit'> =>
  Object.fromEntries(Object.entries(query).filter(([name]) => FILTERS.includes(name)));

export function AuditPage({ query }: PageProps): VNode {
  const period = PERIODS.get(query.period);
  const charted = period ?? LAST_HOUR;
  const stats = useLive(
    (api) => api.getStats({ since: timeBefore(lengthMs(charted)), bucket: charted.bucket }),
    [charted],
  );
  const isFiltered = Object.keys(query).length > 0;
  const none = (
    <Empty title="Nothing recorded yet">
      Every decision, refusal and ending arrives here within a few seconds. No payload or secret ever does.
    </Empty>
  );
  return (
    <Page
      title="Audit log"
      about="Every decision, refusal and ending, in a hash chain."
      actions={
        <Choice
          name="period"
          label="Period"
          unset="Any time"
          options={[...PERIODS.keys()].map(String)}
          wordsFor={(name) => PERIODS.get(name)?.label ?? name}
        />
      }
    >
      <Panel title={charted.label} about="The whole workspace. Each row has its own scale.">
        <Loaded live={stats}>{(data) => <Chart stats={data} />}</Loaded>
      </Panel>
      <Panel title="Events" actions={isFiltered && <a href={href('audit')}>Clear filters</a>}>
        <div class="filters padded">
          <Exact name="agent" label="Agent" />
          <Exact name="type" label="Event type" />
          <Exact name="sessionId" label="Session id" />
          <Exact name="traceId" label="Run or trace id" />
          <Choice name="outcome" label="Outcome" options={OUTCOMES} />
          <Choice name="kind" label="Kind of refusal" unset="Any kind" options={REFUSAL_KINDS} />
          <Choice name="code" label="Code" options={Refusal.shape.code.options.toSorted()} />
          <Chips names={FILTERS.filter((name) => !WITH_A_FIELD.includes(name))} />
        </div>
        <Events
          filter={filtersIn(query)}
          withinMs={period && lengthMs(period)}
          empty={isFiltered ? <NoMatch /> : none}
        />
      </Panel>
    </Page>
  );
}
