import { groupBy } from '../model/group.ts';
import type { Pair } from '../model/sessions.ts';

export const BOX = { width: 168, height: 42 };
/** How far a link within one column swings out. */
const SWING = { least: 36, perPixel: 0.3, most: 130 };
/** Lines meet a box side by side, this far apart if there is room. */
const PORT_PITCH = 10;
const PORT_SPAN = BOX.height - 12;

export interface Point {
  x: number;
  y: number;
}

export interface Line<Link> {
  link: Link;
  path: string;
  /** Where its figure is written. */
  label: Point;
}

/** Where a line meets a box. */
interface Port extends Point {
  side: string;
  /** Sorted by this from the top, the lines at one side of a box do not cross as they leave. */
  order: number;
}

function portOf(box: Point, other: Point, lane: number): Port {
  const x = box.x + (other.x >= box.x ? BOX.width : 0);
  const dy = other.y - box.y;
  // Within a column the lines are nested arcs, so the one that goes least far lies outermost on the box.
  const order = other.x === box.x ? Math.sign(dy) * (1e6 - Math.abs(dy) - lane) : dy + lane;
  return { x, y: box.y + BOX.height / 2, side: `${x} ${box.y}`, order };
}

function spread(ports: Port[]): void {
  for (const side of groupBy(ports, (port) => port.side).values()) {
    const pitch = Math.min(PORT_PITCH, PORT_SPAN / Math.max(1, side.length - 1));
    for (const [index, port] of side.sort((a, b) => a.order - b.order).entries())
      port.y += Math.round((index - (side.length - 1) / 2) * pitch);
  }
}

function curve<Link>(link: Link, start: Point, end: Point, t: number): Line<Link> {
  const swing = Math.min(SWING.most, SWING.least + SWING.perPixel * Math.abs(end.y - start.y));
  const x = start.x === end.x ? start.x + swing : (start.x + end.x) / 2;
  const along = (a: number, b: number, c: number, d: number): number =>
    (1 - t) ** 3 * a + 3 * (1 - t) ** 2 * t * b + 3 * (1 - t) * t ** 2 * c + t ** 3 * d;
  return {
    link,
    path: `M${start.x} ${start.y}C${x} ${start.y} ${x} ${end.y} ${end.x} ${end.y}`,
    label: { x: along(start.x, x, x, end.x), y: along(start.y, start.y, end.y, end.y) },
  };
}

/** `places` holds the top left corner of each agent's box. */
export function linesOf<Link extends Pair>(links: Link[], places: Map<string, Point>): Line<Link>[] {
  const pairs = new Set(links.map(({ from, to }) => `${from} ${to}`));
  const ends = links.flatMap((link) => {
    const [from, to] = [places.get(link.from), places.get(link.to)];
    const lane = link.from < link.to ? 0 : 0.5;
    return from && to ? { link, start: portOf(from, to, lane), end: portOf(to, from, lane) } : [];
  });
  spread(ends.flatMap(({ start, end }) => [start, end]));
  // If there is a line each way, each figure is written nearer its recipient, so that neither hides the other.
  return ends.map(({ link, start, end }) =>
    curve(link, start, end, pairs.has(`${link.to} ${link.from}`) ? 0.7 : 0.5),
  );
}
