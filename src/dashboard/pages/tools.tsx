import type { VNode } from 'preact';
import { type Task, TaskStatus, type Upstream } from '../../contract/tools.ts';
import { RemoveUpstream } from '../dialogs/tools.tsx';
import { bytes, duration, number } from '../model/format.ts';
import { oneOf } from '../state/address.ts';
import { useCursor } from '../state/cursor.ts';
import { everything } from '../state/lists.ts';
import { refreshAll, useLive, useOnDemand } from '../state/live.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { Opens } from '../ui/dialog.tsx';
import { Choice, Exact } from '../ui/filters.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Column, PAGE_ROWS, Table } from '../ui/table.tsx';
import { AgentLink, Ago, Foreign, ForeignCode, GrantLink, Moment } from '../ui/text.tsx';

const TASK_TONES: Record<TaskStatus, Tone> = {
  working: 'waiting',
  input_required: 'urgent',
  completed: 'good',
  failed: 'bad',
  cancelled: 'quiet',
};

const UPSTREAM_COLUMNS: Column<Upstream>[] = [
  { head: 'Name', cell: ({ name }) => <strong>{name}</strong> },
  {
    head: 'URL',
    cell: ({ url }) => <ForeignCode text={url} />,
  },
  {
    head: 'Trust',
    cell: ({ trust }) => <Badge tone={trust === 'trusted' ? 'good' : 'quiet'} label={trust} />,
  },
  { head: 'Secret headers', cell: ({ headerNames }) => <Foreign text={headerNames.join(', ')} /> },
  { head: 'Cost per exchange', kind: 'number', cell: ({ cost }) => number(cost.perExchange) },
  {
    head: 'Actions',
    kind: 'actions',
    cell: ({ name }) => (
      <Opens look="small danger" dialog={<RemoveUpstream name={name} />}>
        Remove
      </Opens>
    ),
  },
];

const TASK_COLUMNS: Column<Task>[] = [
  {
    head: 'Tool',
    cell: ({ upstream, tool }) => <ForeignCode text={`${upstream}/${tool}`} />,
  },
  { head: 'Agent', cell: ({ agent }) => <AgentLink id={agent} /> },
  { head: 'Status', cell: ({ status }) => <Badge tone={TASK_TONES[status]} label={status} /> },
  { head: 'Cost', kind: 'number', cell: ({ meter }) => number(meter.cost) },
  { head: 'Started', cell: ({ createdAt }) => <Ago at={createdAt} /> },
  { head: 'Updated', cell: ({ updatedAt }) => <Ago at={updatedAt} /> },
];

const taskDetail = ({ id, grantId, meter, reason, closing, expiresAt }: Task): VNode => (
  <Facts
    of={{
      Task: <code>{id}</code>,
      Grant: <GrantLink id={grantId} />,
      Exchanged: `${bytes(meter.bytes)} in ${duration(meter.ms)}`,
      'Ended by Leasehold': reason && <code>{reason}</code>,
      'Signed receipts': closing && number(closing.record.receipts.length),
      Expires: !closing && <Moment at={expiresAt} />,
    }}
  />
);

export function ToolsPage({ query }: PageProps): VNode {
  const upstreams = useLive((api) => everything(api, 'listUpstreams'));
  const filter = { agent: query.agent, status: oneOf(TaskStatus.options, query.status) };
  const cursor = useCursor([filter]);
  // Listing tasks wakes every agent's object.
  const tasks = useOnDemand(
    (api) => api.listTasks({ ...filter, limit: PAGE_ROWS, after: cursor.after }),
    [filter, cursor.after],
  );
  const noUpstreams = (
    <Empty title="No upstreams yet" command="leasehold upstreams put NAME URL">
      An upstream is an MCP server. Register it once with its secret headers, and agents call its tools
      through Leasehold without ever seeing them.
    </Empty>
  );
  const noTasks = (
    <Empty title="No tasks">
      A tool call that runs for long becomes a task. Revoking its grant cancels it upstream.
    </Empty>
  );
  const filters = (
    <>
      <Choice query={query} name="status" label="Status" unset="Any status" options={TaskStatus.options} />
      <Exact query={query} name="agent" label="Agent" />
      <button type="button" onClick={refreshAll}>
        Refresh
      </button>
    </>
  );
  return (
    <Page
      title="Tools"
      about="The MCP servers that agents reach through Leasehold, and their long-running calls."
    >
      <Panel title="Upstreams">
        <Loaded live={upstreams}>
          {(all) => (
            <Table rows={all} columns={UPSTREAM_COLUMNS} keyOf={({ name }) => name} empty={noUpstreams} />
          )}
        </Loaded>
      </Panel>
      <Panel title="Tasks" about="Each status is as of the agent’s last poll." actions={filters}>
        <Loaded live={tasks}>
          {({ items, next }) => (
            <Table
              rows={items}
              columns={TASK_COLUMNS}
              keyOf={({ id }) => id}
              detail={taskDetail}
              paged={{ cursor, next }}
              empty={(filter.agent ?? filter.status) ? <NoMatch /> : noTasks}
            />
          )}
        </Loaded>
      </Panel>
    </Page>
  );
}
