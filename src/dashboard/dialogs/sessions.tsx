import type { VNode } from 'preact';
import type { Client, Session, Tally } from '../../client/index.ts';
import { count, dateTime } from '../model/format.ts';
import { despite, endedWith, isLive, isUnder, type Pair, tallyOf } from '../model/sessions.ts';
import { href } from '../state/address.ts';
import { everything, liveSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Some, TallyFigures } from '../ui/figures.tsx';
import { Field, FormDialog, TimeField } from '../ui/form.tsx';
import { Reason, TakeBack } from '../ui/take-back.tsx';
import { Moment, pairText, SessionLink } from '../ui/text.tsx';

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

/** A bar stops agents from opening sessions. It does not end one that an owner opened. */
export const Spared = ({ of }: { of: Session[] }): VNode | null =>
  of.length === 0 ? null : (
    <div class="notice urgent">
      <Some
        title="Mail still flows on these, since an owner opened them. Revoke each to stop it"
        of={of}
        show={withBacklog}
      />
    </div>
  );

/** For after an ending, which stands even if this cannot be read. */
export const stillOpen = (api: Client, pairs: Pair[] | Promise<Pair[]>): Promise<VNode> =>
  Promise.all([pairs, liveSessions(api)]).then(
    (found) => <Spared of={despite(...found)} />,
    () => <p class="notice urgent">Whether the pairs have other sessions could not be read just now.</p>,
  );

export function RevokeSession({ session }: { session: Session }): VNode {
  const { id } = session;
  return (
    <TakeBack
      title={`Revoke ${pairText(session)}`}
      verb="Revoke session"
      preview={async (api) => {
        const [now, live] = await Promise.all([api.getSession({ id }), liveSessions(api)]);
        const others = endedWith([now], live).filter((other) => other.id !== id);
        const spared = despite([now], live).filter((other) => other.id !== id && !others.includes(other));
        return (
          <>
            <p>
              {isLive(now)
                ? 'This ends the session for good. '
                : 'The session has ended already, so its own mail is not counted below. '}
              The pair is barred until an owner connects it again. Grants are left as they are.
            </p>
            <TallyFigures tally={tallyOf(isLive(now) ? [now, ...others] : others)} when="before" />
            <Some title="The bar also ends these, which agents opened" of={others} show={withBacklog} />
            <Spared of={spared} />
          </>
        );
      }}
      act={async (api, values) => {
        const { complete, alsoEnded, ...answer } = await api.revokeSession({
          id,
          reason: values.optional('reason'),
        });
        // One that had ended in another way keeps that status, and this stopped none of its mail.
        const own = answer.session.status === 'revoked' ? [answer.session] : [];
        const report = (
          <>
            <EndedMail tally={tallyOf([...own, ...alsoEnded])} />
            <Some title="Also ended, and counted above" of={alsoEnded} show={withBacklog} />
            {await stillOpen(api, [session])}
            {own.length > 0 && answer.stopped + answer.exposed > 0 && (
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

/** The service shortens an expiry without refusing it, so a shorter one is pointed out. */
function cutShort(session: Session, wished: string | undefined): VNode | undefined {
  if (wished === undefined || session.expiresAt >= wished) return undefined;
  return (
    <p class="notice urgent" role="alert">
      <SessionLink session={session} /> expires at <Moment at={session.expiresAt} />, and not at{' '}
      <Moment at={wished} />. A session outlives neither its collaboration nor a spawned agent.
    </p>
  );
}

function Expiry(props: { collaborationId?: string | null; at?: string }): VNode {
  const { collaborationId: id, at } = props;
  const end = useLive(
    async (api) => (id ? (await api.getCollaboration({ id })).expiresAt : null),
    [id],
    'once',
  ).data;
  return (
    <TimeField
      label={at ? 'Expiry' : 'Expiry (optional)'}
      name="expiresAt"
      at={at}
      hint={
        end
          ? `Its collaboration ends at ${dateTime(Date.parse(end))}, which is the latest it can be.`
          : undefined
      }
      required={at !== undefined}
    />
  );
}

export const RenewSession = ({ session }: { session: Session }): VNode => (
  <FormDialog
    title={`Change when ${pairText(session)} expires`}
    verb="Change expiry"
    isRepeatable
    submit={async (api, values) => {
      if (!values.isChanged('expiresAt')) return undefined;
      const expiresAt = values.time('expiresAt') ?? '';
      return cutShort(await api.untilComplete('renewSession', { id: session.id, expiresAt }), expiresAt);
    }}
  >
    <Expiry collaborationId={session.collaborationId} at={session.expiresAt} />
  </FormDialog>
);

export const OpenSession = ({ collaborationId }: { collaborationId?: string }): VNode => (
  <FormDialog
    title="Open a session"
    verb="Open session"
    isRepeatable
    submit={async (api, values) => {
      const [from, to, expiresAt] = [values.text('from'), values.text('to'), values.time('expiresAt')];
      const session = await api.openSession({
        from,
        to,
        collaborationId,
        expiresAt,
        requestId: values.requestId,
      });
      location.hash = href(`sessions/${session.id}`);
      return cutShort(session, expiresAt);
    }}
  >
    <p>A session is a route in one direction. The sender also needs a grant to send.</p>
    <Field label="Sender" name="from" placeholder="planner" required />
    <Field label="Recipient" name="to" placeholder="reviewer" required />
    <Expiry collaborationId={collaborationId} />
  </FormDialog>
);
