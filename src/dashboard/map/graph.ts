import type { Agent, Session } from '../../client/index.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf, byUrgency, isLive, type Pair } from '../model/sessions.ts';

/** One line on the map: the sessions from one agent to another. */
export interface Link extends Pair {
  /** The most pressing of them, which gives the line its colour. */
  lead: Session;
  sessions: number;
  backlog: number;
}

export interface Graph<Edge extends Pair = Link> {
  agents: string[];
  links: Edge[];
  /** The agent to begin from, if one is known. */
  root?: string;
}

export interface MapLimits {
  agents: number;
  agentsIfIdle: number;
  links: number;
}

/** The most pressing first. A pair's ended sessions count only while it has no live one. */
export function linksOf(sessions: Session[]): Link[] {
  const pairs = groupBy(sessions.toSorted(byUrgency), ({ from, to }) => `${from} ${to}`);
  const links = [...pairs.values()].flatMap((all) => {
    const shown = all.some(isLive) ? all.filter(isLive) : all;
    const [lead] = shown;
    return lead
      ? { from: lead.from, to: lead.to, lead, sessions: shown.length, backlog: backlogOf(shown) }
      : [];
  });
  // A pair's sessions share an arrow, so it is their sum that ranks it.
  return links.sort((a, b) =>
    byUrgency({ ...a.lead, backlog: a.backlog }, { ...b.lead, backlog: b.backlog }),
  );
}

const isIdle = ({ lead, backlog }: Link): boolean => backlog === 0 && lead.status !== 'pending' && !lead.held;

function fill(links: Link[], agents: Agent[], limits: MapLimits, idleLimit: number): Graph {
  const drawn = new Set<string>();
  const kept: Link[] = [];
  for (const link of links) {
    const newcomers = new Set([link.from, link.to].filter((id) => !drawn.has(id)));
    const most = isIdle(link) ? idleLimit : limits.agents;
    if (kept.length === limits.links || drawn.size + newcomers.size > most) continue;
    for (const id of newcomers) drawn.add(id);
    kept.push(link);
  }
  const linked = new Set(links.flatMap(({ from, to }) => [from, to]));
  for (const { id } of agents) if (!linked.has(id) && drawn.size < idleLimit) drawn.add(id);
  return { agents: [...drawn].sort(), links: kept };
}

/** Everything, if there is room. If not, what is idle gets little of it, so that it does not bury what is pressing. */
export function graphOf(links: Link[], agents: Agent[], limits: MapLimits): Graph {
  const whole = fill(links, agents, limits, limits.agents);
  return whole.links.length === links.length ? whole : fill(links, agents, limits, limits.agentsIfIdle);
}
