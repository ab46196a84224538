import type { VNode } from 'preact';
import type { Agent, Client, Grant, Session } from '../../client/index.ts';
import { count } from '../model/format.ts';
import { withDescendants } from '../model/grants.ts';
import { inFamily, tallyOf } from '../model/sessions.ts';
import { OpenTasks, tasksUnder } from '../parts/open-tasks.tsx';
import { href } from '../state/address.ts';
import { everything, liveSessions } from '../state/lists.ts';
import { Some, TallyFigures } from '../ui/figures.tsx';
import { Check, Field, FormDialog, Lines } from '../ui/form.tsx';
import { Reason, TakeBack } from '../ui/take-back.tsx';
import { AgentLink, Ago } from '../ui/text.tsx';
import { grantLine } from './grants.tsx';
import { NewSecret } from './keys.tsx';
import { EndedMail, withBacklog } from './sessions.tsx';

const familySessions = (api: Client, id: string): Promise<Session[]> => liveSessions(api, { family: id });

interface Dependants {
  spawned: Agent[];
  sessions: Session[];
  held: Grant[];
  /** Delegated out of the family. */
  passedOn: Grant[];
}

async function dependantsOf(api: Client, id: string): Promise<Dependants> {
  const [agents, sessions, grants] = await Promise.all([
    everything(api, 'listAgents'),
    familySessions(api, id),
    everything(api, 'listGrants', { status: 'active' }),
  ]);
  const isHeld = ({ subject }: Grant): boolean => inFamily(subject, id);
  const affected = withDescendants(grants, isHeld).filter(({ live }) => live);
  return {
    spawned: agents.filter((agent) => agent.id !== id && inFamily(agent.id, id) && agent.status !== 'halted'),
    sessions,
    held: affected.filter(isHeld),
    passedOn: affected.filter((grant) => !isHeld(grant)),
  };
}

const agentLine = ({ id }: Agent): VNode => <AgentLink id={id} />;

const withExpiry = (line: VNode, what: string, { expiresAt }: Agent | Session): VNode => (
  <>
    {line}{' '}
    <span class="muted">
      ({what} expires <Ago at={expiresAt} />)
    </span>
  </>
);

export const SuspendAgent = ({ id }: { id: string }): VNode => (
  <TakeBack
    title={`Suspend ${id}`}
    verb="Suspend agent"
    preview={async (api) => {
      const { spawned, sessions, passedOn } = await dependantsOf(api, id);
      return (
        <>
          <p>
            Its open turns end, its requests are refused, and its mail is held in both directions. You can
            resume it. A tool call that is running finishes, and its tasks stay open.
          </p>
          <p class="notice urgent">
            The clock does not stop. Held messages, sessions, grants and spawned agents still expire, and a
            resume does not bring them back.
          </p>
          <TallyFigures tally={tallyOf(sessions)} when="holding" />
          <Some
            title="Also suspended, since it spawned them"
            of={spawned}
            show={(agent) => withExpiry(agentLine(agent), 'it', agent)}
          />
          <Some
            title={`${count(sessions.length, 'session')} will be held`}
            of={sessions}
            show={(session) => withExpiry(withBacklog(session), 'the session', session)}
          />
          <Some title="Refused meanwhile, since it delegated them" of={passedOn} show={grantLine} />
        </>
      );
    }}
    act={async (api, values) => {
      const { complete } = await api.suspendAgent({ id, reason: values.optional('reason') });
      // The suspension stands even if its figures cannot be read, and must not look as if it had failed.
      const sessions = await familySessions(api, id).catch(() => undefined);
      const report = sessions ? (
        <>
          <p>
            {id} is suspended, with {count(sessions.filter(({ held }) => held).length, 'session')} held.
          </p>
          <TallyFigures tally={tallyOf(sessions)} when="held" />
        </>
      ) : (
        <p>{id} is suspended. Its sessions could not be read just now.</p>
      );
      return { complete, report };
    }}
  >
    <Reason />
  </TakeBack>
);

