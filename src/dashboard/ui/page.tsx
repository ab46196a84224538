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

export function Page({ title, about, actions, children }: Titled): VNode {
  useEffect(() => void (document.title = `${title} · Leasehold`), [title]);
  return (
    <>
      <header class="heading">
        <div>
          <h1>{title}</h1>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </>
  );
}

export function Panel({ title, about, actions, children, tone }: Titled & { tone?: 'urgent' }): VNode {
  return (
    <section class={`panel ${tone ? `alerting ${tone}` : ''}`} aria-label={title}>
      <header class="heading">
        <div>
          <h2>{title}</h2>
          {about && <p class="muted">{about}</p>}
        </div>
        {actions && <div class="actions">{actions}</div>}
      </header>
      {children}
    </section>
  );
}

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
