import type { VNode } from 'preact';
import type { Agent, RunInFull } from '../../client/index.ts';
import { type Hop, hopsOf, hopText, joinedIn, TOUCHES } from '../../client/run-hops.ts';
import { type ArrowLook, type BoxLook, Diagram } from '../map/diagram.tsx';
import { count, matches, number } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { href, type Query } from '../state/address.ts';
import { Badge, Status, STATUSES } from '../ui/badge.tsx';
import { Few } from '../ui/figures.tsx';
import { Chips, Find, Toggle } from '../ui/filters.tsx';
import { Facts, NoMatch, Panel } from '../ui/page.tsx';
import { type Columns, figures, Table } from '../ui/table.tsx';
import { AgentLink, ForeignCode, None } from '../ui/text.tsx';

const MOST_DRAWN = 60;

type Party = RunInFull['agents'][number] & { hasJoined: boolean; status: Agent['status']; ledBy: Hop[] };

/** The first agent, then the others that took part, then those that were only sent messages. */
function partiesOf(run: RunInFull, hops: Hop[], agents: Agent[]): Party[] {
  const members = new Map(run.agents.map((member) => [member.id, member]));
  const statuses = new Map(agents.map(({ id, status }) => [id, status]));
  const joined = joinedIn(run);
  const inbound = groupBy(hops, ({ to }) => to);
  const ids = new Set([run.agent, ...members.keys(), ...hops.flatMap(({ from, to }) => [from, to])]);
  return [...ids].map((id) => ({
    ...(members.get(id) ?? { id, turns: 0, read: [], wrote: [], called: [] }),
    hasJoined: joined.has(id),
    status: statuses.get(id) ?? 'active',
    ledBy: inbound.get(id) ?? [],
  }));
}

/** Leaves out what leads back past the column before, since that would pull its sender out of its place in the story. */
function onward(root: string, hops: Hop[]): Hop[] {
  const depths = new Map([[root, 0]]);
  const sent = groupBy(hops, ({ from }) => from);
  for (const [id, depth] of depths)
    for (const { to } of sent.get(id) ?? []) if (!depths.has(to)) depths.set(to, depth + 1);
  return hops.filter(({ from, to }) => from !== to && (depths.get(from) ?? 0) - (depths.get(to) ?? 0) <= 1);
}

function boxOf(party: Party | undefined): BoxLook {
  if (!party?.hasJoined) return { tone: 'quiet', detail: 'did not join' };
  const { status, turns } = party;
  const did = TOUCHES.flatMap((touch) =>
    party[touch].length > 0 ? `${touch} ${number(party[touch].length)}` : [],
  );
  const facts = status === 'active' ? did : [status, ...did];
  return { tone: STATUSES[status].tone, detail: facts.join(', ') || count(turns, 'turn') };
}

const arrowOf = (traceId: string, hop: Hop): ArrowLook => ({
  tone: hop.spawn > 0 ? 'held' : hop.child > 0 ? 'waiting' : 'good',
  title: `${hop.from} → ${hop.to}: ${hopText(hop)}`,
  href: href('audit', { traceId, agent: hop.message + hop.spawn > 0 ? hop.from : hop.to }),
  figure: hop.message,
});

const names = (of: string[]): VNode =>
  of.length > 0 ? <Few of={of} show={(name) => <ForeignCode text={name} />} /> : <None />;

const hopLine = (hop: Hop): VNode => (
  <>
    {hop.from} <span class="muted">{hopText(hop)}</span>
  </>
);

const COLUMNS: Columns<Party> = {
  Agent: ({ id, hasJoined, status }) => (
    <span>
      <AgentLink id={id} /> {status !== 'active' && <Status of={status} />}{' '}
      {!hasJoined && <Badge tone="quiet" label="did not join" />}
    </span>
  ),
  From: ({ ledBy }) => (ledBy.length > 0 ? <Few of={ledBy} show={hopLine} /> : <None />),
  Turns: figures(({ turns }) => turns),
  Read: { cell: ({ read }) => names(read), by: ({ read }) => read.length },
  Wrote: { cell: ({ wrote }) => names(wrote), by: ({ wrote }) => wrote.length },
  Called: { cell: ({ called }) => names(called), by: ({ called }) => called.length },
};

export function RunAgents({ run, agents, query }: { run: RunInFull; agents: Agent[]; query: Query }): VNode {
  const hops = hopsOf(run);
  const parties = partiesOf(run, hops, agents);
  const byId = new Map(parties.map((party) => [party.id, party]));
  const drawn = parties.slice(0, query.all ? undefined : MOST_DRAWN).map(({ id }) => id);
  const among = hops.filter(({ from, to }) => drawn.includes(from) && drawn.includes(to));
  const links = onward(run.agent, among);
  const about =
    drawn.length < parties.length
      ? `The first ${MOST_DRAWN} of ${number(parties.length)} agents. The table has them all.`
      : 'Choose an agent to see what it touched.';
  const selected = byId.get(query.agent ?? '');
  return (
    <>
      <Panel
        title="How it spread"
        about={about}
        actions={parties.length > MOST_DRAWN && <Toggle name="all" label="Draw all" />}
      >
        <Diagram
          graph={{ agents: drawn, links, root: run.agent }}
          label="The run's agents, and what led to each"
          selected={query.agent}
          arrowOf={(hop) => arrowOf(run.id, hop)}
          boxOf={(id) => boxOf(byId.get(id))}
        />
        {selected && (
          <div class="selection floating">
            <Facts
              of={{
                Agent: <AgentLink id={selected.id} />,
                Read: names(selected.read),
                Wrote: names(selected.wrote),
                Called: names(selected.called),
              }}
            />
            <div class="actions">
              <Chips names={['agent']} />
            </div>
          </div>
        )}
        <ul class="footnote legend" aria-label="Legend">
          <li class="good">messaged</li>
          <li class="held">spawned</li>
          <li class="waiting">parent of a turn</li>
          <li>A number counts messages.</li>
          {links.length < among.length && (
            <li>Only in the table: {count(among.length - links.length, 'arrow')} leading back.</li>
          )}
        </ul>
      </Panel>
      <Panel title="What each touched" actions={<Find label="Find an agent, path or tool" />}>
        <Table
          rows={parties}
          filter={({ id, read, wrote, called }) => matches(query.find, id, ...read, ...wrote, ...called)}
          columns={COLUMNS}
          rowKey="id"
          empty={<NoMatch />}
        />
      </Panel>
    </>
  );
}
