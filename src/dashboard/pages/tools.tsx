import type { VNode } from 'preact';
import { type Task, TaskStatus } from '../../contract/tools.ts';
import { type Upstream } from '../../contract/upstreams.ts';
import { RemoveUpstream } from '../dialogs/tools.tsx';
import { bytes, duration, number } from '../model/format.ts';
import { Health, Trust } from '../parts/upstreams.tsx';
import { href, oneOf } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { refreshAll, useLive } from '../state/live.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Choice, Exact } from '../ui/filters.tsx';
import { Empty, Facts, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, LiveTable, PagedTable } from '../ui/table.tsx';
import { AgentLink, Ago, Foreign, ForeignCode, GrantLink, Moment, RunLink } from '../ui/text.tsx';

const TASK_TONES: Record<TaskStatus, Tone> = {
  working: 'waiting',
  input_required: 'urgent',
  completed: 'good',
  failed: 'bad',
  cancelled: 'quiet',
};

const UPSTREAM_COLUMNS: Columns<Upstream> = {
  Name: ({ name }) => (
    <a href={href(`tools/${name}`)}>
      <strong>{name}</strong>
    </a>
  ),
  Health: (upstream) => <Health {...upstream} />,
  URL: ({ url }) => <ForeignCode text={url} />,
  Trust: (upstream) => <Trust {...upstream} />,
  Pinned: ({ pin }) => (pin ? 'yes' : 'no'),
  'Secret headers': ({ headerNames }) => <Foreign text={headerNames.join(', ')} />,
  'Cost per exchange': { numeric: ({ cost }) => number(cost.perExchange) },
  Actions: ({ name }) => (
    <DialogButton
      label="Remove"
      look="small danger"
      does="deleteUpstream"
      dialog={<RemoveUpstream name={name} />}
    />
  ),
};

const TASK_COLUMNS: Columns<Task> = {
  Tool: ({ upstream, tool }) => <ForeignCode text={`${upstream}/${tool}`} />,
  Agent: ({ agent }) => <AgentLink id={agent} />,
  Status: ({ status, cancelConfirmed }) => (
    <span>
      <Badge tone={TASK_TONES[status]} label={status} />{' '}
      {cancelConfirmed === false && <Badge tone="urgent" label="unconfirmed" />}
    </span>
  ),
  Run: ({ traceId }) => <RunLink id={traceId} />,
  Cost: { numeric: ({ meter }) => number(meter.cost) },
  Started: ({ createdAt }) => <Ago at={createdAt} />,
  Updated: ({ updatedAt }) => <Ago at={updatedAt} />,
};

const taskDetail = ({ id, grantId, meter, reason, closing, expiresAt, cancelConfirmed }: Task): VNode => (
  <Facts
    of={{
      Task: <code>{id}</code>,
      Grant: <GrantLink id={grantId} />,
      Exchanged: `${bytes(meter.bytes)} in ${duration(meter.ms)}`,
      'Ended by Leasehold': reason && <code>{reason}</code>,
      'Cancel confirmed':
        cancelConfirmed !== null && (cancelConfirmed ? 'yes' : 'no, so it may still be running upstream'),
      'Signed receipts': closing && number(closing.record.receipts.length),
      Expires: !closing && <Moment at={expiresAt} />,
    }}
  />
);

export function ToolsPage({ query }: PageProps): VNode {
  const upstreams = useLive((api) => everything(api, 'listUpstreams'));
  const filter = { agent: query.agent, status: oneOf(TaskStatus.options, query.status) };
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
      <Choice name="status" label="Status" options={TaskStatus.options} />
      <Exact name="agent" label="Agent" />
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
        <LiveTable live={upstreams} columns={UPSTREAM_COLUMNS} rowKey="name" empty={noUpstreams} />
      </Panel>
      <Panel title="Tasks" about="Each status is as of the agent’s last poll." actions={filters}>
        <PagedTable
          read={(api, page) => api.listTasks({ ...filter, ...page })}
          inputs={[filter]}
          // Listing tasks wakes every agent's object.
          refresh="onDemand"
          columns={TASK_COLUMNS}
          rowKey="id"
          detail={taskDetail}
          empty={(filter.agent ?? filter.status) ? <NoMatch /> : noTasks}
        />
      </Panel>
    </Page>
  );
}
