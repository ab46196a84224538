// Agents stand in columns by their distance from a root. A link then joins neighbouring columns or
// stays within one, so no line passes behind an agent, and the same graph always gives the same picture.
import { groupBy } from '../model/group.ts';
import { sumOf } from '../model/sessions.ts';
import type { Graph, Link } from './graph.ts';

export const BOX = { width: 160, height: 42 };
const PITCH = { x: BOX.width + 112, y: BOX.height + 16 };
const MARGIN = 16;
/** How far a link within one column swings out. */
const SWING = 64;
/** Two agents that write to each other get a lane each, this far from the middle. */
const LANE = 9;
const LEAST_COLUMNS = 3;

export interface Point {
  x: number;
  y: number;
}

export interface Line {
  link: Link;
  path: string;
  /** Where its backlog is written. */
  label: Point;
}

export interface Layout {
  width: number;
  height: number;
  /** The top left corner of each agent's box. */
  places: Map<string, Point>;
  lines: Line[];
}

/** The columns of each connected group, each grown from the agent that most often starts a conversation. */
function groupsOf({ agents, links }: Graph): string[][][] {
  const [sent, received] = [groupBy(links, ({ from }) => from), groupBy(links, ({ to }) => to)];
  const targets = (id: string): string[] => (sent.get(id) ?? []).map(({ to }) => to);
  const sources = (id: string): string[] => (received.get(id) ?? []).map(({ from }) => from);
  const isSource = (id: string): boolean => sources(id).length === 0;
  const roots = agents.toSorted(
    (a, b) => Number(isSource(b)) - Number(isSource(a)) || targets(b).length - targets(a).length,
  );
  const seen = new Set<string>();
  const claim = (id: string): boolean => !seen.has(id) && Boolean(seen.add(id));
  return roots.flatMap((root) => {
    if (!claim(root)) return [];
    // Others that only write to the root's recipients stand beside it, so that mail flows to the right.
    const peers = isSource(root) ? targets(root).flatMap(sources).filter(isSource).sort().filter(claim) : [];
    const columns: string[][] = [];
    for (let column = [root, ...peers]; column.length > 0;) {
      columns.push(column);
      column = column.flatMap((id) => [...targets(id), ...sources(id)].sort().filter(claim));
    }
    return [columns];
  });
}

/** Large groups first. A group goes beside the last one if there is room, and otherwise below it. */
function place(groups: string[][][]): Map<string, Point> {
  const places = new Map<string, Point>();
  const across = Math.max(LEAST_COLUMNS, ...groups.map((columns) => columns.length));
  const size = (columns: string[][]): number => sumOf(columns, (column) => column.length);
  let [left, top, bottom] = [0, 0, 0];
  for (const columns of groups.toSorted((a, b) => size(b) - size(a))) {
    if (left + columns.length > across) [left, top] = [0, bottom];
    const rows = Math.max(...columns.map((column) => column.length));
    for (const [index, column] of columns.entries()) {
      const step = rows / column.length;
      for (const [row, id] of column.entries()) {
        const y = top + (row + 0.5) * step - 0.5;
        places.set(id, { x: MARGIN + (left + index) * PITCH.x, y: MARGIN + Math.round(y * PITCH.y) });
      }
    }
    left += columns.length;
    bottom = Math.max(bottom, top + rows);
  }
  return places;
}

function curve(link: Link, [a, b, c, d]: [Point, Point, Point, Point], t: number): Line {
  const along = (axis: keyof Point): number =>
    (1 - t) ** 3 * a[axis] +
    3 * (1 - t) ** 2 * t * b[axis] +
    3 * (1 - t) * t ** 2 * c[axis] +
    t ** 3 * d[axis];
  const path = `M${a.x} ${a.y}C${b.x} ${b.y} ${c.x} ${c.y} ${d.x} ${d.y}`;
  return { link, path, label: { x: along('x'), y: along('y') } };
}

function lineOf(link: Link, from: Point, to: Point, isMutual: boolean): Line {
  const isForward = from.x === to.x ? from.y <= to.y : from.x < to.x;
  const lane = isMutual ? (isForward ? -LANE : LANE) : 0;
  if (from.x === to.x) {
    const [x, y] = [from.x + BOX.width, BOX.height / 2];
    const [start, end] = [from.y + y + lane, to.y + y + (link.from === link.to ? -lane : lane)];
    const out = x + (isForward ? SWING : SWING * 0.6);
    const points = [
      { x, y: start },
      { x: out, y: start },
      { x: out, y: end },
      { x, y: end },
    ] as const;
    return curve(link, [...points], 0.5);
  }
  const start = { x: from.x + (isForward ? BOX.width : 0), y: from.y + BOX.height / 2 + lane };
  const end = { x: to.x + (isForward ? 0 : BOX.width), y: to.y + BOX.height / 2 + lane };
  const x = (start.x + end.x) / 2;
  return curve(link, [start, { x, y: start.y }, { x, y: end.y }, end], isMutual ? 0.66 : 0.5);
}

export function layOut(graph: Graph): Layout {
  const places = place(groupsOf(graph));
  const pairs = new Set(graph.links.map(({ from, to }) => `${from} ${to}`));
  // The most pressing lines are drawn last, on top.
  const lines = graph.links.toReversed().flatMap((link) => {
    const [from, to] = [places.get(link.from), places.get(link.to)];
    return from && to ? lineOf(link, from, to, pairs.has(`${link.to} ${link.from}`)) : [];
  });
  const most = (points: Point[], axis: keyof Point): number =>
    points.reduce((far, point) => Math.max(far, point[axis]), 0);
  const corners = [...places.values()];
  const labels = lines.map(({ label }) => label);
  return {
    width: Math.ceil(Math.max(most(corners, 'x') + BOX.width, most(labels, 'x') + MARGIN)) + MARGIN,
    height: most(corners, 'y') + BOX.height + MARGIN,
    places,
    lines,
  };
}
