import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { Agent, Session } from '../../client/index.ts';
import { count, number, shorten } from '../model/format.ts';
import { groupBy } from '../model/group.ts';
import { backlogOf, conditionOf, isLive } from '../model/sessions.ts';
import { href, hrefWith } from '../state/address.ts';
import { useIsNarrow } from '../state/narrow.ts';
import { STATUSES, TONES } from '../ui/badge.tsx';
import type { Graph } from './graph.ts';
import { layOut } from './layout.ts';
import { BOX, type Line, type Point } from './lines.ts';

const NAME_CHARS = 18;
const DETAIL_CHARS = 23;
/** A map this much wider than its panel shrinks to fit. A wider one scrolls, and so stays legible. */
const LEAST_SCALE = 0.8;

interface Props {
  graph: Graph;
  agents: Agent[];
  /** All of them, so that an agent's backlog does not depend on what is drawn. */
  sessions: Session[];
  selected: string | undefined;
}

export function Drawing({ graph, agents, sessions, selected }: Props): VNode {
  const [pointed, setPointed] = useState<string>();
  const { width, height, places, lines } = layOut(graph, useIsNarrow());
  const statuses = new Map(agents.map(({ id, status }) => [id, status]));
  const inbound = groupBy(sessions.filter(isLive), ({ to }) => to);
  const isFaded = ({ link }: Line): boolean =>
    pointed !== undefined && places.has(pointed) && link.from !== pointed && link.to !== pointed;
  return (
    <div class="map">
      <svg
        viewBox={`0 0 ${width} ${height}`}
        style={{ maxWidth: `${width}px`, minWidth: `${width * LEAST_SCALE}px` }}
        role="group"
        aria-label="Agents and the sessions between them"
      >
        <defs>
          {TONES.map((tone) => (
            <marker
              id={`arrow-${tone}`}
              class={tone}
              markerUnits="userSpaceOnUse"
              markerWidth="9"
              markerHeight="9"
              refX="9"
              refY="4.5"
              orient="auto"
            >
              <path d="M0 0L9 4.5L0 9z" />
            </marker>
          ))}
        </defs>
        {lines.map((line) => (
          <Route key={`${line.link.from} ${line.link.to}`} line={line} isFaded={isFaded(line)} />
        ))}
        {lines
          .filter((line) => line.link.backlog > 0 && !isFaded(line))
          .map((line) => (
            <Backlog line={line} />
          ))}
        {[...places].map(([id, at]) => (
          <Box
            key={id}
            id={id}
            at={at}
            status={statuses.get(id) ?? 'active'}
            inbound={inbound.get(id) ?? []}
            isSelected={id === selected}
            onPoint={setPointed}
          />
        ))}
      </svg>
    </div>
  );
}

/** Lines are left out of the tab order: the table under the map has a row for each. */
function Route({ line: { link, path }, isFaded }: { line: Line; isFaded: boolean }): VNode {
  const { from, to, lead, sessions, backlog } = link;
  const { tone, label } = STATUSES[conditionOf(lead)];
  return (
    <a
      class={`route ${tone} ${isFaded ? 'faded' : ''}`}
      href={sessions === 1 ? href(`sessions/${lead.id}`) : href('sessions', { from, to })}
      tabindex={-1}
    >
      <title>{`${from} → ${to}: ${label}, ${count(sessions, 'session')}, backlog ${number(backlog)}`}</title>
      <path class="target" d={path} />
      <path class="line" d={path} marker-end={`url(#arrow-${tone})`} />
    </a>
  );
}

function Backlog({ line: { link, label } }: { line: Line }): VNode {
  const text = number(link.backlog);
  const width = 12 + 7 * text.length;
  return (
    <g
      class={`backlog ${STATUSES[conditionOf(link.lead)].tone}`}
      transform={`translate(${label.x} ${label.y})`}
    >
      <rect x={-width / 2} y="-9" width={width} height="18" rx="9" />
      <text y="4">{text}</text>
    </g>
  );
}

interface BoxProps {
  id: string;
  at: Point;
  status: Agent['status'];
  inbound: Session[];
  isSelected: boolean;
  onPoint: (id: string | undefined) => void;
}

function Box({ id, at, status, inbound, isSelected, onPoint }: BoxProps): VNode {
  const backlog = backlogOf(inbound);
  const device = inbound.find(({ route }) => route)?.route?.device;
  const facts = [status !== 'active' && status, backlog > 0 && `${number(backlog)} waiting`].filter(Boolean);
  const detail = facts.join(' · ') || (device === undefined ? status : `on ${device}`);
  const [enter, leave] = [() => onPoint(id), () => onPoint(undefined)];
  return (
    <a
      class={`agent ${STATUSES[status].tone} ${isSelected ? 'selected' : ''}`}
      href={hrefWith({ agent: isSelected ? '' : id, find: '' })}
      aria-label={`${id}, ${detail}`}
      onPointerEnter={enter}
      onPointerLeave={leave}
      onFocus={enter}
      onBlur={leave}
    >
      <title>{`${id}, ${detail}`}</title>
      <g transform={`translate(${at.x} ${at.y})`}>
        <rect width={BOX.width} height={BOX.height} rx="7" />
        <circle cx="13" cy="15" r="4" />
        <text class="name" x="23" y="19">
          {shorten(id, NAME_CHARS)}
        </text>
        <text class="detail" x="23" y="34">
          {shorten(detail, DETAIL_CHARS)}
        </text>
      </g>
    </a>
  );
}
