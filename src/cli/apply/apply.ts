import type { Command } from 'commander';
import { LeaseholdError, LIMITS } from '../../client/index.ts';
import type { Context } from '../context.ts';
import { Failure } from '../failure.ts';
import { count, inline } from '../format.ts';
import { readText } from '../text-file.ts';
import { planAgents } from './agents.ts';
import { planGrants } from './grants.ts';
import { planKeys } from './keys.ts';
import { type Manifest, parseManifest, refuseFile } from './manifest.ts';
import { planOwnerKeys } from './owner-keys.ts';
import { planSessions } from './sessions.ts';
import { all, type ApplyOptions, type Planning, type Step } from './step.ts';
import { planUpstreams } from './upstreams.ts';
import { planWebhooks } from './webhooks.ts';

const TAKING_BACK: Step['action'][] = ['narrow', 'suspend', 'revoke', 'delete'];

/** What takes back comes first, so that a run which breaks off has erred on the side of less. */
async function plan(context: Context, manifest: Manifest, options: ApplyOptions): Promise<Step[]> {
  const owner = context.client('owner');
  const agents = await all(owner.paginate('listAgents', { limit: LIMITS.page.most }));
  const problems: string[] = [];
  const planning: Planning = {
    ...options,
    owner,
    manifest,
    agents: new Map(agents.map((agent) => [agent.id, agent])),
    env: context.host.env,
    problem: (place, text) => problems.push(`${manifest.where(place)}: ${place.join('.')}: ${text}`),
  };
  const steps = [
    ...planAgents(planning),
    ...(await planKeys(planning)),
    ...(await planOwnerKeys(planning)),
    ...(await planUpstreams(planning)),
    ...(await planGrants(planning)),
    ...(await planSessions(planning)),
    ...(await planWebhooks(planning)),
  ];
  if (problems.length > 0) refuseFile(problems);
  const rank = ({ action }: Step): number => (TAKING_BACK.includes(action) ? 0 : 1);
  return steps.sort((a, b) => rank(a) - rank(b));
}

async function perform(
  { run, kind, name, place }: Step,
  manifest: Manifest,
): Promise<{ warnings?: string[] } | undefined> {
  try {
    return await run?.();
  } catch (thrown) {
    if (thrown instanceof LeaseholdError || thrown instanceof Failure)
      thrown.message = `${place ? `${manifest.where(place)}: ` : ''}${kind} ${name}: ${thrown.message}`;
    throw thrown;
  }
}

async function apply(context: Context, file: string, options: ApplyOptions): Promise<void> {
  const { host, terminal } = context;
  const { dryRun = false } = options;
  const manifest = parseManifest(file, await readText(host, file));
  const { warnings } = manifest;
  terminal.warn(warnings);
  const steps = await plan(context, manifest, options);

  const unchanged = steps.filter(({ action }) => action === 'keep').length;
  const [changes, held]: [object[], object[]] = [[], []];
  try {
    for (const step of steps.filter(({ action }) => action !== 'keep')) {
      const { action, kind, name, why } = step;
      const { warnings: given = [], ...result } = (dryRun ? undefined : await perform(step, manifest)) ?? {};
      (action === 'hold' ? held : changes).push({ action, kind, name, why, ...result });
      const notes = [why, Object.keys(result).length > 0 && inline(result)].filter(Boolean);
      terminal.say([`${action.padEnd(7)} ${kind} ${name}`, ...notes].join('  '));
      // The service knows the tools' schemas and the other grants, and repeats what the file alone showed.
      const placed = given.map((warning) => `${manifest.where(step.place ?? [])}: ${warning}`);
      const fresh = placed.filter((warning) => !warnings.includes(warning));
      warnings.push(...fresh);
      terminal.warn(fresh);
    }
  } finally {
    // Also after a failure: a new agent's key is shown only this once.
    const summary = `${count(changes.length, 'change')} ${dryRun ? 'to make' : 'made'}, ${unchanged} unchanged, ${held.length} held back.`;
    terminal.show({ dryRun, changes, held, unchanged, ...(warnings.length > 0 && { warnings }) }, [summary]);
  }
}

export function addApply(program: Command, context: Context): void {
  program
    .command('apply')
    .description('Make agents, owner keys, named grants, sessions, upstreams and webhooks agree with a file')
    .argument('<file>', 'YAML or JSON, or "-" for standard input')
    .option('--dry-run', 'Say what would change, and change nothing.')
    .option('--prune', 'Take back what is not listed, for each heading that the file has.')
    .option('--reopen', 'Also restore what an owner revoked, narrowed, suspended or deleted.')
    .option(
      '--update-headers',
      "Send upstreams' headers and client secrets again. Their stored values cannot be compared.",
    )
    .option('--update-urls', "Send webhooks' URLs again. Only the host of a stored one can be compared.")
    .action((file: string, options: ApplyOptions) => apply(context, file, options));
}
