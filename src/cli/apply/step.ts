import type { Agent, Client } from '../../client/index.ts';
import type { Manifest, Place } from './manifest.ts';

export interface ApplyOptions {
  dryRun?: boolean;
  prune?: boolean;
  reopen?: boolean;
  updateHeaders?: boolean;
  updateUrls?: boolean;
}

export interface Change {
  /** `keep` is what already agrees with the file. `hold` is what does not, and is left as it is. */
  action:
    'keep' | 'hold' | 'create' | 'update' | 'narrow' | 'replace' | 'resume' | 'suspend' | 'revoke' | 'delete';
  why?: string;
  /** Makes the change, and answers with what the user should know of it. */
  run?: () => Promise<object>;
}

export interface Step extends Change {
  kind: 'agent' | 'key' | 'grant' | 'session' | 'upstream' | 'webhook';
  name: string;
  /** Its entry in the file. What is pruned has none. */
  place?: Place;
}

/** What each kind's planner works from. Planning only reads. */
export interface Planning extends ApplyOptions {
  owner: Client;
  manifest: Manifest;
  agents: Map<string, Agent>;
  env: Record<string, string | undefined>;
  /** Records a fault of the file that only the workspace shows. With any, nothing is changed. */
  problem: (place: Place, text: string) => void;
}

export const PRUNED = 'Pruned by leasehold apply';
export const TO_REOPEN = 'Pass --reopen to undo that, or take it out of the file.';

export const hasPassed = (time: string | undefined): boolean =>
  time !== undefined && Date.parse(time) <= Date.now();

/** A take-back's calls in flight are reported only if there were any. */
export const callsOf = ({ calls }: { calls: number }): object => (calls > 0 ? { calls } : {});

/** Fills `${NAME}` from the environment, which keeps secrets out of the file. A dry run needs none of them. */
export const filledIn = ({ env, dryRun, problem }: Planning, text: string, place: Place): string =>
  text.replace(/\$\{(\w+)\}/g, (_, name: string) => {
    if (!env[name] && !dryRun) problem(place, `${name} is not set in the environment`);
    return env[name]?.trim() ?? '';
  });

export async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const list: Item[] = [];
  for await (const item of items) list.push(item);
  return list;
}

/** Why nothing can be given to this agent, if so. One that exists nowhere is a fault of the file. */
export function barrierOf(
  { manifest, agents, problem }: Planning,
  id: string,
  place: Place,
): string | undefined {
  if (!agents.has(id) && !manifest.agents?.some((agent) => agent.id === id))
    problem(place, `there is no agent ${id}, in the file or in the workspace`);
  return agents.get(id)?.status === 'halted' ? `${id} is halted for good.` : undefined;
}
