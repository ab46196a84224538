import type { Session, Tally } from '../../client/index.ts';

/** A session's status, with the three reasons that mail waits told apart. The most pressing comes first. */
export const CONDITIONS = [
  'unapproved',
  'held',
  'deviceless',
  'active',
  'revoked',
  'moved',
  'expired',
  'closed',
] as const;
export type Condition = (typeof CONDITIONS)[number];

export const isLive = ({ status }: Session): boolean => status === 'pending' || status === 'active';

export function conditionOf({ status, approved, held }: Session): Condition {
  if (status === 'pending' && !approved) return 'unapproved';
  if (held) return 'held';
  return status === 'pending' ? 'deviceless' : status;
}

export const rank = (session: Session): number => CONDITIONS.indexOf(conditionOf(session));

/** What waits for the owner, then the largest backlogs, then by condition, then the newest. */
export const byUrgency = (a: Session, b: Session): number =>
  Number(rank(b) === 0) - Number(rank(a) === 0) ||
  b.backlog - a.backlog ||
  rank(a) - rank(b) ||
  Date.parse(b.endedAt ?? b.createdAt) - Date.parse(a.endedAt ?? a.createdAt);

export const sumOf = <Item>(items: Item[], value: (item: Item) => number): number =>
  items.reduce((sum, item) => sum + value(item), 0);

export const backlogOf = (sessions: Session[]): number => sumOf(sessions, ({ backlog }) => backlog);

export const tallyOf = (sessions: Session[]): Tally => ({
  stopped: sumOf(sessions, ({ tally }) => tally.stopped),
  exposed: sumOf(sessions, ({ tally }) => tally.exposed),
  delivered: sumOf(sessions, ({ tally }) => tally.delivered),
});

/** Whether an agent is `root`, or was spawned below it. */
export const inFamily = (agent: string, root: string): boolean => `${agent}.`.startsWith(`${root}.`);

export interface Pair {
  from: string;
  to: string;
}

export const isUnder = (pair: Pair, bar: Pair): boolean =>
  inFamily(pair.from, bar.from) && inFamily(pair.to, bar.to);

/** The live sessions that end with these: barring a pair also ends what its agents opened for themselves. */
export function endedWith(targets: Session[], live: Session[]): Session[] {
  const ids = new Set(targets.map(({ id }) => id));
  return live.filter(
    (session) =>
      ids.has(session.id) || (session.openedBy === 'agent' && targets.some((bar) => isUnder(session, bar))),
  );
}

/** The live sessions between barred pairs that mail still flows on, since an owner opened or approved them. */
export const despite = (bars: Pair[], live: Session[]): Session[] =>
  live.filter((session) => session.approved && bars.some((bar) => isUnder(session, bar)));
