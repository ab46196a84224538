import type { VNode } from 'preact';
import type { Input } from '../../client/index.ts';
import { AuditFilters, type Bucket, BUCKETS_MS, OUTCOMES } from '../../contract/audit.ts';
import { Refusal, REFUSAL_KINDS } from '../../contract/refusals.ts';
import { ExportLog } from '../dialogs/export.tsx';
import { timeBefore } from '../model/format.ts';
import { Chart } from '../parts/chart.tsx';
import { Events } from '../parts/events.tsx';
import { href, type Query } from '../state/address.ts';
import { useOwner } from '../state/api.ts';
import { useLive } from '../state/live.ts';
import { DialogButton } from '../ui/dialog.tsx';
import { Chips, Choice, Exact, TimeFilter } from '../ui/filters.tsx';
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

const FILTERS: string[] = [...AuditFilters.keyof().options, 'underGrant', 'file', 'since', 'until'];
const WITH_A_FIELD = ['agent', 'type', 'outcome', 'kind', 'code', 'sessionId', 'traceId', 'since', 'until'];

const lengthMs = ({ bucket, buckets }: Period): number => buckets * BUCKETS_MS[bucket];

/** The service checks the values, and its refusal names the one at fault. */
function filtersIn(query: Query): Input<'listAudit'> {
  const given = Object.fromEntries(Object.entries(query).filter(([name]) => FILTERS.includes(name)));
  // To an investigator a revoke is an ending, though as a request it was allowed.
  return given.outcome === 'ended' ? { ...given, outcome: undefined, endings: true } : given;
}

/** Only the workspace's own lifetime is charted, which keeps the buckets few. */
const rangeOf = ({ since = '', until = '' }: Query, createdAt: string): Input<'getStats'> => ({
  since: Date.parse(since) > Date.parse(createdAt) ? since : createdAt,
  until: Date.parse(until) < Date.now() ? until : undefined,
});

export function AuditPage({ query }: PageProps): VNode {
  const { createdAt } = useOwner().workspace;
  const isRanged = Boolean(query.since ?? query.until);
  const period = isRanged ? undefined : PERIODS.get(query.period);
  const charted = period ?? LAST_HOUR;
  const stats = useLive(
    (api) =>
      api.getStats(
        isRanged
          ? rangeOf(query, createdAt)
          : { since: timeBefore(lengthMs(charted)), bucket: charted.bucket },
      ),
    [charted, query.since, query.until],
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
        <>
          {!isRanged && (
            <Choice
              name="period"
              label="Period"
              unset="Any time"
              options={[...PERIODS.keys()].map(String)}
              wordsFor={(name) => PERIODS.get(name)?.label ?? name}
            />
          )}
          <DialogButton label="Export" does="exportAudit" dialog={<ExportLog />} />
        </>
      }
    >
      <Panel
        title={isRanged ? 'The chosen time' : charted.label}
        about={`The whole workspace${isRanged && stats.data ? `, in whole ${stats.data.bucket}s` : ''}. Each row has its own scale.`}
      >
        <Loaded live={stats}>{(data) => <Chart stats={data} />}</Loaded>
      </Panel>
      <Panel title="Events" actions={isFiltered && <a href={href('audit')}>Clear filters</a>}>
        <div class="filters padded">
          <Exact name="agent" label="Agent" />
          <Exact name="type" label="Event type" />
          <Exact name="sessionId" label="Session id" />
          <Exact name="traceId" label="Run or trace" />
          <Choice name="outcome" label="Outcome" options={OUTCOMES} />
          <Choice name="kind" label="Kind of refusal" unset="Any kind" options={REFUSAL_KINDS} />
          <Choice name="code" label="Code" options={Refusal.shape.code.options.toSorted()} />
          <TimeFilter name="since" label="From" />
          <TimeFilter name="until" label="To" isEnd />
          <Chips names={FILTERS.filter((name) => !WITH_A_FIELD.includes(name))} />
        </div>
        <Events
          filter={filtersIn(query)}
          isInAddress
          withinMs={period && lengthMs(period)}
          empty={isFiltered ? <NoMatch /> : none}
        />
      </Panel>
    </Page>
  );
}
