// How the command line and the dashboard both read a run.
import type { RunInFull } from '../contract/runs.ts';

export const TOUCHES = ['read', 'wrote', 'called'] as const;

/** All the edges from one agent to another, counted by kind. */
export type Hop = { from: string; to: string } & Record<RunInFull['edges'][number]['kind'], number>;

/** In the order in which each first happened. */
export function hopsOf({ edges }: Pick<RunInFull, 'edges'>): Hop[] {
  const hops = new Map<string, Hop>();
  for (const { from, to, kind, count } of edges) {
    const hop = hops.get(`${from} ${to}`) ?? { from, to, message: 0, spawn: 0, child: 0 };
    hops.set(`${from} ${to}`, { ...hop, [kind]: count });
  }
  return [...hops.values()];
}

/** The others were only sent messages. A reply under a bare key is part of the run, but joins nobody to it. */
export const joinedIn = ({ agent, agents, edges }: RunInFull): Set<string> =>
  new Set([
    agent,
    ...agents.filter(({ turns }) => turns > 0).map(({ id }) => id),
    ...edges.filter(({ kind }) => kind === 'spawn').map(({ to }) => to),
  ]);

export function hopText({ spawn, child, message }: Hop): string {
  const some = (count: number, noun: string): string | false =>
    count > 0 && `${count} ${noun}${count === 1 ? '' : 's'}`;
  return [spawn > 0 && 'spawned', some(child, 'child turn'), some(message, 'message')]
    .filter(Boolean)
    .join(', ');
}
