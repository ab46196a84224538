import type { VNode } from 'preact';
import type { Client, Grant } from '../../client/index.ts';
import type { Task } from '../../contract/tools.ts';
import { count } from '../model/format.ts';
import { reachesUpstreams } from '../model/grants.ts';
import { everything } from '../state/lists.ts';
import { Some } from '../ui/figures.tsx';
import { AgentLink, ForeignCode } from '../ui/text.tsx';

/** Listing every agent's tasks wakes them all, so a lone holder is asked by name. */
export async function tasksUnder(api: Client, all: Grant[]): Promise<Task[]> {
  const grants = all.filter(reachesUpstreams);
  const [first, second] = new Set(grants.map(({ subject }) => subject));
  if (first === undefined) return [];
  const agent = second === undefined ? first : undefined;
  const ids = new Set(grants.map(({ id }) => id));
  const lists = await Promise.all([
    everything(api, 'listTasks', { agent, status: 'working' }),
    everything(api, 'listTasks', { agent, status: 'input_required' }),
  ]);
  return lists.flat().filter(({ grantId }) => ids.has(grantId));
}

export const OpenTasks = ({ of, fate }: { of: Task[]; fate: string }): VNode => (
  <Some
    title={`${count(of.length, 'open task')} ${fate}`}
    of={of}
    show={({ agent, upstream, tool }) => (
      <>
        <AgentLink id={agent} />: <ForeignCode text={`${upstream}/${tool}`} />
      </>
    )}
  />
);
