// What an owner gave as the reason for a halt, a suspension or a stop. Only the audit log keeps it.
import type { VNode } from 'preact';
import type { Agent, AuditEvent, Client, Input } from '../../client/index.ts';
import { spawnLine } from '../../contract/fields.ts';
import { useLive } from '../state/live.ts';
import { AgentLink, Ago, Foreign } from '../ui/text.tsx';

/** An order is repeated until it is complete, and may be refused or previewed in between. */
const EVENTS_READ = 100;

async function orders(api: Client, filter: Input<'listAudit'>): Promise<AuditEvent[]> {
  const { items } = await api.listAudit({ ...filter, order: 'desc', limit: EVENTS_READ });
  return items.filter(({ outcome, details }) => outcome !== 'refused' && details.dryRun !== true);
}

/** The order that still stands over an agent, which may have been given for one of its spawners. */
async function orderOver(api: Client, { id, status }: Agent): Promise<AuditEvent | undefined> {
  for (const subject of spawnLine(id).reverse()) {
    const given = await orders(api, { subject, type: status === 'halted' ? 'agent.halt' : 'agent.suspend' });
    const [lifted] = status === 'halted' ? [] : await orders(api, { subject, type: 'agent.resume' });
    const first = given.findLast(({ seq }) => seq > (lifted?.seq ?? 0));
    if (first) return first;
  }
  return undefined;
}

const Given = ({ order: { at, agent, details } }: { order: AuditEvent }): VNode => (
  <>
    by {agent ? <AgentLink id={agent} /> : 'an owner'} <Ago at={at} />
    {typeof details.reason === 'string' ? (
      <>
        : <Foreign text={details.reason} />
      </>
    ) : (
      ', with no reason given.'
    )}
  </>
);

/** For an agent that is suspended or halted. */
export function WhyInactive({ agent }: { agent: Agent }): VNode {
  const { id, status, expiresAt } = agent;
  const order = useLive((api) => orderOver(api, agent), [id, status]).data;
  const ranOutAt =
    status === 'halted' && expiresAt !== null && expiresAt <= new Date().toISOString() && expiresAt;
  const subject = order?.details.subject;
  return (
    <p class={`notice ${status === 'halted' ? 'bad' : 'held'}`}>
      {ranOutAt && !(order && order.at < ranOutAt) ? (
        <>
          The time of <AgentLink id={id} /> ran out <Ago at={ranOutAt} />.
        </>
      ) : order ? (
        <>
          <AgentLink id={id} /> was {status}{' '}
          {typeof subject === 'string' && subject !== id && `with ${subject} `}
          <Given order={order} />
        </>
      ) : (
        <>
          <AgentLink id={id} /> is {status}.
        </>
      )}
    </p>
  );
}

export function WhyStopped({ runId }: { runId: string }): VNode | null {
  const order = useLive((api) => orders(api, { traceId: runId, type: 'run.stop' }), [runId]).data?.at(-1);
  return order ? (
    <p class="notice bad">
      Stopped <Given order={order} />
    </p>
  ) : null;
}
