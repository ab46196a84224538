import type { VNode } from 'preact';
import type { Agent, Session } from '../../client/index.ts';
import { NewAgent } from '../dialogs/agents.tsx';
import { Drawing, Piles } from '../map/drawing.tsx';
import { graphOf, linksOf } from '../map/graph.ts';
import { count, matches, number } from '../model/format.ts';
import { backlogOf, type Condition, conditionOf, isLive, sumOf } from '../model/sessions.ts';
import { AgentActions } from '../parts/agent-actions.tsx';
import { Approvals, PartialNote, SessionTable } from '../parts/sessions.tsx';
import { href, type Query } from '../state/address.ts';
import { everything, recentSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status, STATUSES } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Figure } from '../ui/figures.tsx';
import { Chips, Find, Toggle } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { AgentLink } from '../ui/text.tsx';

/** About as much as can be read at a glance. */
const MAP_LIMITS = { agents: 24, agentsIfIdle: 10, links: 32 };
const UNLIMITED = { agents: Infinity, agentsIfIdle: Infinity, links: Infinity };
const ROWS = 10;
const LEGEND: Condition[] = ['active', 'unapproved', 'deviceless', 'held', 'revoked'];

export function MapPage({ query }: PageProps): VNode {
  const live = useLive((api) => Promise.all([everything(api, 'listAgents'), recentSessions(api)]));
  return (
    <Page title="Map">
      <Loaded live={live}>
        {([agents, { items: sessions, isPartial }]) =>
          agents.length === 0 ? (
            <Welcome />
          ) : (
            <>
              <Summary agents={agents} sessions={sessions} />
              <Approvals sessions={sessions} />
              <Routes agents={agents} sessions={sessions} query={query} />
              {isPartial && <PartialNote />}
            </>
          )
        }
      </Loaded>
    </Page>
  );
}

const Welcome = (): VNode => (
  <Panel
    title="Start here"
    actions={<DialogButton label="New agent" look="primary" does="createAgent" dialog={<NewAgent />} />}
  >
    <Empty title="No agents yet" command="leasehold connect planner reviewer">
      Create two agents, then connect them. They appear here as boxes, and each session between them as an
      arrow with its backlog.
    </Empty>
  </Panel>
);

function Summary({ agents, sessions }: { agents: Agent[]; sessions: Session[] }): VNode {
  const figure = (status: Condition, label: string): VNode => (
    <Figure
      value={sessions.filter((session) => conditionOf(session) === status).length}
      label={label}
      tone={STATUSES[status].tone}
      href={href('sessions', { status })}
    />
  );
  return (
    <div class="figures">
      <Figure
        value={agents.filter(({ status }) => status !== 'halted').length}
        label="agents"
        href={href('agents')}
      />
      {figure('active', 'active sessions')}
      {figure('unapproved', 'to approve')}
      {figure('deviceless', 'without a device')}
      {figure('held', 'held')}
      <Figure value={backlogOf(sessions)} label="messages waiting" href={href('sessions')} />
    </div>
  );
}

function Routes({ agents, sessions, query }: { agents: Agent[]; sessions: Session[]; query: Query }): VNode {
  const selected = agents.find(({ id }) => id === query.agent);
  const shown = sessions.filter(
    (session) =>
      (!query.live || isLive(session)) &&
      (!query.agent || session.from === query.agent || session.to === query.agent) &&
      matches(query.find, session.from, session.to),
  );
  const links = linksOf(shown);
  const candidates = agents.filter(({ id, status }) =>
    query.agent ? id === query.agent : status !== 'halted' && matches(query.find, id),
  );
  const graph = graphOf(links, candidates, query.all ? UNLIMITED : MAP_LIMITS);
  const isCut = graph.links.length < links.length || candidates.some(({ id }) => !graph.agents.includes(id));
  const filters = (
    <>
      <Chips names={['agent']} />
      <Toggle name="live" label="Live only" />
      {(isCut || query.all) && <Toggle name="all" label="Draw all" />}
      <Find label="Find an agent" />
    </>
  );
  const leftOff = backlogOf(shown) - sumOf(graph.links, ({ backlog }) => backlog);
  const cut = `Showing the most pressing: ${number(graph.links.length)} of ${count(links.length, 'route')}, ${count(graph.agents.length, 'agent')}.${leftOff > 0 ? ` The others have ${count(leftOff, 'message')} waiting.` : ''}`;
  return (
    <>
      <Panel title="Agents and sessions" about={isCut && cut} actions={filters}>
        {selected && (
          <div class="selection">
            <span>
              <AgentLink id={selected.id} /> <Status of={selected.status} />
            </span>
            <div class="actions">
              <AgentActions agent={selected} size="small" />
            </div>
          </div>
        )}
        <Piles links={links} />
        {graph.agents.length === 0 ? (
          <NoMatch />
        ) : (
          <Drawing graph={graph} agents={agents} sessions={sessions} selected={query.agent} />
        )}
        <ul class="footnote legend" aria-label="Legend">
          {LEGEND.map((condition) => (
            <li class={STATUSES[condition].tone}>{STATUSES[condition].label}</li>
          ))}
          <li class="quiet">expired, closed or moved</li>
          <li>A number is a backlog.</li>
        </ul>
      </Panel>
      <Panel title="Sessions" about={!query.sort && 'The most pressing first.'}>
        <SessionTable
          sessions={shown}
          pageRows={ROWS}
          empty={sessions.length > 0 ? <NoMatch /> : undefined}
        />
      </Panel>
    </>
  );
}
