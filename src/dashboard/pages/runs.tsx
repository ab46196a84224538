import type { VNode } from 'preact';
import type { Run } from '../../client/index.ts';
import { Status } from '../ui/badge.tsx';
import { Exact } from '../ui/filters.tsx';
import { Empty, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, PagedTable, times } from '../ui/table.tsx';
import { AgentLink, Foreign, RunLink } from '../ui/text.tsx';

const COLUMNS: Columns<Run> = {
  Run: ({ id }) => <RunLink id={id} />,
  'Begun by': { cell: ({ agent }) => <AgentLink id={agent} />, by: ({ agent }) => agent },
  Purpose: { cell: ({ purpose }) => <Foreign text={purpose} />, by: ({ purpose }) => purpose },
  Status: { cell: ({ status }) => <Status of={status} />, by: ({ status }) => status },
  Began: times(({ startedAt }) => startedAt),
};

export function RunsPage({ query: { agent, sort } }: PageProps): VNode {
  const none = (
    <Empty title="No runs yet">
      A run appears here a few seconds after an agent opens a turn, or a shared key is made.
    </Empty>
  );
  return (
    <Page title="Runs" about="A run is all that one piece of work set going, in every agent that took it up.">
      <Panel title={sort ? 'Runs' : 'Newest first'} actions={<Exact name="agent" label="Begun by" />}>
        <PagedTable
          read={(api, page) => api.listRuns({ agent, ...page })}
          inputs={[agent]}
          columns={COLUMNS}
          rowKey="id"
          empty={agent ? <NoMatch /> : none}
        />
      </Panel>
    </Page>
  );
}
