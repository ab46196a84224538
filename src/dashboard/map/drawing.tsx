import type { VNode } from 'preact';
import type { Agent, Session } from '../../client/index.ts';
import { count, number } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf, conditionOf, isLive } from '../model/sessions.ts';
import { href } from '../state/address.ts';
import { STATUSES } from '../ui/badge.tsx';
import { type ArrowLook, type BoxLook, Diagram } from './diagram.tsx';
import type { Graph, Link } from './graph.ts';

interface Props {
  graph: Graph;
  agents: Agent[];
  /** All of them, so that an agent's backlog does not depend on what is drawn. */
  sessions: Session[];
  selected: string | undefined;
}

function arrowOf({ from, to, lead, sessions, backlog }: Link): ArrowLook {
  const { tone, label } = STATUSES[conditionOf(lead)];
  return {
    tone,
    title: `${from} → ${to}: ${label}, ${count(sessions, 'session')}, backlog ${number(backlog)}`,
    href: sessions === 1 ? href(`sessions/${lead.id}`) : href('sessions', { from, to }),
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
      arrowOf={arrowOf}
      boxOf={(id) => boxOf(statuses.get(id) ?? 'active', inbound.get(id) ?? [])}
    />
  );
}
