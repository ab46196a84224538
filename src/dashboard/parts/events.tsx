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
import { AgentLink, Foreign, GrantLink, Moment, None, ShortId } from '../ui/text.tsx';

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
        <code>
          <Foreign text={resource} />
        </code>{' '}
        <span class="muted">{action}</span>
      </span>
    );
  if (typeof details.subject === 'string') return <AgentLink id={details.subject} />;
  return sessionId ? (
    <a href={href(`sessions/${sessionId}`)}>
      <ShortId id={sessionId} />
    </a>
  ) : (
    <None />
  );
}

const whyLink = ({
  outcome,
  agent,
  resource,
  action,
  code,
  sessionId,
  at,
  details: { cause },
}: AuditEvent): VNode | false =>
  outcome === 'refused' && (
    <a
      class="why"
      href={href('why', {
        agent,
        resource,
        action,
        code,
        sessionId,
        at,
        cause: typeof cause === 'string' ? cause : null,
      })}
    >
      Why?
    </a>
  );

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
        <Outcome {...event} /> {whyLink(event)}
      </span>
    ),
  },
];

function Detail(event: AuditEvent): VNode {
  const { seq, at, code, outcome, sessionId, messageId, grantId, details, hash } = event;
  const filterBy = (name: 'keyId' | 'turnId' | 'traceId'): VNode | null =>
    event[name] === null ? null : (
      <a href={href('audit', { [name]: event[name] })}>
        <ShortId id={event[name]} />
      </a>
    );
  return (
    <Facts
      of={{
        Number: seq,
        'Time (UTC)': at,
        Session: sessionId && (
          <a href={href(`sessions/${sessionId}`)}>
            <ShortId id={sessionId} />
          </a>
        ),
        Message: messageId && (
          <a href={href('audit', { sessionId, messageId })}>
            <ShortId id={messageId} />
          </a>
        ),
        Grant: grantId && <GrantLink id={grantId} />,
        Key: filterBy('keyId'),
        Turn: filterBy('turnId'),
        Trace: filterBy('traceId'),
        Hash: <ShortId id={hash} />,
        Hint: outcome === 'refused' && code && REFUSALS[code].hint,
        Details: Object.keys(details).length > 0 && (
          <code>
            <Foreign text={JSON.stringify(details, null, 1).replace(/\n */g, ' ')} />
          </code>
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
