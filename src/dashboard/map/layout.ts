// Agents stand in columns by their distance from a root. A link then joins neighbouring columns or
// stays within one, so no line passes behind an agent, and the same graph always gives the same picture.
import { groupBy } from '../model/group.ts';
import type { Pair } from '../model/sessions.ts';
import type { Graph } from './graph.ts';
import { BOX, type Line, linesOf, type Point } from './lines.ts';

const PITCH = { x: BOX.width + 108, y: BOX.height + 16 };
const MARGIN = 16;
const LEAST_COLUMNS = 3;

export interface Layout<Link> {
  width: number;
  height: number;
  /** The top left corner of each agent's box. */
  places: Map<string, Point>;
  lines: Line<Link>[];
}

/** The columns of each connected group, each grown from the agent that most often starts a conversation. */
function groupsOf({ agents, links, root: first }: Graph<Pair>): string[][][] {
  const [sent, received] = [groupBy(links, ({ from }) => from), groupBy(links, ({ to }) => to)];
  const targets = (id: string): string[] => (sent.get(id) ?? []).map(({ to }) => to);
  const sources = (id: string): string[] => (received.get(id) ?? []).map(({ from }) => from);
  const isSource = (id: string): boolean => sources(id).length === 0;
  const roots = agents.toSorted(
    (a, b) => Number(isSource(b)) - Number(isSource(a)) || targets(b).length - targets(a).length,
  );
  const seen = new Set<string>();
  const claim = (id: string): boolean => !seen.has(id) && Boolean(seen.add(id));
  return (first === undefined ? roots : [first, ...roots]).flatMap((root) => {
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

/** A group goes beside the last one if there is room, and otherwise below it. */
function place(groups: string[][][]): Map<string, Point> {
  const places = new Map<string, Point>();
  const across = Math.max(LEAST_COLUMNS, ...groups.map((columns) => columns.length));

  let [left, top, bottom] = [0, 0, 0];
  for (const columns of groups) {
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

/** On a narrow screen every agent stands in one column, and the links are arcs beside it. */
export function layOut<Link extends Pair>(graph: Graph<Link>, isNarrow: boolean): Layout<Link> {
  const groups = groupsOf(graph).sort((a, b) => b.flat().length - a.flat().length);
  const places = place(isNarrow ? [[groups.flat(2)]] : groups);
  // The most pressing lines are drawn last, on top.
  const lines = linesOf(graph.links.toReversed(), places);
  const most = (points: Point[], axis: keyof Point): number =>
    points.reduce((far, point) => Math.max(far, point[axis]), 0);
  const corners = [...places.values()];
  const labels = lines.map(({ label }) => label);
  return {
    width: Math.ceil(Math.max(most(corners, 'x') + BOX.width, most(labels, 'x') + 2 * MARGIN)) + MARGIN,
    height: most(corners, 'y') + BOX.height + MARGIN,
    places,
    lines,
  };
}
