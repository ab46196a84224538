// What a person is told of a run, and of its stop.
import type { Input, Output, RunInFull } from '../../client/index.ts';
import { type Hop, hopsOf, hopText, joinedIn, TOUCHES } from '../../client/run-hops.ts';
import { count } from '../format.ts';
import { listed, tally } from './answers.ts';

/** Each agent stands once, under the first that led to it. Any other way to it is a leaf, so a cycle ends. */
export function tree(run: RunInFull): string[] {
  const members = new Map(run.agents.map((agent) => [agent.id, agent]));
  const [roots, hops, joined] = [new Set([run.agent]), hopsOf(run), joinedIn(run)];
  const placed = new Set(roots);
  const below = new Map<string, (Hop & { isFirst: boolean })[]>();
  for (const hop of hops) {
    // The log may not yet have the event that led to an agent.
    if (!placed.has(hop.from)) roots.add(hop.from);
    placed.add(hop.from);
    below.set(hop.from, [...(below.get(hop.from) ?? []), { ...hop, isFirst: !placed.has(hop.to) }]);
    placed.add(hop.to);
  }
  for (const id of members.keys()) if (!placed.has(id)) roots.add(id);

  const lines: string[] = [];
  const drawn = new Set<string>();
  function draw(id: string, indent: string): void {
    const onward = below.get(id) ?? [];
    drawn.add(id);
    for (const touch of TOUCHES)
      for (const name of members.get(id)?.[touch] ?? [])
        lines.push(`${indent}${onward.length > 0 ? '│' : ' '}  ${touch} ${name}`);
    for (const hop of onward) {
      const isLast = hop === onward.at(-1);
      const elsewhere = hop.isFirst ? '' : `, see ${drawn.has(hop.to) ? 'above' : 'below'}`;
      const note = joined.has(hop.to) ? elsewhere : ', did not join';
      lines.push(`${indent}${isLast ? '└─' : '├─'} ${hop.to} (${hopText(hop)}${note})`);
      if (hop.isFirst) draw(hop.to, `${indent}${isLast ? ' ' : '│'}  `);
    }
  }
  for (const id of roots) {
    lines.push(id);
    draw(id, '');
  }
  return lines;
}

export const show = (run: RunInFull): string[] => [
  `Run ${run.id} is ${run.status}.`,
  run.startedAt === null
    ? 'The audit log has nothing of it. New events take a few seconds to arrive.'
    : `It began at ${run.startedAt}${run.purpose === null ? '' : `, for ${JSON.stringify(run.purpose)}`}.`,
  '',
  ...tree(run),
  ...(run.partial
    ? ['', `This is only its beginning. For all of it: leasehold audit list --trace-id ${run.id}`]
    : []),
];

export function stopped(answer: Output<'stopRun'>, { dryRun }: Input<'stopRun'>): string[] {
  const { run, complete, turns, calls, tasks, halted, grants, reached } = answer;
  const isPreview = dryRun && run.status === 'open';
  const did = (past: string, verb: string): string => (isPreview ? `Would ${verb}` : past);
  return [
    `${did(dryRun ? 'Already stopped' : 'Stopped', 'stop')} the run ${run.id}, which ${run.agent} began. Its messages:`,
    ...tally(answer),
    `${did('Ended', 'end')} ${count(turns, 'open turn')}.`,
    ...(calls > 0
      ? [`${did('Took', 'take')} back ${count(calls, 'call')} in flight, which had left and may have run.`]
      : []),
    ...(tasks > 0 ? [`${did('Cancelled', 'cancel')} ${count(tasks, 'tool task')}.`] : []),
    ...listed(`${did('Halted', 'halt')} the agents that it spawned:`, halted),
    ...listed(`${did('Revoked', 'revoke')} the grants that it delegated:`, grants),
    ...listed('Handed a message of it without joining, so not stopped. Look there next:', reached),
    ...(complete ? [] : ['The preview could not cover all of it, so the figures may be higher.']),
    `For what it read, wrote and called: leasehold runs show ${run.id}`,
  ];
}
