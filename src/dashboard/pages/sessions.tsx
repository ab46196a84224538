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
import { Opens } from '../ui/dialog.tsx';
import { Chips, Choice, Find } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Ago, pairText } from '../ui/text.tsx';

const ENDED = ['revoked', 'moved', 'expired', 'closed'] as const;

const BAR_COLUMNS: Column<Bar>[] = [
  { head: 'Pair', cell: pairText },
  { head: 'Refused with', cell: ({ code }) => <code>{code}</code> },
  { head: 'Barred', cell: ({ createdAt }) => <Ago at={createdAt} /> },
];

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
  const bars = useLive((api) => everything(api, 'listBars'));
  const shown = sessions.data?.items.filter(
    (session) =>
      (!condition || conditionOf(session) === condition) &&
      matches(query.find, session.from, session.to, session.id, session.route?.device),
  );
  const filters = (
    <>
      <Chips query={query} names={['from', 'to', 'collaboration']} />
      <Choice
        query={query}
        name="status"
        label="Status"
        unset="Any status"
        options={CONDITIONS}
        wordsFor={(option) => STATUSES[option].label}
      />
      <Find query={query} label="Find by agent, device or id" />
    </>
  );
  return (
    <Page
      title="Sessions"
      about="A session is a route from one agent to another’s device. Ending it stops the mail that is waiting on it."
      actions={<Opens dialog={<OpenSession collaborationId={query.collaboration} />}>Open a session</Opens>}
    >
      <Panel title={shown ? count(shown.length, 'session') : 'Sessions'} actions={filters}>
        <Loaded live={sessions}>
          {({ isPartial }) => (
            <>
              <SessionTable
                key={JSON.stringify(query)}
                sessions={shown ?? []}
                empty={Object.keys(query).length > 0 ? <NoMatch /> : undefined}
              />
              {isPartial && <PartialNote />}
            </>
          )}
        </Loaded>
      </Panel>
      <Panel
        title="Barred pairs"
        about="Only an owner can connect these again, by opening or approving a session."
      >
        <Loaded live={bars}>
          {(all) => (
            <Table
              rows={all.filter(({ from, to }) => matches(query.find, from, to))}
              columns={BAR_COLUMNS}
              keyOf={pairText}
              empty={
                all.length > 0 ? (
                  <NoMatch />
                ) : (
                  <Empty title="No pair is barred">
                    Revoking a session bars its pair, so that the sender cannot simply open another.
                  </Empty>
                )
              }
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
