import type { VNode } from 'preact';
import type { Agent, Session } from '../../client/index.ts';
import { count, number } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf, conditionOf, isLive } from '../model/sessions.ts';
import { href } from '../state/address.ts';
import { STATUSES } from '../ui/badge.tsx';
import { pairText } from '../ui/text.tsx';
import { type ArrowLook, type BoxLook, Diagram } from './diagram.tsx';
import type { Graph, Link } from './graph.ts';

interface Props {
  graph: Graph;
  agents: Agent[];
  /** All of them, so that an agent's backlog does not depend on what is drawn. */
  sessions: Session[];
  selected: string | undefined;
}

const PILES_NAMED = 3;

const hrefOf = ({ from, to, lead, sessions }: Link): string =>
  sessions === 1 ? href(`sessions/${lead.id}`) : href('sessions', { from, to });

/** The largest backlogs in words, since their arrows may be scrolled out of sight or not drawn. */
export function Piles({ links }: { links: Link[] }): VNode | null {
  const piles = links.filter(({ backlog }) => backlog > 0).sort((a, b) => b.backlog - a.backlog);
  if (piles.length === 0) return null;
  return (
    <ul class="footnote legend piles" aria-label="Largest backlogs">
      <li>Largest backlogs:</li>
      {piles.slice(0, PILES_NAMED).map((link) => (
        <li>
          <a href={hrefOf(link)}>{pairText(link)}</a> <strong>{number(link.backlog)}</strong>
        </li>
      ))}
    </ul>
  );
}

function arrowOf(link: Link): ArrowLook {
  const { from, to, lead, sessions, backlog } = link;
  const { tone, label } = STATUSES[conditionOf(lead)];
  return {
    tone,
    title: `${from} → ${to}: ${label}, ${count(sessions, 'session')}, backlog ${number(backlog)}`,
    href: hrefOf(link),
    figure: backlog,
  };
}

function boxOf(status: Agent['status'], inbound: Session[]): BoxLook {
  const backlog = backlogOf(inbound);
  const device = inbound.find(({ route }) => route)?.route?.device;
  const facts = [status !== 'active' && status, backlog > 0 && `${number(backlog)} waiting`].filter(Boolean);
  const detail = facts.join(' · ') || (device === undefined ? status : `on ${device}`);
  return { tone: STATUSES[status].tone, detail };
}

export function Drawing({ graph, agents, sessions, selected }: Props): VNode {
  const statuses = new Map(agents.map(({ id, status }) => [id, status]));
  const inbound = groupBy(sessions.filter(isLive), ({ to }) => to);
  return (
    <Diagram
      graph={graph}
      label="Agents and the sessions between them"
      selected={selected}
      opensOnLargest
      arrowOf={arrowOf}
      boxOf={(id) => boxOf(statuses.get(id) ?? 'active', inbound.get(id) ?? [])}
    />
  );
}
