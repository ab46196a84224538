import type { VNode } from 'preact';
import type { Agent, OperationName, Turn } from '../../client/index.ts';
import { EditAgent } from '../dialogs/agents.tsx';
import { NewGrant } from '../dialogs/grants.tsx';
import { NewKey } from '../dialogs/keys.tsx';
import { ClearSeen, CloseTurn } from '../dialogs/turns.tsx';
import { withRelatives } from '../model/grants.ts';
import { AgentActions } from '../parts/agent-actions.tsx';
import { Events } from '../parts/events.tsx';
import { GrantTree, NoGrants } from '../parts/grants.tsx';
import { ConnectionTable, KeyTable } from '../parts/keys.tsx';
import { WhyInactive } from '../parts/reasons.tsx';
import { PartialNote, SessionTable } from '../parts/sessions.tsx';
import { href } from '../state/address.ts';
import { everything, recentSessions } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { type Columns, LiveTable, times } from '../ui/table.tsx';
import { AgentLink, Ago, AuditLink, Foreign, RunLink } from '../ui/text.tsx';

const ROWS = 10;

const TURN_COLUMNS: Columns<Turn> = {
  Turn: ({ id }) => <AuditLink by="turnId" id={id} />,
  Run: ({ traceId }) => <RunLink id={traceId} />,
  Purpose: ({ purpose }) => <Foreign text={purpose} />,
  Opened: times(({ createdAt }) => createdAt),
  Expires: times(({ expiresAt }) => expiresAt),
  Actions: ({ id }) => (
    <DialogButton label="Close" look="small danger" does="closeTurn" dialog={<CloseTurn id={id} />} />
  ),
};

export function AgentPage({ id }: PageProps): VNode {
  const live = useLive((api) => api.getAgent({ id }), [id]);
  const actions = live.data && live.data.status !== 'halted' && (
    <>
      <DialogButton label="Edit" does="updateAgent" dialog={<EditAgent agent={live.data} />} />
      <AgentActions agent={live.data} />
    </>
  );
  return (
    <Page
      title={live.data?.id ?? 'Agent'}
      about={live.data?.description && <Foreign text={live.data.description} />}
      actions={actions}
    >
      <Loaded live={live}>{(agent) => <AgentDetails agent={agent} />}</Loaded>
    </Page>
  );
}

function AgentDetails({ agent }: { agent: Agent }): VNode {
  const { id, status, approval, spawnedBy, createdAt, expiresAt } = agent;
  const sessions = useLive((api) => recentSessions(api, { agent: id }), [id]);
  const grants = useLive((api) => everything(api, 'listGrants', { status: 'active' }));
  const keys = useLive((api) => everything(api, 'listKeys', { agent: id }), [id]);
  const turns = useLive((api) => everything(api, 'listTurns', { agent: id }), [id]);
  const addButton = (label: string, does: OperationName, dialog: VNode): VNode | false =>
    status !== 'halted' && <DialogButton label={label} look="small" does={does} dialog={dialog} />;
  const noTurns = (
    <Empty title="No open turns">
      A turn is one unit of the agent’s work, with its grants as they stood when it began.
    </Empty>
  );
  return (
    <>
      {status !== 'active' && <WhyInactive agent={agent} />}
      <div class="panel">
        <Facts
          of={{
            Status: <Status of={status} />,
            'Sessions to it': approval === 'owner' ? 'need an owner’s approval' : 'open without approval',
            Created: <Ago at={createdAt} />,
            'Spawned by': spawnedBy && <AgentLink id={spawnedBy} />,
            Expires: expiresAt && <Ago at={expiresAt} />,
            'Cleaned up': agent.cleanedAt && (
              <>
                <Ago at={agent.cleanedAt} />. Its turns, tasks and device are deleted.
              </>
            ),
          }}
        />
      </div>
      <Panel title="Sessions" actions={<a href={href('', { agent: id })}>On the map</a>}>
        <Loaded live={sessions}>{({ items }) => <SessionTable sessions={items} pageRows={ROWS} />}</Loaded>
        {sessions.data?.isPartial && <PartialNote />}
      </Panel>
      <Panel
        title="Grants"
        about="With where they came from, and where they went."
        actions={addButton('New grant', 'createGrant', <NewGrant subject={id} />)}
      >
        <Loaded live={grants}>
          {(all) => (
            <GrantTree
              grants={withRelatives(all, ({ subject, live }) => live && subject === id)}
              empty={<NoGrants />}
            />
          )}
        </Loaded>
      </Panel>
      <Panel title="Keys" actions={addButton('New key', 'createAgentKey', <NewKey agent={id} />)}>
        <Loaded live={keys}>{(all) => <KeyTable keys={all.filter((key) => !key.connection)} />}</Loaded>
      </Panel>
      <Panel title="Connections" about="MCP clients that have signed in as it.">
        <Loaded live={keys}>{(all) => <ConnectionTable keys={all.filter((key) => key.connection)} />}</Loaded>
      </Panel>
      <Panel
        title="Open turns"
        actions={
          <>
            <a href={href('runs', { agent: id })}>Runs that it began</a>
            {addButton('Clear untrusted text', 'clearSeen', <ClearSeen id={id} />)}
          </>
        }
      >
        <LiveTable live={turns} columns={TURN_COLUMNS} rowKey="id" pageRows={ROWS} empty={noTurns} />
      </Panel>
      <Panel
        title="Done to it"
        about="Its creation, keys, grants, suspensions and halt."
        actions={<a href={href('audit', { subject: id })}>In the audit log</a>}
      >
        <Events filter={{ subject: id }} rows={ROWS} empty={<Empty title="Nothing on record" />} />
      </Panel>
      <Panel title="Done by it" actions={<a href={href('audit', { agent: id })}>In the audit log</a>}>
        <Events filter={{ agent: id }} rows={ROWS} empty={<Empty title="It has done nothing yet" />} />
      </Panel>
    </>
  );
}
