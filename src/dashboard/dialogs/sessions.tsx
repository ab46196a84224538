import type { VNode } from 'preact';
import type { Collaboration, Session, Tally } from '../../client/index.ts';
import { count } from '../model/format.ts';
import { endedWith, isLive, isUnder, tallyOf } from '../model/sessions.ts';
import { href } from '../state/address.ts';
import { everything, liveSessions } from '../state/lists.ts';
import { Some, TallyFigures } from '../ui/figures.tsx';
import { Field, FormDialog } from '../ui/form.tsx';
import { Reason, TakeBack } from '../ui/take-back.tsx';
import { Foreign, pairText, SessionLink } from '../ui/text.tsx';

export const withBacklog = (session: Session): VNode => (
  <>
    <SessionLink session={session} />{' '}
    {session.backlog > 0 && <span class="muted">{count(session.backlog, 'message')} waiting</span>}
  </>
);

/** What became of the mail of sessions that have just ended. */
export const EndedMail = ({ tally }: { tally: Tally }): VNode => (
  <>
    <TallyFigures tally={tally} when="after" />
    {tally.exposed > 0 && (
      <p>
        Exposed messages may have been acted on. Their device can no longer start them, and is told to abort
        if it is connected.
      </p>
    )}
  </>
);

export function RevokeSession({ session }: { session: Session }): VNode {
  const { id, from, to } = session;
  return (
    <TakeBack
      title={`Revoke ${pairText(session)}`}
      verb="Revoke session"
      preview={async (api) => {
        const [now, live] = await Promise.all([api.getSession({ id }), liveSessions(api)]);
        const others = endedWith([now], live).filter((other) => other.id !== id);
        const spared = live.filter(
          (other) => other.from === from && other.to === to && other.id !== id && other.openedBy === 'owner',
        );
        return (
          <>
            <p>
              {isLive(now) ? 'This ends the session for good. ' : 'The session has ended already. '}
              The pair is barred until an owner connects it again. Grants are left as they are.
            </p>
            <TallyFigures tally={tallyOf([now, ...others])} when={isLive(now) ? 'before' : 'after'} />
            <Some title="The bar also ends these, which agents opened" of={others} show={withBacklog} />
            <Some title="These stay open, since an owner opened them" of={spared} show={withBacklog} />
          </>
        );
      }}
      act={async (api, values) => {
        const { complete, alsoEnded, ...answer } = await api.revokeSession({
          id,
          reason: values.optional('reason'),
        });
        const report = (
          <>
            <EndedMail tally={tallyOf([answer.session, ...alsoEnded])} />
            <Some title="Also ended, and counted above" of={alsoEnded} show={withBacklog} />
            {answer.stopped + answer.exposed > 0 && (
              <a href={href(`sessions/${id}`, { state: 'revoked' })}>See which messages</a>
            )}
          </>
        );
        return { complete, report };
      }}
    >
      <Reason />
    </TakeBack>
  );
}

export function ApproveSession({ session }: { session: Session }): VNode {
  const { id, from, to } = session;
  return (
    <TakeBack
      title={`Approve ${pairText(session)}`}
      verb="Approve session"
      look="primary"
      preview={async (api) => {
        const [now, bars] = await Promise.all([api.getSession({ id }), everything(api, 'listBars')]);
        return (
          <>
            <p>
              {from} will be able to reach {to}, starting with the {count(now.backlog, 'message')} parked now.
            </p>
            {bars.some((bar) => isUnder(session, bar)) && (
              <p class="notice urgent">
                This pair was barred by an earlier ending. Approving connects it again.
              </p>
            )}
          </>
        );
      }}
      act={async (api) => {
        const { complete, status } = await api.approveSession({ id });
        const report = (
          <p>
            {status === 'pending'
              ? `Approved. Its mail stays parked until ${to} has a device.`
              : `The session is ${status}.`}
          </p>
        );
        return { complete, report };
      }}
    />
  );
}

export const RenewSession = ({ session }: { session: Session }): VNode => (
  <FormDialog
    title={`Change when ${pairText(session)} expires`}
    verb="Change expiry"
    submit={async (api, values) =>
      void (await api.untilComplete('renewSession', {
        id: session.id,
        expiresAt: values.time('expiresAt') ?? '',
      }))
    }
  >
    <Field label="Expires" name="expiresAt" type="datetime-local" required />
  </FormDialog>
);

export const OpenSession = ({ collaborationId }: { collaborationId?: string }): VNode => (
  <FormDialog
    title="Open a session"
    verb="Open session"
    submit={async (api, values) => {
      const [from, to] = [values.text('from'), values.text('to')];
      const { id } = await api.openSession({
        from,
        to,
        collaborationId,
        expiresAt: values.time('expiresAt'),
      });
      location.hash = href(`sessions/${id}`);
    }}
  >
    <p>A session is a route in one direction. The sender also needs a grant to send.</p>
    <Field label="From" name="from" placeholder="planner" required />
    <Field label="To" name="to" placeholder="reviewer" required />
    <Field label="Expires (optional)" name="expiresAt" type="datetime-local" />
  </FormDialog>
);

export const NewCollaboration = (): VNode => (
  <FormDialog
    title="New collaboration"
    verb="Create collaboration"
    submit={async (api, values) =>
      void (await api.createCollaboration({ name: values.text('name'), expiresAt: values.time('expiresAt') }))
    }
  >
    <Field label="Name" name="name" required />
    <Field
      label="Expires (optional)"
      name="expiresAt"
      type="datetime-local"
      hint="Its sessions end with it."
    />
  </FormDialog>
);

export function RevokeCollaboration({ of: { id, name } }: { of: Collaboration }): VNode {
  return (
    <TakeBack
      title="Revoke a collaboration"
      verb="Revoke collaboration"
      preview={async (api) => {
        const [members, live] = await Promise.all([
          everything(api, 'listSessions', { collaborationId: id }),
          liveSessions(api),
        ]);
        const ending = endedWith(members, live);
        return (
          <>
            <p>
              This ends{' '}
              <strong>
                <Foreign text={name} />
              </strong>{' '}
              and {count(ending.length, 'live session')} for good, and bars their pairs until an owner
              connects them again.
            </p>
            <TallyFigures tally={tallyOf(ending)} when="before" />
            <Some title="Sessions that end" of={ending} show={withBacklog} />
          </>
        );
      }}
      act={async (api, values) => {
        const answer = await api.revokeCollaboration({ id, reason: values.optional('reason') });
        const report = (
          <>
            <EndedMail tally={answer} />
            <a href={href('sessions', { collaboration: id })}>See its sessions</a>
          </>
        );
        return { complete: answer.complete, report };
      }}
    >
      <Reason />
    </TakeBack>
  );
}
