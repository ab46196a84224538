// Agents as boxes, with arrows between them. The map and a run's page say what each stands for.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { number, shorten } from '../model/format.ts';
import type { Pair } from '../model/sessions.ts';
import { hrefWith } from '../state/address.ts';
import { useIsNarrow } from '../state/narrow.ts';
import { type Tone, TONES } from '../ui/badge.tsx';
import type { Graph } from './graph.ts';
import { layOut } from './layout.ts';
import { BOX, type Point } from './lines.ts';

const NAME_CHARS = 18;
const DETAIL_CHARS = 25;
/** A diagram this much wider than its panel shrinks to fit. A wider one scrolls, and so stays legible. */
const LEAST_SCALE = 0.8;

export interface ArrowLook {
  tone: Tone;
  title: string;
  href: string;
  /** Written on the arrow, unless it is zero. */
  figure: number;
}

export interface BoxLook {
  tone: Tone;
  detail: string;
}

interface Props<Link extends Pair> {
  graph: Graph<Link>;
  label: string;
  selected: string | undefined;
  /** For one that is wider than its panel: it opens scrolled to its largest figure. */
  opensOnLargest?: boolean;
  arrowOf: (link: Link) => ArrowLook;
  boxOf: (id: string) => BoxLook;
}

export function Diagram<Link extends Pair>(props: Props<Link>): VNode {
  const { graph, label, selected, opensOnLargest, arrowOf, boxOf } = props;
  const [pointed, setPointed] = useState<string>();
  const isNarrow = useIsNarrow();
  const { width, height, places, lines } = layOut(graph, isNarrow);
  const arrows = lines.map(({ link, path, label: at }) => ({
    ...arrowOf(link),
    key: `${link.from} ${link.to}`,
    path,
    at,
    isFaded: pointed !== undefined && places.has(pointed) && link.from !== pointed && link.to !== pointed,
  }));
  const frame = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const [largest] = arrows.filter(({ figure }) => figure > 0).sort((a, b) => b.figure - a.figure);
    const { scrollWidth = 0, clientWidth = 0 } = frame.current ?? {};
    if (largest && opensOnLargest)
      frame.current?.scrollTo({ left: (largest.at.x / width) * scrollWidth - clientWidth / 2 });
  }, [selected, isNarrow]);
  return (
    <div ref={frame} class="map">
      <svg
        viewBox={`0 0 ${width} ${height}`}
        style={{ maxWidth: `${width}px`, minWidth: `${width * LEAST_SCALE}px` }}
        role="group"
        aria-label={label}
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
        {arrows.map(({ key, ...arrow }) => (
          <Arrow key={key} {...arrow} />
        ))}
        {arrows
          .filter(({ figure, isFaded }) => figure > 0 && !isFaded)
          .map(({ key, ...arrow }) => (
            <Pill key={key + ' figure'} {...arrow} />
          ))}
        {[...places].map(([id, at]) => (
          <Box key={id} id={id} at={at} {...boxOf(id)} isSelected={id === selected} onPoint={setPointed} />
        ))}
      </svg>
    </div>
  );
}

/** Arrows are left out of the tab order: a table under the diagram says the same. */
const Arrow = ({
  tone,
  title,
  href,
  path,
  isFaded,
}: ArrowLook & { path: string; isFaded: boolean }): VNode => (
  <a class={`route ${tone} ${isFaded ? 'faded' : ''}`} href={href} tabindex={-1}>
    <title>{title}</title>
    <path class="target" d={path} />
    <path class="line" d={path} marker-end={`url(#arrow-${tone})`} />
  </a>
);

function Pill({ tone, figure, at }: ArrowLook & { at: Point }): VNode {
  const text = number(figure);
  const width = 12 + 7 * text.length;
  return (
    <g class={`backlog ${tone}`} transform={`translate(${at.x} ${at.y})`}>
      <rect x={-width / 2} y="-9" width={width} height="18" rx="9" />
      <text y="4">{text}</text>
    </g>
  );
}

interface BoxProps extends BoxLook {
  id: string;
  at: Point;
  isSelected: boolean;
  onPoint: (id: string | undefined) => void;
}

/** SVG text does not wrap. The widest letters take nearly two places. */
function fitted(text: string, places: number): string {
  const wide = shorten(text, places).match(/[mw]/gi)?.length ?? 0;
  return shorten(text, places - Math.floor(wide / 2));
}

function Box({ id, at, tone, detail, isSelected, onPoint }: BoxProps): VNode {
  const [enter, leave] = [() => onPoint(id), () => onPoint(undefined)];
  return (
    <a
      class={`agent ${tone} ${isSelected ? 'selected' : ''}`}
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
          {fitted(id, NAME_CHARS)}
        </text>
        <text class="detail" x="23" y="34">
          {fitted(detail, DETAIL_CHARS)}
        </text>
      </g>
    </a>
  );
}
