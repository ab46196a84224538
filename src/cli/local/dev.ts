import { once } from 'node:events';
import { mkdir } from 'node:fs/promises';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import type { Command } from 'commander';
import { hasCode } from '../../client/errors.ts';
import { createClient } from '../../client/index.ts';
import { type Context, DEFAULT_PORT } from '../context.ts';
import { codeOf, Failure, messageOf } from '../failure.ts';
import type { Host } from '../host.ts';
import { type LocalOptions, type LocalServer, startLocalServer } from '../local-server.ts';
import { wholeNumber } from '../values.ts';
import { writeLockFile, refuseIfServed } from './data-folder.ts';
import { openSample, tour } from './sample.ts';
import { DEV_VARS, localVariables } from './secrets.ts';

const FILES_PER_OBJECT = 3;
const ENOUGH_OPEN_FILES = 4096;

/** Node raises the soft limit to the hard one, and the runtime inherits that. Only root can raise a hard limit. */
function openFilesWarning(): string[] {
  const report = process.report.getReport() as { userLimits?: { open_files?: { soft: number | string } } };
  const limit = Number(report.userLimits?.open_files?.soft);
  if (!(limit < ENOUGH_OPEN_FILES)) return [];
  return [
    `warning: only ${limit} files may be open (ulimit -Hn), which is enough for under ${Math.floor(limit / FILES_PER_OBJECT)} agents and sessions`,
    'in use at once. Past that, requests fail until some have been idle for about 15 seconds.',
  ];
}

/** Asked first, because the runtime reports a taken port as a crash, with a native stack trace. */
async function refuseIfTaken(port: number): Promise<void> {
  const probe = createServer().listen(port, '127.0.0.1');
  try {
    await once(probe, 'listening');
    await once(probe.close(), 'close');
  } catch (thrown) {
    const why = codeOf(thrown) === 'EADDRINUSE' ? 'is taken' : `cannot be used: ${messageOf(thrown)}`;
    throw new Failure('failed', `Port ${port} ${why}.`, {
      hint: 'Choose another with --port N (npm start -- --port N). 0 takes a free one.',
    });
  }
}

export const serve = (host: Host, options: Omit<LocalOptions, 'bundle'>): Promise<LocalServer> =>
  startLocalServer({ ...options, bundle: new URL('dist/worker.js', host.packageRoot) });

async function dev({ host, terminal }: Context, options: { port: number; data: string }): Promise<void> {
  terminal.note(...openFilesWarning());
  const { variables, made } = await localVariables(host);
  if (made.length > 0) terminal.note(`Made ${made.join(' and ')} in ${DEV_VARS}.`);
  const data = resolve(host.cwd, options.data);
  await mkdir(data, { recursive: true, mode: 0o700 });
  await refuseIfServed(data);
  await refuseIfTaken(options.port);

  const server = await serve(host, { port: options.port, data, bindings: variables });
  const { url } = server;
  const stopped = once(host.stopSignal(), 'abort');
  try {
    await writeLockFile(data, url);
    const admin = createClient({ url, credential: variables.ADMIN_KEY ?? '' });
    const { sample, created } = await openSample(admin, join(data, 'sample.json'));
    const dashboard = `${url}/#key=${sample.ownerKey}`;
    terminal.show({ url, dashboard, data, ...sample }, [
      ...(created ? tour(url, sample) : [`The sample's keys are in ${join(options.data, 'sample.json')}.`]),
      '',
      'For the command line:',
      `  export LEASEHOLD_URL=${url} LEASEHOLD_KEY=${sample.ownerKey}`,
      '',
      `Leasehold is at ${url}, with its data in ${options.data}. Ctrl-C stops it.`,
      `Dashboard: ${dashboard}`,
    ]);
    await stopped;
  } catch (thrown) {
    if (!hasCode(thrown, 'not_configured')) throw thrown;
    throw new Failure('usage', thrown.message, { hint: `Correct it in the environment or in ${DEV_VARS}.` });
  } finally {
    await server.stop();
  }
}

export function addDev(program: Command, context: Context): void {
  program
    .command('dev')
    .description('Serve Leasehold and its dashboard on this machine, with a sample workspace')
    .option(
      '--port <number>',
      'the port on 127.0.0.1; 0 takes a free one',
      wholeNumber(0, 65_535),
      DEFAULT_PORT,
    )
    .option('--data <folder>', 'where the data is kept', '.leasehold')
    .action((options: { port: number; data: string }) => dev(context, options));
}
