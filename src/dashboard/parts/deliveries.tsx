import type { VNode } from 'preact';
import type { AuditEvent, Delivery, Session } from '../../client/index.ts';
import { LIMITS } from '../../contract/limits.ts';
import { DeliveryState } from '../../contract/messages.ts';
import { Payload } from '../dialogs/payload.tsx';
import { RecallMessage } from '../dialogs/runs.tsx';
import { dateTime, duration } from '../model/format.ts';
import { oneOf, type Query } from '../state/address.ts';
import { useLive } from '../state/live.ts';
import { useMay } from '../state/may.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Choice } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, NoMatch, Panel } from '../ui/page.tsx';
import { type Columns, figures, PagedTable, times } from '../ui/table.tsx';
import { Foreign, ForeignCode, Moment, None, RunLink, ShortId } from '../ui/text.tsx';

const EVENTS_SHOWN = 200;

const STATES: Record<DeliveryState, { tone: Tone; means: string }> = {
  queued: { tone: 'waiting', means: 'Waiting in the service' },
  dispatched: { tone: 'held', means: 'Handed to the device' },
  device_acked: { tone: 'held', means: 'The device has it' },
  runtime_pending: { tone: 'held', means: 'The handler is running' },
  queued_busy: { tone: 'urgent', means: 'The recipient was busy, and will be offered it again' },
  runtime_unavailable: { tone: 'urgent', means: 'The runtime was down, and will be offered it again' },
  runtime_acked: { tone: 'good', means: 'Done' },
  failed: { tone: 'bad', means: 'Given up' },
  revoked: { tone: 'bad', means: 'It was recalled, or its session ended first' },
};

const State = ({ of }: { of: DeliveryState }): VNode => <Badge tone={STATES[of].tone} label={of} />;

const IMPLIED: Partial<Record<string, DeliveryState>> = {
  'message.send': 'queued',
  'message.fail': 'failed',
  'message.revoke': 'revoked',
};

/** The state in which an event left its delivery. Refusals and reads leave none. */
function stateAfter({ type, outcome, details }: AuditEvent): DeliveryState | undefined {
  return outcome === 'refused' ? undefined : (DeliveryState.safeParse(details.state).data ?? IMPLIED[type]);
}

function History({ delivery }: { delivery: Delivery }): VNode {
  const { sessionId, messageId, traceId, createdAt, expiresAt } = delivery;
  const mayRead = useMay('getDelivery', { include: 'payload' });
  const events = useLive(
    (api) => api.listAudit({ sessionId, messageId, order: 'desc', limit: EVENTS_SHOWN }),
    [sessionId, messageId],
  );
  return (
    <div class="stack">
      <Loaded live={events}>
        {({ items, next }) => {
          const steps = items.filter((event) => stateAfter(event) ?? event.code).reverse();
          return (
            <>
              {next !== null && <p class="muted">Earlier steps are in the audit log.</p>}
              <ol class="plain timeline" aria-label="States over time">
                {steps.map((event) => (
                  <Step key={event.seq} event={event} sinceMs={Date.parse(createdAt)} />
                ))}
              </ol>
              <small class="muted">From the audit log, which follows within a few seconds.</small>
            </>
          );
        }}
      </Loaded>
      <Facts
        of={{
          'Message id': <ForeignCode text={messageId} />,
          Run: <RunLink id={traceId} />,
          Expires: <Moment at={expiresAt} />,
        }}
      />
      {mayRead && (
        <DialogButton
          label="Show the payload"
          look="small start"
          does="getDelivery"
          dialog={<Payload of={delivery} />}
        />
      )}
    </div>
  );
}

function Step({ event, sinceMs }: { event: AuditEvent; sinceMs: number }): VNode {
  const { at, type, code, details } = event;
  const state = stateAfter(event);
  return (
    <li class={state ? STATES[state].tone : 'quiet'}>
      <time dateTime={at} title={at}>
        {dateTime(Date.parse(at))}{' '}
        <span class="muted">+{duration(Math.max(0, Date.parse(at) - sinceMs))}</span>
      </time>
      {state ? <State of={state} /> : <Badge tone="quiet" label={`${type} refused`} />}
      <span class="muted">
        {state && STATES[state].means}
        {typeof details.attempt === 'number' && `, attempt ${details.attempt}`}
        {type === 'message.reply' && state && ', with a reply'} {code && <code>{code}</code>}
      </span>
    </li>
  );
}

function noteOn({ state, parked, firstDispatchedAt, reason, reply, erased }: Delivery): VNode | false {
  if (state === 'revoked' && firstDispatchedAt) return <Badge tone="urgent" label="exposed" />;
  if (state === 'revoked') return <Badge tone="quiet" label="stopped" />;
  if (reason) return <Foreign text={reason} />;
  return parked || reply ? <>{parked ? 'parked' : 'replied'}</> : !erased && <None />;
}

const COLUMNS: Columns<Delivery> = {
  'No.': { numeric: ({ seq }) => seq, by: ({ seq }) => seq },
  Message: ({ messageId }) => <ShortId id={messageId} />,
  State: { cell: ({ state }) => <State of={state} />, by: ({ state }) => state },
  Note: (delivery) => (
    <span>
      {noteOn(delivery)} {delivery.reason === 'message_recalled' && <Badge tone="quiet" label="recalled" />}{' '}
      {delivery.erased && <Badge tone="quiet" label="erased" />}
    </span>
  ),
  Attempts: figures(({ attempts }) => attempts),
  Accepted: times(({ createdAt }) => createdAt),
  'First left': times(({ firstDispatchedAt }) => firstDispatchedAt),
  Finished: times(({ finishedAt }) => finishedAt),
  Actions: (delivery) =>
    delivery.finishedAt === null && (
      <DialogButton
        label="Recall"
        look="small danger"
        does="recallMessage"
        dialog={<RecallMessage of={delivery} />}
      />
    ),
};

export function Deliveries({ session, query }: { session: Session; query: Query }): VNode {
  const state = oneOf(DeliveryState.options, query.state);
  const { stopped, exposed, delivered } = session.tally;
  const none =
    stopped + exposed + delivered > 0 ? (
      <Empty title="Its messages are no longer kept">
        A message is deleted {LIMITS.keptSeconds.finished / 86_400} days after it finishes. The figures above
        still count them.
      </Empty>
    ) : (
      <Empty title="No messages">
        Each message sent on this route appears here with its states over time. A payload is read only when
        you ask for it.
      </Empty>
    );
  return (
    <Panel
      title="Deliveries"
      about={!query.sort && 'Newest first.'}
      actions={<Choice name="state" label="State" options={DeliveryState.options} />}
    >
      <PagedTable
        read={(api, page) => api.listDeliveries({ sessionId: session.id, state, order: 'desc', ...page })}
        inputs={[session.id, state]}
        columns={COLUMNS}
        rowKey="seq"
        detail={(delivery) => <History delivery={delivery} />}
        empty={state ? <NoMatch /> : none}
      />
    </Panel>
  );
}
