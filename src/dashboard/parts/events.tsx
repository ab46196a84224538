import type { VNode } from 'preact';
import type { Input, RefusalKind } from '../../client/index.ts';
import type { AuditEvent } from '../../contract/audit.ts';
import { REFUSALS } from '../../contract/refusals.ts';
import { number } from '../model/format.ts';
import { href } from '../state/address.ts';
import { useCursor } from '../state/cursor.ts';
import { useLive } from '../state/live.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Facts } from '../ui/page.tsx';
import { type Column, PAGE_ROWS, Table } from '../ui/table.tsx';
import { AgentLink, ForeignCode, GrantLink, IdLink, Moment, None, ShortId } from '../ui/text.tsx';

/** A dead route is never shown as a denial. */
export const toneOfKind = (kind: RefusalKind | null): Tone =>
  kind === 'authority' ? 'bad' : kind === 'route' ? 'waiting' : 'quiet';

function Outcome({ outcome, kind, code, count }: AuditEvent): VNode {
  if (outcome === 'allowed') return <span class="muted">allowed</span>;
  return (
    <span class="outcome">
      <Badge tone={outcome === 'ended' ? 'held' : toneOfKind(kind)} label={kind ?? outcome} />{' '}
      {code && <code>{code}</code>}
      {count > 1 && ` ×${number(count)}`}
    </span>
  );
}

function subjectOf({ resource, action, sessionId, details }: AuditEvent): VNode {
  if (resource)
    return (
      <span>
        <ForeignCode text={resource} /> <span class="muted">{action}</span>
      </span>
    );
  if (typeof details.subject === 'string') return <AgentLink id={details.subject} />;
  return sessionId ? <IdLink id={sessionId} to={href(`sessions/${sessionId}`)} /> : <None />;
}

function WhyLink({ agent, resource, action, code, sessionId, turnId, at, details }: AuditEvent): VNode {
  const cause = typeof details.cause === 'string' ? details.cause : null;
  return (
    <a class="why" href={href('why', { agent, resource, action, code, sessionId, turnId, at, cause })}>
      Why?
    </a>
  );
}

const COLUMNS: Column<AuditEvent>[] = [
  { head: 'Time', cell: ({ at }) => <Moment at={at} /> },
  {
    head: 'Agent',
    cell: ({ agent, keyId }) =>
      agent ? (
        <AgentLink id={agent} />
      ) : (
        <span class="muted whole">{keyId ? 'an owner' : 'the service'}</span>
      ),
  },
  {
    head: 'Event',
    cell: ({ type, details }) => (
      <span class="whole">
        {type} {details.dryRun === true && <span class="muted">(preview)</span>}
      </span>
    ),
  },
  { head: 'About', cell: subjectOf },
  {
    head: 'Outcome',
    cell: (event) => (
      <span>
        <Outcome {...event} /> {event.outcome === 'refused' && <WhyLink {...event} />}
      </span>
    ),
  },
];

function Detail(event: AuditEvent): VNode {
  const { seq, at, code, outcome, sessionId, messageId, grantId, details, hash } = event;
  const filterBy = (name: 'keyId' | 'turnId' | 'traceId'): VNode | null =>
    event[name] === null ? null : <IdLink id={event[name]} to={href('audit', { [name]: event[name] })} />;
  return (
    <Facts
      of={{
        Number: seq,
        'Time (UTC)': at,
        Session: sessionId && <IdLink id={sessionId} to={href(`sessions/${sessionId}`)} />,
        Message: messageId && <IdLink id={messageId} to={href('audit', { sessionId, messageId })} />,
        Grant: grantId && <GrantLink id={grantId} />,
        Key: filterBy('keyId'),
        Turn: filterBy('turnId'),
        Trace: filterBy('traceId'),
        Hash: <ShortId id={hash} />,
        Hint: outcome === 'refused' && code && REFUSALS[code].hint,
        Details: Object.keys(details).length > 0 && (
          <ForeignCode text={JSON.stringify(details, null, 1).replace(/\n */g, ' ')} />
        ),
      }}
    />
  );
}

interface Props {
  /** A function, since a period such as "the last hour" moves on between refreshes. */
  filter: () => Input<'listAudit'>;
  inputs: unknown[];
  empty: VNode;
  rows?: number;
}

/** Audit events, newest first. */
export function Events({ filter, inputs, empty, rows = PAGE_ROWS }: Props): VNode {
  const cursor = useCursor(inputs);
  const page = useLive(
    (api) => api.listAudit({ ...filter(), order: 'desc', limit: rows, after: cursor.after }),
    [inputs, cursor.after],
  );
  return (
    <Loaded live={page}>
      {({ items, next }) => (
        <Table
          rows={items}
          columns={COLUMNS}
          keyOf={({ seq }) => seq}
          detail={(event) => <Detail {...event} />}
          paged={{ cursor, next }}
          empty={empty}
        />
      )}
    </Loaded>
  );
}
