import type { VNode } from 'preact';
import type { Session } from '../../client/index.ts';
import { ApproveSession, RevokeSession } from '../dialogs/sessions.tsx';
import { count, number } from '../model/format.ts';
import { byUrgency, conditionOf, isLive } from '../model/sessions.ts';
import { Status } from '../ui/badge.tsx';
import { Opens } from '../ui/dialog.tsx';
import { Empty, Panel } from '../ui/page.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { Ago, Foreign, None, SessionLink } from '../ui/text.tsx';

const APPROVALS_SHOWN = 3;

const actions: Column<Session> = {
  head: 'Actions',
  kind: 'actions',
  cell: (session) => (
    <>
      {conditionOf(session) === 'unapproved' && (
        <Opens look="small primary" dialog={<ApproveSession session={session} />}>
          Approve
        </Opens>
      )}
      {isLive(session) && (
        <Opens look="small danger" dialog={<RevokeSession session={session} />}>
          Revoke
        </Opens>
      )}
    </>
  ),
};

const name: Column<Session> = { head: 'Session', cell: (session) => <SessionLink session={session} /> };

const COLUMNS: Column<Session>[] = [
  name,
  { head: 'Status', cell: (session) => <Status of={conditionOf(session)} /> },
  {
    head: 'Backlog',
    kind: 'number',
    cell: ({ backlog }) => (backlog > 0 ? <strong>{number(backlog)}</strong> : <None />),
  },
  { head: 'Delivered', kind: 'number', cell: ({ tally }) => number(tally.delivered) },
  { head: 'Device', cell: ({ route }) => <Foreign text={route?.device} /> },
  { head: 'Ends', cell: ({ endedAt, expiresAt }) => <Ago at={endedAt ?? expiresAt} /> },
  actions,
];

export const NoSessions = (): VNode => (
  <Empty title="No sessions yet" command="leasehold connect planner reviewer">
    A session is the route from one agent to another’s device. One opens with an agent’s first message, or
    when you connect two agents.
  </Empty>
);

export function SessionTable(props: { sessions: Session[]; empty?: VNode; pageRows?: number }): VNode {
  const { sessions, empty = <NoSessions />, pageRows } = props;
  return (
    <Table
      rows={sessions.toSorted(byUrgency)}
      columns={COLUMNS}
      keyOf={({ id }) => id}
      empty={empty}
      pageRows={pageRows}
    />
  );
}

export function Approvals({ sessions }: { sessions: Session[] }): VNode | null {
  const waiting = sessions.filter((session) => conditionOf(session) === 'unapproved');
  if (waiting.length === 0) return null;
  const columns: Column<Session>[] = [
    name,
    { head: 'Asked', cell: ({ createdAt }) => <Ago at={createdAt} /> },
    { head: 'Parked', cell: ({ backlog }) => count(backlog, 'message') },
    actions,
  ];
  return (
    <Panel tone="urgent" title={`${count(waiting.length, 'session')} waiting for your approval`}>
      <Table
        rows={waiting}
        columns={columns}
        keyOf={({ id }) => id}
        empty={<None />}
        pageRows={APPROVALS_SHOWN}
      />
    </Panel>
  );
}

export const PartialNote = (): VNode => (
  <p class="footnote">
    Every live session is counted. Older ended ones are not: choose a status on the Sessions page to list
    them.
  </p>
);
