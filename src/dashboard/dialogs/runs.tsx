import type { VNode } from 'preact';
import type { Client, Delivery, Key, Output } from '../../client/index.ts';
import { Figure, Some, TallyFigures } from '../ui/figures.tsx';
import { type Outcome, Reason, TakeBack } from '../ui/take-back.tsx';
import { AgentLink, ForeignCode, GrantLink, RunLink } from '../ui/text.tsx';

export function StopFigures({ found }: { found: Output<'stopRun'> }): VNode {
  const { run, turns, calls, tasks, halted, grants, reached } = found;
  const isDone = run.status === 'stopped';
  const fate = (verb: string, past: string): string => (isDone ? past : `to ${verb}`);
  const agent = (id: string): VNode => <AgentLink id={id} />;
  return (
    <>
      <p>Its messages, and then its other work:</p>
      <TallyFigures tally={found} when={isDone ? 'after' : 'before'} />
      <div class="figures">
        <Figure value={turns} label={`${turns === 1 ? 'turn' : 'turns'} ${fate('end', 'ended')}`} />
        <Figure
          value={calls}
          label={`${calls === 1 ? 'call' : 'calls'} in flight`}
          note="left, and may have run"
          tone="urgent"
        />
        <Figure value={tasks} label={`${tasks === 1 ? 'task' : 'tasks'} ${fate('cancel', 'cancelled')}`} />
      </div>
      <Some title={`Spawned agents ${fate('halt', 'halted')}`} of={halted} show={agent} />
      <Some
        title={`Delegated grants ${fate('revoke', 'revoked')}`}
        of={grants}
        show={(id) => <GrantLink id={id} />}
      />
      <Some
        title="Handed a message without joining, so not stopped. Look there next"
        of={reached}
        show={agent}
      />
    </>
  );
}

async function previewStop(api: Client, id: string, about: string): Promise<VNode> {
  const found = await api.stopRun({ id, dryRun: true });
  return (
    <>
      <p>{about}</p>
      {found.run.status === 'stopped' && <p class="notice">The run is stopped already.</p>}
      <StopFigures found={found} />
      {!found.complete && (
        <p class="notice urgent">The preview could not cover all of it, so the figures may be higher.</p>
      )}
    </>
  );
}

async function stop(api: Client, id: string, reason?: string): Promise<Outcome> {
  const found = await api.stopRun({ id, reason });
  return { complete: found.complete, report: <StopFigures found={found} /> };
}

export const StopRun = ({ id }: { id: string }): VNode => (
  <TakeBack
    title="Stop this run"
    verb="Stop for good"
    preview={(api) =>
      previewStop(
        api,
        id,
        'This ends the run in every agent that joined it. Their other work goes on, over the same sessions.',
      )
    }
    act={(api, values) => stop(api, id, values.optional('reason'))}
  >
    <Reason />
  </TakeBack>
);

export const RestartKey = ({ of: { id, agent, connection }, runId }: { of: Key; runId: string }): VNode => (
  <TakeBack
    title={`Restart a ${connection ? 'connection' : 'shared key'} of ${agent ?? ''}`}
    verb="Restart key"
    preview={(api) =>
      previewStop(
        api,
        runId,
        'This stops the key’s run, and begins a new one. Start a new conversation in its client too: the old one still holds what it read.',
      )
    }
    act={async (api) => {
      // Each restart begins another run, so a repeat only waits for the stop.
      let key = await api.getKey({ id });
      if (key.runId === runId) key = await api.restartKey({ id });
      const { complete, report } = await stop(api, runId);
      return {
        complete,
        report: (
          <>
            <p>
              The key’s new run is <RunLink id={key.runId} />. This is what the stop of the old one found.
            </p>
            {report}
          </>
        ),
      };
    }}
  />
);

const HAS_LEFT =
  'It has left, and may have been acted on. Its handler is told to stop, and it cannot be replied to.';

export const RecallMessage = ({ of: { sessionId, messageId } }: { of: Delivery }): VNode => (
  <TakeBack
    title="Recall a message"
    verb="Recall message"
    preview={async (api) => {
      const { firstDispatchedAt } = await api.getDelivery({ sessionId, messageId });
      return (
        <p>
          This takes back <ForeignCode text={messageId} /> alone: its session and its run go on.{' '}
          {firstDispatchedAt ? HAS_LEFT : 'It has not left yet.'}
        </p>
      );
    }}
    act={async (api) => {
      const { complete, exposed } = await api.recallMessage({ sessionId, messageId });
      return { complete, report: <p>{exposed > 0 ? HAS_LEFT : 'It never left, and never will.'}</p> };
    }}
  />
);
