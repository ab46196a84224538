import type { VNode } from 'preact';
import type { Bar } from '../../client/index.ts';
import { OpenSession } from '../dialogs/sessions.tsx';
import { count, matches } from '../model/format.ts';
import { conditionOf, CONDITIONS } from '../model/sessions.ts';
import { PartialNote, SessionTable } from '../parts/sessions.tsx';
import { oneOf } from '../state/address.ts';
import { everything, recentSessions, type Sessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { STATUSES } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Chips, Choice, Find } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, LiveTable } from '../ui/table.tsx';
import { Ago, pairText } from '../ui/text.tsx';

const ENDED = ['revoked', 'moved', 'expired', 'closed'] as const;

const BAR_COLUMNS: Columns<Bar> = {
  Pair: pairText,
  'Refused with': ({ code }) => <code>{code}</code>,
  Barred: ({ createdAt }) => <Ago at={createdAt} />,
};

export function SessionsPage({ query }: PageProps): VNode {
  const filter = { from: query.from, to: query.to, collaborationId: query.collaboration };
  const [condition, status] = [oneOf(CONDITIONS, query.status), oneOf(ENDED, query.status)];
  const sessions = useLive<Sessions>(
    async (api) =>
      status
        ? { items: await everything(api, 'listSessions', { ...filter, status }), isPartial: false }
        : recentSessions(api, filter),
    [filter, status],
  );
  const bars = useLive(async (api) =>
    (await everything(api, 'listBars')).map((bar) => ({ ...bar, pair: pairText(bar) })),
  );
  const shown = sessions.data?.items.filter(
    (session) =>
      (!condition || conditionOf(session) === condition) &&
      matches(query.find, session.from, session.to, session.id, session.route?.device),
  );
  const filters = (
    <>
      <Chips names={['from', 'to', 'collaboration']} />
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
              key={JSON.stringify(query)}
              sessions={shown ?? []}
              empty={Object.keys(query).length > 0 ? <NoMatch /> : undefined}
            />
          )}
        </Loaded>
        {sessions.data?.isPartial && <PartialNote />}
      </Panel>
      <Panel
        title="Barred pairs"
        about="Only an owner can connect these again, by opening or approving a session."
      >
        <LiveTable
          live={bars}
          filter={({ from, to }) => matches(query.find, from, to)}
          columns={BAR_COLUMNS}
          rowKey="pair"
          empty={noBars}
        />
      </Panel>
    </Page>
  );
}
