import type { VNode } from 'preact';
import type { Bar, Client, Session } from '../../client/index.ts';
import { OpenSession, withBacklog } from '../dialogs/sessions.tsx';
import { count, matches } from '../model/format.ts';
import { conditionOf, CONDITIONS, despite } from '../model/sessions.ts';
import { PartialNote, SessionTable } from '../parts/sessions.tsx';
import { oneOf } from '../state/address.ts';
import { everything, liveSessions, recentSessions, type Sessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Badge, STATUSES } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Few } from '../ui/figures.tsx';
import { Chips, Choice, Find } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, LiveTable, times } from '../ui/table.tsx';
import { pairText } from '../ui/text.tsx';

const ENDED = ['revoked', 'moved', 'expired', 'closed'] as const;

type BarRow = Bar & { pair: string; open: Session[] };

const stillFlowing = ({ open }: BarRow): VNode =>
  open.length === 0 ? (
    <Badge tone="bad" label="stopped" />
  ) : (
    <div>
      <Badge tone="urgent" label="still flowing" />
      <Few of={open} show={withBacklog} />
    </div>
  );

const BAR_COLUMNS: Columns<BarRow> = {
  Pair: { cell: pairText, by: pairText },
  Mail: { cell: stillFlowing, by: ({ open }) => -open.length },
  'New sessions are refused with': ({ code }) => <code>{code}</code>,
  Barred: times(({ createdAt }) => createdAt),
};

async function readBars(api: Client): Promise<BarRow[]> {
  const bars = await everything(api, 'listBars');
  const live = bars.length > 0 ? await liveSessions(api) : [];
  return bars
    .map((bar) => ({ ...bar, pair: pairText(bar), open: despite([bar], live) }))
    .sort((a, b) => b.open.length - a.open.length);
}

export function SessionsPage({ query }: PageProps): VNode {
  const { from, to, family, endedBy, collaboration: collaborationId } = query;
  const filter = { from, to, family, endedBy, collaborationId };
  const [condition, status] = [oneOf(CONDITIONS, query.status), oneOf(ENDED, query.status)];
  const sessions = useLive<Sessions>(
    async (api) =>
      status
        ? { items: await everything(api, 'listSessions', { ...filter, status }), isPartial: false }
        : recentSessions(api, filter),
    [filter, status],
  );
  const bars = useLive(readBars);
  const shown = sessions.data?.items.filter(
    (session) =>
      (!condition || conditionOf(session) === condition) &&
      matches(query.find, session.from, session.to, session.id, session.route?.device),
  );
  const filters = (
    <>
      <Chips names={['from', 'to', 'family', 'collaboration', 'endedBy']} />
      <Choice
        name="status"
        label="Status"
        options={CONDITIONS}
        wordsFor={(option) => STATUSES[option].label}
      />
      <Find label="Find by agent, device or id" />
    </>
  );
  const noBars = (
    <Empty title="No pair is barred">
      Revoking a session bars its pair, so that the sender cannot simply open another.
    </Empty>
  );
  return (
    <Page
      title="Sessions"
      about="A session is a route from one agent to another’s device. Ending it stops the mail that is waiting on it."
      actions={
        <DialogButton
          label="Open a session"
          does="openSession"
          dialog={<OpenSession collaborationId={query.collaboration} />}
        />
      }
    >
      <Panel title={shown ? count(shown.length, 'session') : 'Sessions'} actions={filters}>
        <Loaded live={sessions}>
          {() => (
            <SessionTable
              sessions={shown ?? []}
              empty={Object.keys(query).length > 0 ? <NoMatch /> : undefined}
            />
          )}
        </Loaded>
        {sessions.data?.isPartial && <PartialNote />}
      </Panel>
      <Panel
        title="Barred pairs"
        about="These cannot open a session until an owner opens or approves one. One that an owner had opened before stays open."
      >
        <LiveTable
          live={bars}
          filter={({ pair }) => matches(query.find, pair)}
          columns={BAR_COLUMNS}
          rowKey="pair"
          empty={noBars}
        />
      </Panel>
    </Page>
  );
}
