import type { VNode } from 'preact';
import { noteOn } from '../../client/event-notes.ts';
import type { AuditEvent, Input, RefusalKind } from '../../client/index.ts';
import { isEnding } from '../../contract/audit.ts';
import { REFUSALS } from '../../contract/refusals.ts';
import { number, timeBefore } from '../model/format.ts';
import { href } from '../state/address.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { Facts } from '../ui/page.tsx';
import { type Columns, PagedTable } from '../ui/table.tsx';
import {
  AgentLink,
  AuditLink,
  Foreign,
  ForeignCode,
  GrantLink,
  IdLink,
  Moment,
  None,
  RunLink,
  SessionIdLink,
  ShortId,
} from '../ui/text.tsx';

/** A dead route is never shown as a denial. */
export const toneOfKind = (kind: RefusalKind | null): Tone =>
  kind === 'authority' ? 'bad' : kind === 'route' ? 'waiting' : 'quiet';

function Outcome(event: AuditEvent): VNode {
  const { outcome, kind, code, count } = event;
  const note = noteOn(event);
  if (note)
    return (
      <span>
        <Foreign text={note} /> {code && <code>{code}</code>}
      </span>
    );
  if (outcome === 'allowed')
    return isEnding(event) ? <Badge tone="held" label="taken back" /> : <span class="muted">allowed</span>;
  return (
    <span class="outcome">
      <Badge tone={outcome === 'ended' ? 'held' : toneOfKind(kind)} label={kind ?? outcome} />{' '}
      {code && <code>{code}</code>}
      {count > 1 && ` ×${number(count)}`}
    </span>
  );
}

function KeyAndHolder({ id, holder, label }: { id: string; holder?: unknown; label?: unknown }): VNode {
  return (
    <span>
      <IdLink id={id} to={href(`keys/${id}`)} /> of{' '}
      {typeof holder === 'string' ? <AgentLink id={holder} /> : 'an owner'}{' '}
      {typeof label === 'string' && <Foreign text={`(${label})`} />}
    </span>
  );
}

function subjectOf({ type, resource, action, sessionId, traceId, details }: AuditEvent): VNode {
  if (type.startsWith('run.')) return <RunLink id={traceId} />;
  const key = details.createdKeyId ?? details.revokedKeyId ?? details.restartedKeyId;
  if (type.startsWith('key.') && typeof key === 'string')
    return <KeyAndHolder id={key} holder={details.holder} label={details.label} />;
  if (typeof details.webhookId === 'string')
    return (
      <a href={href(`webhooks/${details.webhookId}`)}>
        <Foreign text={String(details.name ?? details.origin)} />
      </a>
    );
  const upstream = type.startsWith('upstream.') && /^tools\/([\w-]+)/.exec(resource ?? '')?.[0];
  if (resource && upstream)
    return (
      <a href={href(upstream)}>
        <ForeignCode text={resource} />
      </a>
    );
  if (resource)
    return (
      <span>
        <ForeignCode text={resource} /> <span class="muted">{action}</span>
      </span>
    );
  if (typeof details.subject === 'string') return <AgentLink id={details.subject} />;
  return sessionId ? <SessionIdLink id={sessionId} /> : <None />;
}

function WhyLink({ agent, resource, action, code, sessionId, turnId, at, details }: AuditEvent): VNode {
  const cause = typeof details.cause === 'string' ? details.cause : null;
  return (
    <a class="why" href={href('why', { agent, resource, action, code, sessionId, turnId, at, cause })}>
      Why?
    </a>
  );
}

const COLUMNS: Columns<AuditEvent> = {
  Time: ({ at }) => <Moment at={at} />,
  Agent: ({ agent, keyId }) =>
    agent ? <AgentLink id={agent} /> : <span class="muted nowrap">{keyId ? 'an owner' : 'the service'}</span>,
  Event: ({ type, details }) => (
    <span class="nowrap">
      {type} {details.dryRun === true && <span class="muted">(preview)</span>}
    </span>
  ),
  About: subjectOf,
  Outcome: (event) => (
    <span>
      <Outcome {...event} /> {event.outcome === 'refused' && <WhyLink {...event} />}
      {typeof event.details.reason === 'string' && (
        <small class="muted brief">
          <Foreign text={event.details.reason} />
        </small>
      )}
    </span>
  ),
};

function eventDetail(event: AuditEvent): VNode {
  const { seq, at, code, outcome, sessionId, messageId, grantId, keyId, turnId, traceId, details, hash } =
    event;
  return (
    <Facts
      of={{
        Number: seq,
        'Time (UTC)': at,
        Session: sessionId && <SessionIdLink id={sessionId} />,
        Message: messageId && <IdLink id={messageId} to={href('audit', { sessionId, messageId })} />,
        Grant: grantId && <GrantLink id={grantId} />,
        Key: keyId && <AuditLink by="keyId" id={keyId} />,
        Turn: turnId && <AuditLink by="turnId" id={turnId} />,
        Run: traceId && <RunLink id={traceId} />,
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
  filter: Input<'listAudit'>;
  /** How far back to look. The start moves on with each refresh. */
  withinMs?: number;
  empty: VNode;
  rows?: number;
  isInAddress?: boolean;
}

/** Audit events, newest first. */
export const Events = ({ filter, withinMs, empty, rows, isInAddress }: Props): VNode => (
  <PagedTable
    read={(api, page) =>
      api.listAudit({
        ...filter,
        since: withinMs ? timeBefore(withinMs) : filter.since,
        order: 'desc',
        ...page,
      })
    }
    inputs={[filter, withinMs]}
    pageRows={rows}
    isInAddress={isInAddress}
    columns={COLUMNS}
    rowKey="seq"
    detail={eventDetail}
    empty={empty}
  />
);
