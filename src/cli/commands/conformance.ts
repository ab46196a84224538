import { type Command, Option } from 'commander';
import { type ConformanceOptions, type RowResult, runConformance } from '../../conformance/index.ts';
import type { Context } from '../context.ts';
import { Failure, Verdict } from '../failure.ts';
import { wholeNumber } from '../values.ts';

interface Options extends Pick<ConformanceOptions, 'faces' | 'only'> {
  upstreamPort?: number;
  upstreamUrl?: string;
}

const STATUSES: RowResult['status'][] = ['holds', 'fails', 'skipped', 'inexpressible'];

function upstreamOf({ upstreamPort: port, upstreamUrl: url }: Options): ConformanceOptions['upstream'] {
  if (port !== undefined && url !== undefined) return { port, url };
  if (port === undefined && url === undefined) return undefined;
  throw new Failure('usage', '--upstream-port and --upstream-url go together.');
}

async function check(context: Context, options: Options): Promise<void> {
  const { terminal } = context;
  const report = await runConformance({
    url: context.url,
    adminKey: context.key('admin'),
    faces: options.faces,
    only: options.only,
    upstream: upstreamOf(options),
    onResult: ({ status, face, id, promise, detail }) =>
      terminal.say(
        `${status.padEnd(13)}  ${face.padEnd(4)}  ${id}: ${promise}`,
        ...(detail ? [`${' '.repeat(21)}${detail}`] : []),
      ),
  });
  const counts = STATUSES.map(
    (status) => `${status}: ${report.results.filter((row) => row.status === status).length}`,
  );
  terminal.show(report, ['', counts.join(', ')]);
  if (!report.ok) throw new Verdict('failed');
}

export function addConformance(program: Command, context: Context): void {
  program
    .command('conformance')
    .summary('Check that a deployment keeps its promises')
    .description(
      'Check that a deployment keeps its promises. It takes the admin key, and works in workspaces of its own',
    )
    .addOption(new Option('--faces <face...>', 'The default is all three.').choices(['http', 'mcp', 'a2a']))
    .option('--only <id...>', 'Run only these rows.')
    .option(
      '--upstream-port <number>',
      'For a remote deployment: the local port of the test tool server.',
      wholeNumber(1, 65_535),
    )
    .option(
      '--upstream-url <url>',
      'A public URL that forwards to that port. Without it, tool rows are skipped.',
    )
    .action((options: Options) => check(context, options));
}
