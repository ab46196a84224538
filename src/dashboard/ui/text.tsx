import type { VNode } from 'preact';
import type { Pair } from '../model/sessions.ts';
import { dateTime, relative, shorten } from '../model/format.ts';
import { href } from '../state/address.ts';

const ID_CHARS = 15;

export const None = (): VNode => <span class="muted none">–</span>;

/** Text that someone else wrote. It is isolated, so that its direction marks cannot reorder the words around it. */
export const Foreign = ({ text }: { text: string | null | undefined }): VNode =>
  text ? <bdi class="foreign">{text}</bdi> : <None />;

export const ForeignCode = ({ text }: { text: string }): VNode => (
  <code>
    <Foreign text={text} />
  </code>
);

export function Ago({ at }: { at: string | null }): VNode {
  if (at === null) return <None />;
  const atMs = Date.parse(at);
  return (
    <time dateTime={at} title={`${dateTime(atMs)} (${at})`}>
      {relative(atMs, Date.now())}
    </time>
  );
}

export const Moment = ({ at }: { at: string }): VNode => (
  <time dateTime={at} title={at}>
    {dateTime(Date.parse(at))}
  </time>
);

export const AgentLink = ({ id }: { id: string | null | undefined }): VNode =>
  id ? <a href={href(`agents/${id}`)}>{id}</a> : <None />;

export const ShortId = ({ id }: { id: string }): VNode => (
  <code class="id" title={id}>
    {shorten(id, ID_CHARS)}
  </code>
);

export const IdLink = ({ id, to }: { id: string; to: string }): VNode => (
  <a href={to}>
    <ShortId id={id} />
  </a>
);

/** An id that leads to the events which have it. */
export const AuditLink = ({ by, id }: { by: 'keyId' | 'turnId'; id: string }): VNode => (
  <IdLink id={id} to={href('audit', { [by]: id })} />
);

export const SessionIdLink = ({ id }: { id: string }): VNode => (
  <IdLink id={id} to={href(`sessions/${id}`)} />
);

export const RunLink = ({ id }: { id: string | null }): VNode =>
  id ? <IdLink id={id} to={href(`runs/${id}`)} /> : <None />;

export const GrantLink = ({ id }: { id: string }): VNode => (
  <IdLink id={id} to={href('grants', { find: id, ended: 'yes' })} />
);

export const pairText = ({ from, to }: Pair): string => `${from} → ${to}`;

export const SessionLink = ({ session }: { session: Pair & { id: string } }): VNode => (
  <a href={href(`sessions/${session.id}`)}>{pairText(session)}</a>
);
