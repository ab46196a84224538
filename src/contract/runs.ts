import * as z from 'zod';
import { AgentId, Calls, Complete, Note, Time } from './fields.ts';
import { ById, model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { refusal } from './refusals.ts';
import { EVERY_ROLE, OPERATORS } from './roles.ts';
import { Tally } from './sessions.ts';

export const RUN_STOPPED = refusal('run_stopped', 'The run has been stopped.');

export const NO_SUCH_RUN = refusal(
  'not_found',
  'No run of this workspace has that id. One that began before runs could be stopped is not known.',
);

export const Run = model('Run', {
  id: z.string().describe('The traceId of its turns, messages and events.'),
  agent: z.string().describe('The agent that began it.'),
  purpose: z.string().nullable(),
  status: z.enum(['open', 'stopped']),
  startedAt: Time.nullable().describe('Null while the audit log has nothing of it.'),
});
export type Run = z.output<typeof Run>;

const Touched = z.object({
  read: z.array(z.string()).describe('Paths of files that were read, or hit by a search.'),
  wrote: z.array(z.string()).describe('Paths.'),
  called: z.array(z.string()).describe('Resources: tools, prompts and the resources of upstreams.'),
});

export const RunInFull = Run.extend({
  agents: z
    .array(Touched.extend({ id: z.string(), turns: z.int() }))
    .describe('Those that took part, in order of appearance.'),
  edges: z.array(
    z.object({
      from: z.string(),
      to: z.string(),
      kind: z.enum(['message', 'spawn', 'child']),
      count: z.int(),
    }),
  ),
  ...Touched.shape,
  partial: z.boolean().describe('True if it has more events than are read for this answer.'),
});
export type RunInFull = z.output<typeof RunInFull>;

export const Work = z.object({
  turns: z.int().describe('Open turns that were ended.'),
  calls: Calls,
  tasks: z.int().describe('Open tool tasks that were cancelled.'),
});
export type Work = z.output<typeof Work>;

export const runOperations = {
  listRuns: route('GET', '/v1/runs', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'run.list',
    summary: 'List the runs that opened a turn or belong to a shared key, newest first',
    input: PageQuery.extend({ agent: AgentId.optional().describe('The agent that began them.') }),
    output: pageOf(Run),
  }),
  getRun: route('GET', '/v1/runs/{id}', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'run.get',
    summary: 'Show who took part in a run and what they touched, as the audit log has it',
    input: ById,
    output: RunInFull,
  }),
  stopRun: route('POST', '/v1/runs/{id}/stop', {
    who: ['owner'],
    roles: OPERATORS,
    rolesWith: { dryRun: EVERY_ROLE },
    event: 'run.stop',
    summary: 'Stop all that one piece of work set going, in every agent, and nothing else',
    input: ById.extend({
      reason: Note.optional(),
      dryRun: z.boolean().default(false).describe('Answers the same, and changes nothing.'),
    }),
    output: z.object({
      run: Run,
      complete: Complete,
      ...Work.shape,
      ...Tally.shape,
      halted: z.array(z.string()).describe('The agents that it spawned.'),
      grants: z.array(z.string()).describe('The grants that it delegated.'),
      reached: z
        .array(z.string())
        .describe('Agents that were handed a message or a reply of it, and did not join. They go on.'),
    }),
    ...TAKES_BACK,
  }),
};