export const ResumeAgent = ({ id }: { id: string }): VNode => (
  <TakeBack
    title={`Resume ${id}`}
    verb="Resume agent"
    look="primary"
    preview={async (api) => (
      <>
        <p>It can open turns again, and its mail goes out unless the other party is suspended too.</p>
        <Some
          title="Held sessions"
          of={(await familySessions(api, id)).filter(({ held }) => held)}
          show={withBacklog}
        />
      </>
    )}
    act={async (api, values) => {
      const { complete, agent } = await api.resumeAgent({ id, reason: values.optional('reason') });
      const report =
        agent.status === 'active' ? (
          <p>{id} is active.</p>
        ) : (
          <p class="notice urgent">
            {id} stays suspended for as long as its spawner, <AgentLink id={agent.spawnedBy} />, is.
          </p>
        );
      return { complete, report };
    }}
  >
    <Reason />
  </TakeBack>
);

export const HaltAgent = ({ id }: { id: string }): VNode => (
  <TakeBack
    title={`Halt ${id}`}
    verb="Halt for good"
    preview={async (api) => {
      const [{ spawned, sessions, held, passedOn }, keys] = await Promise.all([
        dependantsOf(api, id),
        everything(api, 'listKeys', { kind: 'agent' }),
      ]);
      const tasks = await tasksUnder(api, [...held, ...passedOn]);
      const liveKeys = keys.filter(({ agent, status }) => status === 'active' && inFamily(agent ?? '', id));
      return (
        <>
          <p class="notice bad">
            <strong>A halt cannot be undone,</strong> and the name can never be used again. To pause the
            agent, suspend it.
          </p>
          <p>
            This revokes {count(liveKeys.length, 'key')}, {count(held.length, 'grant')} and{' '}
            {count(sessions.length, 'session')}, and ends every open turn.
          </p>
          <TallyFigures tally={tallyOf(sessions)} when="before" />
          <OpenTasks of={tasks} fate="will be cancelled" />
          <Some title="Also halted, since it spawned them" of={spawned} show={agentLine} />
          <Some title="Sessions that end" of={sessions} show={withBacklog} />
          <Some title="Other agents lose these, since it delegated them" of={passedOn} show={grantLine} />
        </>
      );
    }}
    act={async (api, values) => {
      const answer = await api.haltAgent({ id, reason: values.optional('reason') });
      const report = (
        <>
          <EndedMail tally={answer} />
          <a href={href('sessions', { family: id })}>See its sessions</a>
        </>
      );
      return { ...answer, report };
    }}
  >
    <Reason />
  </TakeBack>
);

const APPROVAL = 'Sessions that other agents open to it need my approval';

export const NewAgent = (): VNode => (
  <FormDialog
    title="New agent"
    verb="Create agent"
    blame={{ conflict: 'id' }}
    ifLost="If the agent is now listed, its key did not arrive: give it a new one on its page, and revoke the first."
    submit={async (api, values) => {
      const { id, key } = await api.createAgent({
        id: values.text('id'),
        description: values.optional('description'),
        approval: values.has('approval') ? 'owner' : 'auto',
      });
      return (
        <NewSecret secret={key} about={`The first key of ${id}. It can do nothing until it has a grant.`} />
      );
    }}
  >
    <Field label="Name" name="id" placeholder="planner" hint="Letters, digits, - and _." required />
    <Field label="Description (optional)" name="description" />
    <Check label={APPROVAL} name="approval" />
  </FormDialog>
);

export const EditAgent = ({ agent: { id, description, approval } }: { agent: Agent }): VNode => (
  <FormDialog
    title={`Edit ${id}`}
    verb="Save"
    isRepeatable
    submit={async (api, values) => {
      await api.untilComplete('updateAgent', {
        id,
        ...(values.isChanged('description') && { description: values.optional('description') ?? null }),
        ...(values.isChanged('approval') && { approval: values.has('approval') ? 'owner' : 'auto' }),
      });
    }}
  >
    <Lines label="Description" name="description" defaultValue={description ?? ''} />
    <Check label={APPROVAL} name="approval" isOn={approval === 'owner'} />
  </FormDialog>
);
