import type { VNode } from 'preact';
import { fieldError, hasCode } from '../../client/errors.ts';
import type { Client, Constraints, Grant } from '../../client/index.ts';
import type { Withdrawal } from '../../contract/grants.ts';
import { count } from '../model/format.ts';
import { actionsOf, reachesUpstreams, withDescendants } from '../model/grants.ts';
import { OpenTasks, tasksUnder } from '../parts/open-tasks.tsx';
import { capabilitiesIn, CapabilityFields, ConstraintFields, constraintsIn } from '../parts/terms-fields.tsx';
import { href } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { Some } from '../ui/figures.tsx';
import { Check, Field, FormDialog, type Values } from '../ui/form.tsx';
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

export const Warnings = ({ of }: { of: string[] }): VNode => (
  <p class="notice urgent" role="alert">
    It is done, but may not do what you meant. <Foreign text={of.join('\n')} />
  </p>
);

export const CloseTurns = (): VNode => (
  <Check label="Close the turns that hold it, so that it stops now" name="closeTurns" isOn />
);

/** From when a grant, or a part of one, stops. */
export function Effective({ of: { effectiveBy }, values }: { of: Withdrawal; values: Values }): VNode {
  const lingers = Date.parse(effectiveBy) > Date.now() && !values.has('closeTurns');
  return (
    <p class={lingers ? 'notice urgent' : undefined}>
      What you took back is refused from <Moment at={effectiveBy} /> (<Ago at={effectiveBy} />
      ). {lingers && 'Until then, any open turn that holds it can go on using it.'}
      {values.has('closeTurns') && 'The turns that held it are closed.'}
    </p>
  );
}

/** What hangs on a grant: delegations, tasks and turns. */
async function dependants(
  api: Client,
  grant: Grant,
  fate: { grants: string; tasks: string },
): Promise<VNode> {
  const { id, subject, plain } = grant;
  const [grants, turns] = await Promise.all([
    everything(api, 'listGrants', { status: 'active' }),
    everything(api, 'listTurns', { agent: subject }),
  ]);
  const tree = withDescendants(grants, (link) => link.id === id).filter(({ live }) => live);
  const below = tree.filter((link) => link.id !== id);
  const tasks = await tasksUnder(api, tree);
  return (
    <>
      <Some title={`${fate.grants} ${count(below.length, 'delegated grant')}`} of={below} show={grantLine} />
      <OpenTasks of={tasks} fate={fate.tasks} />
      <p>
        {subject} has {count(turns.length, 'open turn')}.{' '}
        {plain
          ? 'A turn that already holds this grant keeps it until the turn ends.'
          : 'This grant is confirmed at each use, so it stops at once.'}
      </p>
    </>
  );
}

export const RevokeGrant = ({ grant }: { grant: Grant }): VNode => (
  <TakeBack
    title={`Revoke a grant of ${grant.subject}`}
    verb="Revoke grant"
    preview={async (api) => (
      <>
        <Some title="This is revoked for good" of={[grant]} show={grantLine} />
        {await dependants(api, grant, { grants: 'And with it', tasks: 'will be cancelled' })}
        <p>Mail that was already accepted is still delivered. To stop that too, revoke its session.</p>
      </>
    )}
    act={async (api, values) => {
      const { id } = grant;
      const closeTurns = values.has('closeTurns');
      const answer = await api.revokeGrant({ id, closeTurns, reason: values.optional('reason') });
      const report = (
        <>
          <Effective of={answer} values={values} />
          {reachesUpstreams(grant) && (
            <p>
              Its open tasks are cancelled. Each{' '}
              <a href={href('tools', { status: 'cancelled' })}>cancelled task</a> is marked unconfirmed, and
              may still be running, until its server has answered.
            </p>
          )}
          <a href={href('audit', { underGrant: id })}>See what was done under it</a>
        </>
      );
      return { ...answer, report };
    }}
  >
    {grant.plain && <CloseTurns />}
    <Reason />
  </TakeBack>
);

const widened = (constraint: string): Error =>
  fieldError(`constraints.${constraint}`, 'can only be narrowed. To allow more, issue a new grant');

/** The service keeps a constraint that is left out, so one that was emptied must not pass for removed. */
function changedConstraints(values: Values): Constraints {
  const changed = Object.entries(constraintsIn(values)).filter(([name]) =>
    values.isChanged(`constraints.${name}`),
  );
  for (const [name, value] of changed as [string, unknown][]) if (value === undefined) throw widened(name);
  return Object.fromEntries(changed);
}

export const NarrowGrant = ({ grant }: { grant: Grant }): VNode => (
  <TakeBack
    title={`Narrow a grant of ${grant.subject}`}
    verb="Narrow for good"
    preview={async (api) => (
      <>
        <p>
          What you take away cannot be given back to this grant. Uses and budget that were spent still count.
        </p>
        {await dependants(api, grant, {
          grants: 'This also narrows',
          tasks: 'will be cancelled if no longer allowed',
        })}
      </>
    )}
    act={async (api, values) => {
      if (!values.isChanged('capabilities') && !values.isChanged('constraints'))
        throw new Error('Nothing has been changed.');
      const answer = await api
        .narrowGrant({
          id: grant.id,
          capabilities: values.isChanged('capabilities') ? capabilitiesIn(values) : undefined,
          constraints: changedConstraints(values),
          closeTurns: values.has('closeTurns'),
        })
        .catch((thrown: unknown) => {
          const cause = hasCode(thrown, 'conflict') && thrown.details.cause;
          throw typeof cause === 'string' && cause !== 'capabilities' ? widened(cause) : thrown;
        });
      const report = (
        <>
          <Some title="It now allows" of={[answer.grant]} show={grantLine} />
          <Effective of={answer} values={values} />
          {answer.warnings && <Warnings of={answer.warnings} />}
        </>
      );
      return { ...answer, report };
    }}
  >
    <CapabilityFields given={grant.capabilities} />
    <ConstraintFields given={grant.constraints} />
    {grant.plain && <CloseTurns />}
  </TakeBack>
);

export const NewGrant = ({ subject }: { subject?: string }): VNode => (
  <FormDialog
    title="New grant"
    verb="Issue grant"
    isRepeatable
    blame={{ not_found: 'subject', conflict: 'name' }}
    submit={async (api, values) => {
      const { warnings } = await api.createGrant({
        subject: values.text('subject'),
        name: values.optional('name'),
        capabilities: capabilitiesIn(values),
        constraints: constraintsIn(values),
        requestId: values.requestId,
      });
      return warnings && <Warnings of={warnings} />;
    }}
  >
    <div class="fields">
      <Field label="Agent" name="subject" defaultValue={subject} placeholder="planner" required />
      <Field label="Name (optional)" name="name" />
    </div>
    <CapabilityFields />
    <ConstraintFields />
  </FormDialog>
);
