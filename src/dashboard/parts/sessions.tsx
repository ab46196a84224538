import type { VNode } from 'preact';
import type { Session } from '../../client/index.ts';
import { ApproveSession, RevokeSession } from '../dialogs/sessions.tsx';
import { count, number } from '../model/format.ts';
import { byUrgency, conditionOf, isLive, rank } from '../model/sessions.ts';
import { Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Empty, Panel } from '../ui/page.tsx';
import { type Columns, figures, Table, times } from '../ui/table.tsx';
import { Foreign, None, pairText, SessionLink } from '../ui/text.tsx';

const APPROVALS_SHOWN = 3;

const link = (session: Session): VNode => <SessionLink session={session} />;

const actions = (session: Session): VNode => (
  <>
    {conditionOf(session) === 'unapproved' && (
      <DialogButton
        label="Approve"
        look="small primary"
        does="approveSession"
        dialog={<ApproveSession session={session} />}
      />
    )}
    {isLive(session) && (
      <DialogButton
        label="Revoke"
        look="small danger"
        does="revokeSession"
        dialog={<RevokeSession session={session} />}
      />
    )}
  </>
);

const COLUMNS: Columns<Session> = {
  Session: { cell: link, by: pairText },
  Status: { cell: (session) => <Status of={conditionOf(session)} />, by: rank },
  Backlog: {
    numeric: ({ backlog }) => (backlog > 0 ? <strong>{number(backlog)}</strong> : <None />),
    by: ({ backlog }) => backlog,
  },
  Finished: figures(({ tally }) => tally.delivered),
  Device: { cell: ({ route }) => <Foreign text={route?.device} />, by: ({ route }) => route?.device },
  Ends: times(({ endedAt, expiresAt }) => endedAt ?? expiresAt),
  Actions: actions,
};

const APPROVAL_COLUMNS: Columns<Session> = {
  Session: link,
  Asked: times(({ createdAt }) => createdAt),
  Parked: figures(({ backlog }) => backlog),
  Actions: actions,
};

const NoSessions = (): VNode => (
  <Empty title="No sessions yet" command="leasehold connect planner reviewer">
    A session is the route from one agent to another’s device. One opens with an agent’s first message, or
    when you connect two agents.
  </Empty>
);

export function SessionTable(props: { sessions: Session[]; empty?: VNode; pageRows?: number }): VNode {
  const { sessions, empty = <NoSessions />, pageRows } = props;
  const rows = sessions.toSorted(byUrgency);
  return <Table rows={rows} columns={COLUMNS} rowKey="id" empty={empty} pageRows={pageRows} />;
}

export function Approvals({ sessions }: { sessions: Session[] }): VNode | null {
  const waiting = sessions.filter((session) => conditionOf(session) === 'unapproved');
  if (waiting.length === 0) return null;
  return (
    <Panel tone="urgent" title={`${count(waiting.length, 'session')} waiting for your approval`}>
      <Table
        rows={waiting}
        columns={APPROVAL_COLUMNS}
        rowKey="id"
        empty={<None />}
        pageRows={APPROVALS_SHOWN}
      />
    </Panel>
  );
}

export const PartialNote = (): VNode => (
  <p class="footnote">
    Every live session is counted. Older ended ones are neither counted nor sorted: choose a status on the
    Sessions page to list them.
  </p>
);
