import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Grant } from '../../client/index.ts';
import { Action, ACTIONS } from '../../contract/capabilities.ts';
import { count } from '../model/format.ts';
import { actionsOf, withDescendants } from '../model/grants.ts';
import { href } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { Some } from '../ui/figures.tsx';
import { Check, Field, FormDialog } from '../ui/form.tsx';
import { Reason, TakeBack } from '../ui/take-back.tsx';
import { AgentLink, Ago, Foreign, Moment } from '../ui/text.tsx';

export const grantLine = ({ subject, capabilities }: Grant): VNode => (
  <>
    <AgentLink id={subject} />:{' '}
    <Foreign
      text={capabilities.map((capability) => `${actionsOf(capability)} on ${capability.resource}`).join('; ')}
    />
  </>
);

export function RevokeGrant({ grant }: { grant: Grant }): VNode {
  const { id, subject, plain } = grant;
  return (
    <TakeBack
      title={`Revoke a grant of ${subject}`}
      verb="Revoke grant"
      preview={async (api) => {
        const [grants, turns] = await Promise.all([
          everything(api, 'listGrants', { status: 'active' }),
          everything(api, 'listTurns', { agent: subject }),
        ]);
        const below = withDescendants(grants, (link) => link.id === id).filter((link) => link.id !== id);
        return (
          <>
            <Some title="This is revoked for good" of={[grant]} show={grantLine} />
            <Some
              title={`And with it ${count(below.length, 'delegated grant')}`}
              of={below}
              show={grantLine}
            />
            <p>
              {subject} has {count(turns.length, 'open turn')}.{' '}
              {plain
                ? 'A turn that already holds this grant keeps it until the turn ends.'
                : 'This grant is confirmed at each use, so it stops at once.'}
            </p>
            <p>Mail that was already accepted is still delivered. To stop that too, revoke its session.</p>
          </>
        );
      }}
      act={async (api, values) => {
        const closeTurns = values.has('closeTurns');
        const answer = await api.revokeGrant({ id, closeTurns, reason: values.optional('reason') });
        const mayLinger = plain && !closeTurns;
        const report = (
          <>
            <p class={mayLinger ? 'notice urgent' : undefined}>
              Nothing new is allowed under it from <Moment at={answer.effectiveBy} /> (
              <Ago at={answer.effectiveBy} />
              ). {mayLinger && 'Until then, any open turn that holds it can go on using it.'}
              {closeTurns && 'The turns that held it are closed.'}
            </p>
            <a href={href('audit', { grantId: id })}>See what was done under it</a>
          </>
        );
        return { ...answer, report };
      }}
    >
      {plain && <Check label="Close the turns that hold it, so that it stops now" name="closeTurns" isOn />}
      <Reason />
    </TakeBack>
  );
}

export function NewGrant({ subject }: { subject?: string }): VNode {
  const [resource, setResource] = useState('');
  const actions = Object.entries(ACTIONS).find(([tree]) => tree === resource.trim().split('/')[0])?.[1] ?? [];
  return (
    <FormDialog
      title="New grant"
      verb="Issue grant"
      submit={async (api, values) => {
        const { warnings } = await api.createGrant({
          subject: values.text('subject'),
          name: values.optional('name'),
          capabilities: [
            { resource: values.text('resource'), actions: Action.array().parse(values.all('actions')) },
          ],
          constraints: {
            maxUses: values.number('maxUses'),
            budget: values.number('budget'),
            delegationDepth: values.number('delegationDepth'),
            expiresAt: values.time('expiresAt'),
          },
        });
        if (!warnings) return undefined;
        return (
          <p class="notice urgent" role="alert">
            The grant was issued, but may not do what you meant. <Foreign text={warnings.join('\n')} />
          </p>
        );
      }}
    >
      <Field label="Agent" name="subject" defaultValue={subject} placeholder="planner" required />
      <Field
        label="Resource"
        name="resource"
        hint="messages/AGENT, files/PATH, tools/UPSTREAM/TOOL, resources/UPSTREAM, prompts/UPSTREAM/PROMPT or agents. It covers everything below."
        onInput={(event) => setResource(event.currentTarget.value)}
        required
      />
      <div class="actions" role="group" aria-label="Actions">
        {actions.map((action) => (
          <Check key={action} label={action} name="actions" value={action} isOn={actions.length === 1} />
        ))}
      </div>
      <div class="fields">
        <Field label="Name (optional)" name="name" />
        <Field label="Expires" name="expiresAt" type="datetime-local" />
        <Field label="Most uses" name="maxUses" type="number" min={0} placeholder="no limit" />
        <Field label="Tool budget" name="budget" type="number" min={0} placeholder="no limit" />
        <Field label="Delegation depth" name="delegationDepth" type="number" min={0} placeholder="0" />
      </div>
    </FormDialog>
  );
}
