import type { ComponentChildren, VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Query } from '../state/address.ts';

export interface PageProps {
  id: string;
  query: Query;
}

interface Titled {
  title: string;
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

const Heading = ({ tag: Tag, title, about, actions }: Titled & { tag: 'h1' | 'h2' }): VNode => (
  <header class="heading">
    <div>
      <Tag>{title}</Tag>
      {about && <p class="muted">{about}</p>}
    </div>
    {actions && <div class="actions">{actions}</div>}
  </header>
);

export function Page(props: Titled): VNode {
  useEffect(() => void (document.title = `${props.title} · Leasehold`), [props.title]);
  return (
    <>
      <Heading tag="h1" {...props} />
      {props.children}
    </>
  );
}

export const Panel = ({ tone, ...props }: Titled & { tone?: 'urgent' }): VNode => (
  <section class={`panel ${tone ? `alerting ${tone}` : ''}`} aria-label={props.title}>
    <Heading tag="h2" {...props} />
    {props.children}
  </section>
);

/** Says what would be here, why it matters, and how to get one. */
export function Empty(props: { title: string; children?: ComponentChildren; command?: string }): VNode {
  return (
    <div class="empty">
      <strong>{props.title}</strong>
      {props.children && <p>{props.children}</p>}
      {props.command && <pre>{props.command}</pre>}
    </div>
  );
}

export const NoMatch = (): VNode => <Empty title="Nothing matches">Clear a filter to see more.</Empty>;

/** Named values. One that is `null` or `false` is left out. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of)
        .filter(([, value]) => value !== null && value !== undefined && value !== false)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
