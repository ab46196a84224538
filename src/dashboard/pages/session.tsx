import type { VNode } from 'preact';
import type { Session } from '../../client/index.ts';
import { ApproveSession, RenewSession, RevokeSession } from '../dialogs/sessions.tsx';
import { type Condition, conditionOf, isLive } from '../model/sessions.ts';
import { Deliveries } from '../parts/deliveries.tsx';
import { WhyInactive } from '../parts/reasons.tsx';
import { href } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status, STATUSES } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { TallyFigures } from '../ui/figures.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { AgentLink, Ago, Foreign, IdLink, Moment, pairText } from '../ui/text.tsx';

const MEANINGS: Record<Condition, string> = {
  active: 'Mail goes to this device and no other. If the recipient moves, the session ends.',
  unapproved: 'Its mail is parked until you approve it.',
  deviceless: 'Its mail is parked until the recipient registers a device.',
  held: 'One of its parties is suspended. Its mail goes out once both are active, unless it has expired by then.',
  revoked:
    'An owner revoked it or its collaboration, or one of its parties was halted. It accepts and sends nothing.',
  moved: 'The recipient moved to another device, and mail never follows. The sender can open a new session.',
  expired: 'Its time ran out. It accepts and sends nothing.',
  closed: 'One of its parties closed it. The sender can open a new session.',
};

export function SessionPage({ id, query }: PageProps): VNode {
  const live = useLive((api) => api.getSession({ id }), [id]);
  return (
    <Page
      title={live.data ? pairText(live.data) : 'Session'}
      about={<code>{id}</code>}
      actions={live.data && <Actions session={live.data} />}
    >
      <Loaded live={live}>
        {(session) => (
          <>
            {(session.held || session.status === 'revoked') && <Parties session={session} />}
            <Route session={session} />
            <TallyFigures tally={session.tally} when={isLive(session) ? 'live' : 'after'} />
            <Deliveries session={session} query={query} />
          </>
        )}
      </Loaded>
    </Page>
  );
}

/** Says why a party is suspended or halted. */
function Parties({ session: { from, to } }: { session: Session }): VNode[] {
  // Not `getAgent`, which logs a refusal once a halted party has been deleted.
  const agents = useLive((api) => everything(api, 'listAgents')).data ?? [];
  return agents
    .filter(({ id, status }) => (id === from || id === to) && status !== 'active')
    .map((agent) => <WhyInactive key={agent.id} agent={agent} />);
}

const Actions = ({ session }: { session: Session }): VNode => (
  <>
    {conditionOf(session) === 'unapproved' && (
      <DialogButton
        label="Approve"
        look="primary"
        does="approveSession"
        dialog={<ApproveSession session={session} />}
      />
    )}
    {isLive(session) && (
      <DialogButton label="Change expiry" does="renewSession" dialog={<RenewSession session={session} />} />
    )}
    {session.status !== 'revoked' && (
      <DialogButton
        label="Revoke"
        look="danger"
        does="revokeSession"
        dialog={<RevokeSession session={session} />}
      />
    )}
  </>
);

function Route({ session }: { session: Session }): VNode {
  const { id, from, to, route, openedBy, createdAt, expiresAt, endedAt, reason, collaborationId } = session;
  const condition = conditionOf(session);
  const when = (at: string): VNode => (
    <>
      <Moment at={at} />{' '}
      <small class="muted">
        <Ago at={at} />
      </small>
    </>
  );
  return (
    <Panel
      title="Route"
      about={MEANINGS[condition]}
      tone={condition === 'unapproved' ? 'urgent' : undefined}
      actions={<a href={href('audit', { sessionId: id })}>Its audit log</a>}
    >
      <div class="route-diagram">
        <div class="end">
          <small class="muted">Sender</small>
          <AgentLink id={from} />
        </div>
        <div class={`arrow ${STATUSES[condition].tone}`}>
          <Status of={condition} />
        </div>
        <div class="end">
          <small class="muted">Recipient</small>
          <AgentLink id={to} />
          {route && (
            <Facts
              of={{
                Device: <Foreign text={route.device} />,
                Runtime: <Foreign text={route.runtime} />,
                Epoch: route.epoch,
              }}
            />
          )}
        </div>
      </div>
      <Facts
        of={{
          [`Opened by ${openedBy === 'owner' ? 'an owner' : 'the sender'}`]: when(createdAt),
          [endedAt ? 'Ended' : 'Expires']: when(endedAt ?? expiresAt),
          'Cleaned up': session.cleanedAt && when(session.cleanedAt),
          Collaboration: collaborationId && (
            <IdLink id={collaborationId} to={href('collaborations', { find: collaborationId })} />
          ),
          Reason: reason && <Foreign text={reason} />,
        }}
      />
    </Panel>
  );
}
