import type { VNode } from 'preact';
import type { Collaboration, Session } from '../../client/index.ts';
import { NewCollaboration, OpenSession, RevokeCollaboration } from '../dialogs/sessions.tsx';
import { matches, number } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf } from '../model/sessions.ts';
import { href } from '../state/address.ts';
import { everything, liveSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status } from '../ui/badge.tsx';
import { Opens } from '../ui/dialog.tsx';
import { Find } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Ago, Foreign } from '../ui/text.tsx';

type Row = Collaboration & { sessions: Session[] };

const COLUMNS: Column<Row>[] = [
  {
    head: 'Name',
    cell: ({ id, name }) => (
      <a href={href('sessions', { collaboration: id })}>
        <Foreign text={name} />
      </a>
    ),
  },
  { head: 'Status', cell: ({ status }) => <Status of={status} /> },
  { head: 'Live sessions', kind: 'number', cell: ({ sessions }) => number(sessions.length) },
  { head: 'Backlog', kind: 'number', cell: ({ sessions }) => number(backlogOf(sessions)) },
  { head: 'Created', cell: ({ createdAt }) => <Ago at={createdAt} /> },
  { head: 'Expires', cell: ({ status, expiresAt }) => <Ago at={status === 'revoked' ? null : expiresAt} /> },
  {
    head: 'Actions',
    kind: 'actions',
    cell: (row) =>
      row.status === 'active' && (
        <>
          <Opens look="small" dialog={<OpenSession collaborationId={row.id} />}>
            Add session
          </Opens>
          <Opens look="small danger" dialog={<RevokeCollaboration collaboration={row} />}>
            Revoke
          </Opens>
        </>
      ),
  },
];

export function CollaborationsPage({ query }: PageProps): VNode {
  const live = useLive(async (api): Promise<Row[]> => {
    const [all, sessions] = await Promise.all([everything(api, 'listCollaborations'), liveSessions(api)]);
    const members = groupBy(sessions, ({ collaborationId }) => collaborationId);
    return all.map((one) => ({ ...one, sessions: members.get(one.id) ?? [] })).reverse();
  });
  const none = (
    <Empty title="No collaborations yet">
      Put the sessions of one project or one incident in a collaboration, and a single revoke ends them all.
    </Empty>
  );
  return (
    <Page
      title="Collaborations"
      about="Groups of sessions that end together."
      actions={<Opens dialog={<NewCollaboration />}>New collaboration</Opens>}
    >
      <Panel title="Newest first" actions={<Find query={query} label="Find by name or id" />}>
        <Loaded live={live}>
          {(rows) => (
            <Table
              rows={rows.filter(({ id, name }) => matches(query.find, id, name))}
              columns={COLUMNS}
              keyOf={({ id }) => id}
              empty={rows.length > 0 ? <NoMatch /> : none}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
