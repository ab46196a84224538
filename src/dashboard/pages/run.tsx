import type { VNode } from 'preact';
import { hasCode } from '../../client/errors.ts';
import type { RunInFull } from '../../client/index.ts';
import { StopFigures, StopRun } from '../dialogs/runs.tsx';
import { Events } from '../parts/events.tsx';
import { WhyStopped } from '../parts/reasons.tsx';
import { RunAgents } from '../parts/run-agents.tsx';
import { href, type Query } from '../state/address.ts';
import { everything } from '../state/lists.ts';
import { useLive } from '../state/live.ts';
import { Status } from '../ui/badge.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Loaded } from '../ui/loaded.tsx';
import { Empty, Facts, Page, type PageProps, Panel } from '../ui/page.tsx';
import { AgentLink, Ago, Foreign } from '../ui/text.tsx';

const ROWS = 10;

export function RunPage({ id, query }: PageProps): VNode {
  const live = useLive((api) => api.getRun({ id }), [id]);
  // The page is read from the audit log, and a stop must not depend on that.
  const mayStop = live.data ? live.data.status === 'open' : !hasCode(live.error, 'not_found');
  return (
    <Page
      title="Run"
      about={<code>{id}</code>}
      actions={
        mayStop && <DialogButton label="Stop" look="danger" does="stopRun" dialog={<StopRun id={id} />} />
      }
    >
      <Loaded live={live}>{(run) => <RunDetails run={run} query={query} />}</Loaded>
      <Panel title="Events" actions={<a href={href('audit', { traceId: id })}>In the audit log</a>}>
        <Events filter={{ traceId: id }} rows={ROWS} empty={<Empty title="Nothing on record yet" />} />
      </Panel>
    </Page>
  );
}

function RunDetails({ run, query }: { run: RunInFull; query: Query }): VNode {
  const { id, agent, status, purpose, startedAt, partial } = run;
  const agents = useLive((api) => everything(api, 'listAgents'));
  return (
    <>
      <div class="panel">
        <Facts
          of={{
            Status: <Status of={status} />,
            'Begun by': <AgentLink id={agent} />,
            Purpose: purpose && <Foreign text={purpose} />,
            Began: startedAt && <Ago at={startedAt} />,
          }}
        />
      </div>
      {status === 'stopped' && <WhyStopped runId={id} />}
      {status === 'stopped' && <Stopped id={id} />}
      {partial && (
        <p class="notice urgent">This is only the beginning of a long run. The audit log has the rest.</p>
      )}
      <RunAgents run={run} agents={agents.data ?? []} query={query} />
    </>
  );
}

function Stopped({ id }: { id: string }): VNode {
  // A dry run asks every object that the run touched.
  const live = useLive((api) => api.stopRun({ id, dryRun: true }), [id], 'onDemand');
  return (
    <Panel
      title="What the stop found"
      about={live.data?.complete === false && 'These figures may be too low.'}
    >
      <div class="stack padded">
        <Loaded live={live}>{(found) => <StopFigures found={found} />}</Loaded>
      </div>
    </Panel>
  );
}
