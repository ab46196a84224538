import type { VNode } from 'preact';
import type { Agent, Session } from '../../client/index.ts';
import { NewAgent } from '../dialogs/agents.tsx';
import { count, matches } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf } from '../model/sessions.ts';
import { AgentActions } from '../parts/agent-actions.tsx';
import { everything, liveSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Choice, Find } from '../ui/filters.tsx';
import { Empty, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, figures, LiveTable } from '../ui/table.tsx';
import { AgentLink, Foreign } from '../ui/text.tsx';

type Row = Agent & { inbound: Session[]; outbound: Session[] };

const COLUMNS: Columns<Row> = {
  Agent: { cell: ({ id }) => <AgentLink id={id} />, by: ({ id }) => id },
  Status: { cell: ({ status }) => <Status of={status} />, by: ({ status }) => status },
  Description: ({ description }) => (
    <span class="brief">
      <Foreign text={description} />
    </span>
  ),
  'Sessions in': figures(({ inbound }) => inbound.length),
  'Sessions out': figures(({ outbound }) => outbound.length),
  'Mail waiting': figures(({ inbound }) => backlogOf(inbound)),
  Actions: (agent) => <AgentActions agent={agent} size="small" />,
};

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
  const isWanted = ({ id, description, status }: Row): boolean =>
    (!query.status || status === query.status) && matches(query.find, id, description);
  const shown = live.data?.filter(isWanted);
  const filters = (
    <>
      <Choice name="status" label="Status" options={['active', 'suspended', 'halted']} />
      <Find label="Find an agent" />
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
      about="A suspension pauses an agent and holds its mail. A halt ends it for good."
      actions={<DialogButton label="New agent" does="createAgent" dialog={<NewAgent />} />}
    >
      <Panel title={shown ? count(shown.length, 'agent') : 'Agents'} actions={filters}>
        <LiveTable live={live} filter={isWanted} columns={COLUMNS} rowKey="id" empty={none} />
      </Panel>
    </Page>
  );
}
