import type { VNode } from 'preact';
import type { Agent, Session } from '../../client/index.ts';
import { NewAgent } from '../dialogs/agents.tsx';
import { count, matches, number } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf } from '../model/sessions.ts';
import { AgentActions } from '../parts/agent-actions.tsx';
import { everything, liveSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status } from '../ui/badge.tsx';
import { Opens } from '../ui/dialog.tsx';
import { Choice, Find } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Column, Table } from '../ui/table.tsx';
import { AgentLink, Foreign } from '../ui/text.tsx';

type Row = Agent & { inbound: Session[]; outbound: Session[] };

const COLUMNS: Column<Row>[] = [
  { head: 'Agent', cell: ({ id }) => <AgentLink id={id} /> },
  { head: 'Status', cell: ({ status }) => <Status of={status} /> },
  {
    head: 'Description',
    cell: ({ description }) => (
      <span class="brief">
        <Foreign text={description} />
      </span>
    ),
  },
  { head: 'Sessions in', kind: 'number', cell: ({ inbound }) => number(inbound.length) },
  { head: 'Sessions out', kind: 'number', cell: ({ outbound }) => number(outbound.length) },
  { head: 'Mail waiting', kind: 'number', cell: ({ inbound }) => number(backlogOf(inbound)) },
  { head: 'Actions', kind: 'actions', cell: (agent) => <AgentActions agent={agent} size="small" /> },
];

export function AgentsPage({ query }: PageProps): VNode {
  const live = useLive(async (api): Promise<Row[]> => {
    const [agents, sessions] = await Promise.all([everything(api, 'listAgents'), liveSessions(api)]);
    const [inbound, outbound] = [groupBy(sessions, ({ to }) => to), groupBy(sessions, ({ from }) => from)];
    return agents
      .map((agent) => ({
        ...agent,
        inbound: inbound.get(agent.id) ?? [],
        outbound: outbound.get(agent.id) ?? [],
      }))
      .sort((a, b) => Number(a.status === 'halted') - Number(b.status === 'halted'));
  });
  const shown = live.data?.filter(
    ({ id, description, status }) =>
      (!query.status || status === query.status) && matches(query.find, id, description),
  );
  const filters = (
    <>
      <Choice
        query={query}
        name="status"
        label="Status"
        unset="Any status"
        options={['active', 'suspended', 'halted']}
      />
      <Find query={query} label="Find an agent" />
    </>
  );
  const none = (
    <Empty title="No agents yet">
      An agent is a name with keys. Create one here and give its key to the program that will run as it.
    </Empty>
  );
  return (
    <Page
      title="Agents"
      about="A suspension pauses an agent and loses nothing. A halt ends it for good."
      actions={<Opens dialog={<NewAgent />}>New agent</Opens>}
    >
      <Panel title={shown ? count(shown.length, 'agent') : 'Agents'} actions={filters}>
        <Loaded live={live}>
          {(all) => (
            <Table
              rows={shown ?? []}
              columns={COLUMNS}
              keyOf={({ id }) => id}
              empty={all.length > 0 ? <NoMatch /> : none}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
