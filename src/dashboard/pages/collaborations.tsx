import type { VNode } from 'preact';
import type { Collaboration, Session } from '../../client/index.ts';
import { NewCollaboration, RevokeCollaboration } from '../dialogs/collaborations.tsx';
import { OpenSession } from '../dialogs/sessions.tsx';
import { matches } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf } from '../model/sessions.ts';
import { href } from '../state/address.ts';
import { everything, liveSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Find } from '../ui/filters.tsx';
import { Empty, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, figures, LiveTable, times } from '../ui/table.tsx';
import { Foreign } from '../ui/text.tsx';

type Row = Collaboration & { sessions: Session[] };

const COLUMNS: Columns<Row> = {
  Name: {
    cell: ({ id, name }) => (
      <a href={href('sessions', { collaboration: id })}>
        <Foreign text={name} />
      </a>
    ),
    by: ({ name }) => name,
  },
  Status: { cell: ({ status }) => <Status of={status} />, by: ({ status }) => status },
  'Live sessions': figures(({ sessions }) => sessions.length),
  Backlog: figures(({ sessions }) => backlogOf(sessions)),
  Created: times(({ createdAt }) => createdAt),
  Expires: times(({ status, expiresAt }) => (status === 'revoked' ? null : expiresAt)),
  Actions: (row) =>
    row.status === 'active' && (
      <>
        <DialogButton
          label="Add session"
          look="small"
          does="openSession"
          dialog={<OpenSession collaborationId={row.id} />}
        />
        <DialogButton
          label="Revoke"
          look="small danger"
          does="revokeCollaboration"
          dialog={<RevokeCollaboration of={row} />}
        />
      </>
    ),
};

export function CollaborationsPage({ query }: PageProps): VNode {
  const live = useLive(async (api): Promise<Row[]> => {
    const [all, sessions] = await Promise.all([everything(api, 'listCollaborations'), liveSessions(api)]);
    const members = groupBy(sessions, ({ collaborationId }) => collaborationId);
    return all.map((one) => ({ ...one, sessions: members.get(one.id) ?? [] })).reverse();
  });
  const isWanted = ({ id, name }: Row): boolean => matches(query.find, id, name);
  const none = (
    <Empty title="No collaborations yet">
      Put the sessions of one project or one incident in a collaboration, and a single revoke ends them all.
    </Empty>
  );
  return (
    <Page
      title="Collaborations"
      about="Groups of sessions that end together."
      actions={
        <DialogButton label="New collaboration" does="createCollaboration" dialog={<NewCollaboration />} />
      }
    >
      <Panel
        title={query.sort ? 'Collaborations' : 'Newest first'}
        actions={<Find label="Find by name or id" />}
      >
        <LiveTable live={live} filter={isWanted} columns={COLUMNS} rowKey="id" empty={none} />
      </Panel>
    </Page>
  );
}
