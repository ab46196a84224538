import type { VNode } from 'preact';
import type { Collaboration } from '../../client/index.ts';
import { count } from '../model/format.ts';
import { despite, endedWith, tallyOf } from '../model/sessions.ts';
import { href } from '../state/address.ts';
import { everything, liveSessions } from '../state/lists.ts';
import { Some, TallyFigures } from '../ui/figures.tsx';
import { Field, FormDialog, TimeField } from '../ui/form.tsx';
import { Reason, TakeBack } from '../ui/take-back.tsx';
import { Foreign } from '../ui/text.tsx';
import { EndedMail, Spared, stillOpen, withBacklog } from './sessions.tsx';

export const NewCollaboration = (): VNode => (
  <FormDialog
    title="New collaboration"
    verb="Create collaboration"
    isRepeatable
    submit={async (api, values) => {
      const { requestId } = values;
      await api.createCollaboration({
        name: values.text('name'),
        expiresAt: values.time('expiresAt'),
        requestId,
      });
    }}
  >
    <Field label="Name" name="name" required />
    <TimeField label="Expiry (optional)" name="expiresAt" hint="Its sessions end with it." />
  </FormDialog>
);

export const RevokeCollaboration = ({ of: { id, name } }: { of: Collaboration }): VNode => (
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
            and {count(ending.length, 'live session')} for good, and bars their pairs from opening others
            until an owner connects them again.
          </p>
          <TallyFigures tally={tallyOf(ending)} when="before" />
          <Some title="Sessions that end" of={ending} show={withBacklog} />
          <Spared of={despite(members, live).filter((session) => !ending.includes(session))} />
        </>
      );
    }}
    act={async (api, values) => {
      const answer = await api.revokeCollaboration({ id, reason: values.optional('reason') });
      const report = (
        <>
          <EndedMail tally={answer} />
          {await stillOpen(api, everything(api, 'listSessions', { collaborationId: id }))}
          <a href={href('sessions', { endedBy: id })}>See its sessions</a>
        </>
      );
      return { complete: answer.complete, report };
    }}
  >
    <Reason />
  </TakeBack>
);
