import type { ComponentChildren, VNode } from 'preact';
import type { Tally } from '../../contract/sessions.ts';
import { number } from '../model/format.ts';
import type { Tone } from './badge.tsx';

const LISTED = 6;

interface FigureProps {
  value: number;
  label: string;
  note?: string;
  /** Used only if the value is not zero. */
  tone?: Tone;
  href?: string;
}

export function Figure({ value, label, note, tone, href }: FigureProps): VNode {
  const look = `figure ${value > 0 && tone ? `toned ${tone}` : ''}`;
  const content = (
    <>
      <strong>{number(value)}</strong> <span>{label}</span> {note && <small class="muted">{note}</small>}
    </>
  );
  return href ? (
    <a class={look} href={href}>
      {content}
    </a>
  ) : (
    <div class={look}>{content}</div>
  );
}

const WORDS = {
  before: ['will be stopped', 'already exposed'],
  after: ['stopped', 'exposed'],
  holding: ['will be held', 'already exposed'],
  held: ['held', 'exposed'],
  live: ['queued', 'under way'],
} as const;

export function TallyFigures({ tally, when }: { tally: Tally; when: keyof typeof WORDS }): VNode {
  const [stopped, exposed] = WORDS[when];
  return (
    <div class="figures">
      <Figure value={tally.stopped} label={stopped} note="never left the service" />
      <Figure
        value={tally.exposed}
        label={exposed}
        note="left, and not finished"
        tone={when === 'live' ? undefined : 'urgent'}
      />
      <Figure value={tally.delivered} label="finished" note="left, and done or failed" />
    </div>
  );
}

interface ListProps<Item> {
  of: Item[];
  show: (item: Item) => ComponentChildren;
}

/** The first few of a list, with the rest on request. */
export function Few<Item>({ of, show }: ListProps<Item>): VNode {
  const list = (items: Item[]): VNode => (
    <ul>
      {items.map((item) => (
        <li>{show(item)}</li>
      ))}
    </ul>
  );
  return (
    <div class="few">
      {list(of.slice(0, LISTED))}
      {of.length > LISTED && (
        <details>
          <summary>and {number(of.length - LISTED)} more</summary>
          {list(of.slice(LISTED))}
        </details>
      )}
    </div>
  );
}

/** The same under a heading. With no items it shows nothing. */
export function Some<Item>({ title, ...list }: ListProps<Item> & { title: string }): VNode | null {
  if (list.of.length === 0) return null;
  return (
    <div class="some">
      <h3>{title}</h3>
      <Few {...list} />
    </div>
  );
}
