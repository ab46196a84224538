// The agents that may be using an upstream, or have a copy of it.
import { reachesUpstream } from '../../src/authority/capabilities.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { LONGEST_TURN_MS, TOPICS } from './announcements.ts';
import type { StoredUpstream } from './protocol.ts';
import type { Stores } from './stores.ts';

/** For how long after its grant has ended an agent may still have a call there. */
export const IN_USE_MS = LONGEST_TURN_MS + LIMITS.upstreamSeconds.most * 1000;

const hasReached = ({ grants }: Stores, agent: string, name: string, sinceMs: number): boolean =>
  grants
    .heldSince(agent, sinceMs)
    .some(({ terms, issued = terms }) => reachesUpstream(issued.capabilities, name));

export const usersOf = (stores: Stores, name: string, sinceMs = stores.nowMs - IN_USE_MS): string[] =>
  stores.grants.subjectsSince(sinceMs).filter((agent) => hasReached(stores, agent, name, sinceMs));

export function upstreamCopy(stores: Stores, agent: string, name: string): StoredUpstream | null {
  const { upstreams, pins, announce, nowMs } = stores;
  const upstream = upstreams.find(name);
  if (!upstream || upstream.failing || upstream.isInDoubt) return null;
  // guard: only-those-who-would-be-told-get-a-copy
  if (!hasReached(stores, agent, name, nowMs - LONGEST_TURN_MS)) return null;
  return { ...upstream, revision: announce.revision, pins: upstream.pin ? pins.of(name) : undefined };
}

/** For a change that takes back no call: any announcement has an agent drop its copies. */
export function dropCopies(stores: Stores, name: string): void {
  // guard: changed-upstream-is-not-called-from-a-copy
  stores.announce.chainChanged(
    TOPICS.upstream(name),
    new Map(usersOf(stores, name).map((agent) => [agent, []])),
  );
}
