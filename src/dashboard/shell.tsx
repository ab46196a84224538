import type { ComponentChildren, FunctionComponent, VNode } from 'preact';
import { useErrorBoundary, useLayoutEffect, useRef } from 'preact/hooks';
import { number, timeOfDay } from './model/format.ts';
import { AgentPage } from './pages/agent.tsx';
import { AgentsPage } from './pages/agents.tsx';
import { ApprovalPage, ApprovalsPage } from './pages/approvals.tsx';
import { AuditPage } from './pages/audit.tsx';
import { CollaborationsPage } from './pages/collaborations.tsx';
import { ConnectPage } from './pages/connect.tsx';
import { FilesPage } from './pages/files.tsx';
import { GrantsPage } from './pages/grants.tsx';
import { KeyPage } from './pages/key.tsx';
import { KeysPage } from './pages/keys.tsx';
import { MapPage } from './pages/map.tsx';
import { RunPage } from './pages/run.tsx';
import { RunsPage } from './pages/runs.tsx';
import { SessionPage } from './pages/session.tsx';
import { SessionsPage } from './pages/sessions.tsx';
import { ToolsPage } from './pages/tools.tsx';
import { UpstreamPage } from './pages/upstream.tsx';
import { WebhookPage, WebhooksPage } from './pages/webhooks.tsx';
import { WhyPage } from './pages/why.tsx';
import { href, useAddress } from './state/address.ts';
import { useOwner } from './state/api.ts';
import { useListener } from './state/listener.ts';
import { everything } from './state/lists.ts';
import { useLive } from './state/live.ts';
import { applyTheme, storedTheme, THEMES } from './state/theme.ts';
import { Problem } from './ui/loaded.tsx';
import { Empty, Page, type PageProps } from './ui/page.tsx';

interface Section {
  path: string;
  /** Without one, it is not in the menu. */
  label?: string;
  list: FunctionComponent<PageProps>;
  item?: FunctionComponent<PageProps>;
}

const SECTIONS: Section[] = [
  { path: '', label: 'Map', list: MapPage },
  { path: 'approvals', label: 'Approvals', list: ApprovalsPage, item: ApprovalPage },
  { path: 'runs', label: 'Runs', list: RunsPage, item: RunPage },
  { path: 'sessions', label: 'Sessions', list: SessionsPage, item: SessionPage },
  { path: 'collaborations', label: 'Collaborations', list: CollaborationsPage },
  { path: 'agents', label: 'Agents', list: AgentsPage, item: AgentPage },
  { path: 'keys', label: 'Keys', list: KeysPage, item: KeyPage },
  { path: 'grants', label: 'Grants', list: GrantsPage },
  { path: 'why', label: 'Why refused?', list: WhyPage },
  { path: 'tools', label: 'Tools', list: ToolsPage, item: UpstreamPage },
  { path: 'files', label: 'Files', list: FilesPage },
  { path: 'audit', label: 'Audit log', list: AuditPage },
  { path: 'connect', list: ConnectPage },
  { path: 'webhooks', label: 'Webhooks', list: WebhooksPage, item: WebhookPage },
];

const NoSuchPage = (): VNode => (
  <Page title="No such page">
    <Empty title="This address names no page">
      <a href={href('')}>Go to the map</a>
    </Empty>
  </Page>
);

function focusSearch(event: KeyboardEvent): void {
  const isTyping = event.target instanceof Element && event.target.closest('input, select, textarea, dialog');
  const field = document.querySelector<HTMLElement>('main input[type=search]');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || isTyping || !field) return;
  event.preventDefault();
  field.focus();
}

export function Shell({ onSignOut }: { onSignOut: () => void }): VNode {
  const { section, id, query } = useAddress();
  const Shown = SECTIONS.find(({ path }) => path === section)?.[id ? 'item' : 'list'] ?? NoSuchPage;
  const place = `${section}/${id}`;
  const main = useRef<HTMLElement>(null);
  const lastPlace = useRef(place);

  useLayoutEffect(() => {
    if (lastPlace.current !== place) main.current?.focus({ preventScroll: true });
    lastPlace.current = place;
    scrollTo(0, 0);
  }, [place]);
  useListener(window, 'keydown', (event) => focusSearch(event as KeyboardEvent));

  return (
    <div class="shell">
      <button type="button" class="skip" onClick={() => main.current?.focus()}>
        Skip to the page
      </button>
      <Sidebar section={section} onSignOut={onSignOut} />
      <main ref={main} tabindex={-1}>
        <ErrorBoundary key={place}>
          <Shown id={id} query={query} />
        </ErrorBoundary>
      </main>
    </div>
  );
}

/** A fault in one page leaves the others within reach. */
function ErrorBoundary({ children }: { children: ComponentChildren }): ComponentChildren {
  const fault: unknown = useErrorBoundary(reportError)[0];
  return fault === undefined ? children : <Problem error={fault}>This page could not be shown.</Problem>;
}

function Sidebar({ section, onSignOut }: { section: string; onSignOut: () => void }): VNode {
  const { workspace } = useOwner();
  const unapproved = useLive((api) =>
    everything(api, 'listSessions', { status: 'pending', approved: false }),
  );
  const calls = useLive((api) => api.listApprovals({ status: 'pending', limit: 1 }));
  const waiting: Partial<Record<string, number>> = {
    sessions: unapproved.data?.length,
    approvals: calls.data?.pending,
  };
  return (
    <header class="sidebar">
      <div class="brand">
        <img src="/icon.svg" alt="" width="28" height="28" />
        <div>
          Leasehold
          <small class="muted" title={workspace.id}>
            {workspace.name}
          </small>
          {workspace.role !== 'owner' && <small class="muted">Role: {workspace.role}</small>}
        </div>
      </div>
      <nav aria-label="Pages">
        {SECTIONS.filter(({ label }) => label).map(({ path, label }) => (
          <a href={href(path)} aria-current={path === section ? 'page' : undefined}>
            {label}
            {Boolean(waiting[path]) && (
              <span class="counter urgent">
                {number(waiting[path] ?? 0)}
                <span class="sr-only"> waiting for approval</span>
              </span>
            )}
          </a>
        ))}
      </nav>
      <div class="account">
        {unapproved.error === undefined ? (
          <span class="pulse good" title={`Times are in ${Intl.DateTimeFormat().resolvedOptions().timeZone}`}>
            Live {unapproved.readAtMs !== undefined && timeOfDay(unapproved.readAtMs)}
          </span>
        ) : (
          <span class="pulse bad">No answer</span>
        )}
        <select class="small" aria-label="Theme" onChange={(event) => applyTheme(event.currentTarget.value)}>
          {THEMES.map((theme) => (
            <option selected={theme === storedTheme()}>{theme}</option>
          ))}
        </select>
        <button type="button" class="small" onClick={onSignOut}>
          Sign out
        </button>
      </div>
    </header>
  );
}
