import type { VNode } from 'preact';
import { LIMITS } from '../../contract/limits.ts';
import { type Task, TaskStatus } from '../../contract/tools.ts';
import { type Upstream } from '../../contract/upstreams.ts';
import { TaskOutcome, TaskReceipts } from '../dialogs/tasks.tsx';
import { RemoveUpstream } from '../dialogs/tools.tsx';
import { NewUpstream } from '../dialogs/upstream-settings.tsx';
import { bytes, duration, number } from '../model/format.ts';
import { Health, Trust } from '../parts/upstreams.tsx';
import { href, oneOf } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { refreshAll, useLive } from '../state/live.ts';
import { Badge, type Tone } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Choice, Exact } from '../ui/filters.tsx';
import { Empty, Facts, NoMatch, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, figures, LiveTable, times } from '../ui/table.tsx';
import { AgentLink, Foreign, ForeignCode, GrantLink, Moment, RunLink } from '../ui/text.tsx';

const TASK_TONES: Record<TaskStatus, Tone> = {
  working: 'waiting',
  input_required: 'urgent',
  completed: 'good',
  failed: 'bad',
  cancelled: 'quiet',
};

/** How many tasks are shown, of all agents and of one. Each agent is asked for that many. */
const NEWEST = { all: 100, one: LIMITS.page.most };

const UPSTREAM_COLUMNS: Columns<Upstream> = {
  Name: {
    cell: ({ name }) => (
      <a href={href(`tools/${name}`)}>
        <strong>{name}</strong>
      </a>
    ),
    by: ({ name }) => name,
  },
  Health: { cell: (upstream) => <Health {...upstream} />, by: ({ failing }) => failing?.status ?? null },
  URL: { cell: ({ url }) => <ForeignCode text={url} />, by: ({ url }) => url },
  Trust: { cell: (upstream) => <Trust {...upstream} />, by: ({ trust }) => trust },
  Pinned: ({ pin }) => (pin ? 'yes' : 'no'),
  Credentials: ({ oauth, headerNames }) => (
    <Foreign text={[...(oauth ? ['OAuth'] : []), ...headerNames].join(', ')} />
  ),
  'Cost per exchange': figures(({ cost }) => cost.perExchange),
  Actions: ({ name }) => (
    <DialogButton
      label="Remove"
      does="deleteUpstream"
      look="small danger"
      dialog={<RemoveUpstream name={name} />}
    />
  ),
};

const TASK_COLUMNS: Columns<Task> = {
  Tool: ({ upstream, tool }) => <ForeignCode text={`${upstream}/${tool}`} />,
  Agent: { cell: ({ agent }) => <AgentLink id={agent} />, by: ({ agent }) => agent },
  Status: {
    cell: ({ status, cancelConfirmed }) => (
      <span>
        <Badge tone={TASK_TONES[status]} label={status} />{' '}
        {cancelConfirmed === false && <Badge tone="urgent" label="unconfirmed" />}
      </span>
    ),
    by: ({ status }) => status,
  },
  Run: ({ traceId }) => <RunLink id={traceId} />,
  Cost: figures(({ meter }) => meter.cost),
  Started: times(({ createdAt }) => createdAt),
  Updated: times(({ updatedAt }) => updatedAt),
};

const taskDetail = ({ id, grantId, meter, reason, closing, expiresAt, cancelConfirmed }: Task): VNode => (
  <div class="stack">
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
    <div class="actions">
      {closing && (
        <DialogButton label="Outcome" does="getTask" look="small" dialog={<TaskOutcome id={id} />} />
      )}
      <DialogButton label="Receipts" does="listTaskReceipts" look="small" dialog={<TaskReceipts id={id} />} />
    </div>
  </div>
);

export function ToolsPage({ query }: PageProps): VNode {
  const upstreams = useLive((api) => everything(api, 'listUpstreams'));
  const filter = { agent: query.agent, status: oneOf(TaskStatus.options, query.status) };
  const newest = filter.agent ? NEWEST.one : NEWEST.all;
  const tasks = useLive(
    async (api) => {
      const found = await everything(api, 'listTasks', { ...filter, newest });
      return found
        .reverse()
        .sort((a, b) => b.createdAt.localeCompare(a.createdAt))
        .slice(0, newest);
    },
    [filter],
    // Listing tasks wakes every agent's object.
    'onDemand',
  );
  const noUpstreams = (
    <Empty title="No upstreams yet" command="leasehold upstreams put NAME URL">
      An upstream is an MCP server. Register it once with its secret headers or its sign-in, and agents call
      its tools through Leasehold without ever seeing those.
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
      <Panel
        title="Upstreams"
        actions={
          <DialogButton label="New upstream" does="putUpstream" look="primary" dialog={<NewUpstream />} />
        }
      >
        <LiveTable live={upstreams} columns={UPSTREAM_COLUMNS} rowKey="name" empty={noUpstreams} />
      </Panel>
      <Panel
        title="Tasks"
        about="The newest first. Each status is as of the agent’s last poll."
        actions={filters}
      >
        <LiveTable
          live={tasks}
          columns={TASK_COLUMNS}
          rowKey="id"
          detail={taskDetail}
          empty={(filter.agent ?? filter.status) ? <NoMatch /> : noTasks}
        />
        {tasks.data?.length === newest && (
          <p class="footnote">Only the newest {number(newest)} are listed. A filter may show older ones.</p>
        )}
      </Panel>
    </Page>
  );
}
