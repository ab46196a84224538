import { existsSync } from 'node:fs';
import { cp, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Command, InvalidArgumentError } from 'commander';
import type { Context } from '../context.ts';
import { Failure } from '../failure.ts';
import { type Host, packageOf } from '../host.ts';
import { ensureSecrets } from './secrets.ts';

const SECRETS_FILE = '.secrets.env';
/** The copy of the release. With it, the folder deploys the same code wherever it is checked out. */
const RELEASE = 'leasehold';
const RELEASE_FILES = ['worker.js', 'worker.licenses.txt', 'dashboard'];

/** Leasehold is developed on the last Wrangler that runs on Node 20. A deployment takes a current one. */
const WRANGLER = { range: '^4.173.1', node: '22.19' };

const STEPS = [
  ['npm install', `installs Wrangler, which needs Node ${WRANGLER.node} or later`],
  ['npx wrangler deploy', 'prints the URL, which answers not_configured until it has its secrets'],
  [`npx wrangler secret bulk ${SECRETS_FILE}`, 'sets ADMIN_KEY and SIGNING_SECRET, which were made for you'],
] as const;

const instructions = (): string[] => [
  ...STEPS.flatMap(([command, effect]) => [`    ${command}`, `        ${effect}`]),
  '',
  `Keep a copy of ${SECRETS_FILE} somewhere safe: git ignores it, and Cloudflare never shows a secret again.`,
  'Then make a workspace, with ADMIN_KEY from that file in your environment:',
  '',
  `    curl URL/v1/workspaces -H "Authorization: Bearer $ADMIN_KEY" -d '{"name":"production"}'`,
];

const shippedConfig = (host: Host): Promise<string> =>
  readFile(new URL('wrangler.toml', host.packageRoot), 'utf8');

/** The project's own configuration, pointed at the built release and so with nothing to build. */
const configFor = (shipped: string, name: string): string =>
  shipped
    .replace(/\r\n/g, '\n')
    .split(/\n{2,}/)
    .filter((paragraph) => !/^\[(build|alias)\]$/m.test(paragraph))
    .join('\n\n')
    .replace(/^name = .*$/m, `name = "${name}"`)
    .replace(/^main = .*$/m, `main = "${RELEASE}/worker.js"`)
    .replace(/^directory = .*$/m, `directory = "${RELEASE}/dashboard"`);

async function copyRelease(host: Host, folder: string): Promise<void> {
  for (const name of RELEASE_FILES) {
    const copy = join(folder, RELEASE, name);
    await rm(copy, { recursive: true, force: true });
    await cp(fileURLToPath(new URL(`dist/${name}`, host.packageRoot)), copy, { recursive: true });
  }
}

async function create({ host, terminal }: Context, given: string, name: string): Promise<void> {
  const folder = resolve(host.cwd, given);
  const { version } = packageOf(host);
  const manifest = {
    name,
    private: true,
    scripts: { deploy: 'wrangler deploy' },
    engines: { node: `>=${WRANGLER.node}` },
    devDependencies: { wrangler: WRANGLER.range },
  };
  const files = {
    'wrangler.toml': configFor(await shippedConfig(host), name),
    'package.json': `${JSON.stringify(manifest, null, 2)}\n`,
    '.gitignore': ['node_modules/', '.wrangler/', '.dev.vars', SECRETS_FILE, ''].join('\n'),
    'README.md': [
      '# A deployment of Leasehold',
      '',
      'To deploy it:',
      '',
      ...instructions(),
      '',
      'To upgrade it, run `leasehold init --upgrade .` from a newer release, and deploy again.',
      '',
    ].join('\n'),
  };
  const inTheWay = [...Object.keys(files), RELEASE].filter((file) => existsSync(join(folder, file)));
  if (inTheWay.length > 0)
    throw new Failure('conflict', `${given} already has ${inTheWay.join(', ')}. Nothing was written.`, {
      hint: 'Name a new folder, or pass --upgrade to put this release into one that init made.',
    });

  await mkdir(folder, { recursive: true });
  for (const [file, text] of Object.entries(files)) await writeFile(join(folder, file), text);
  await copyRelease(host, folder);
  await ensureSecrets(host, join(folder, SECRETS_FILE));
  terminal.show({ folder, version, secrets: SECRETS_FILE, steps: STEPS.map(([command]) => command) }, [
    `${given} is ready to deploy Leasehold ${version}. In that folder:`,
    '',
    ...instructions(),
  ]);
}

/** The folder's configuration is its owner's by now, so what it lacks is named and not written. */
async function upgrade({ host, terminal }: Context, given: string): Promise<void> {
  const folder = resolve(host.cwd, given);
  if (![`${RELEASE}/worker.js`, 'wrangler.toml'].every((file) => existsSync(join(folder, file))))
    throw new Failure('usage', `${given} is not a folder that init made.`);
  await copyRelease(host, folder);
  const config = await readFile(join(folder, 'wrangler.toml'), 'utf8');
  const settings = configFor(await shippedConfig(host), '').split('\n');
  const missing = settings.filter((line) => !/^(#|name = )/.test(line) && !config.includes(line.trim()));
  const { version } = packageOf(host);
  terminal.show({ folder, version, missing }, [
    `${given} now holds Leasehold ${version}. Deploy it again.`,
    ...(missing.length > 0
      ? ["First compare its wrangler.toml with this release's, which has:", ...missing]
      : []),
  ]);
}

function workerName(text: string): string {
  if (/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(text)) return text;
  throw new InvalidArgumentError('It must be up to 63 lower-case letters, digits and inner hyphens.');
}

export function addInit(program: Command, context: Context): void {
  program
    .command('init')
    .description('Make a folder that is ready for wrangler deploy')
    .argument('[folder]', 'where to make it', 'leasehold-worker')
    .option('--name <name>', "The Worker's name.", workerName, 'leasehold')
    .option('--upgrade', 'Put this release into a folder that init made, keeping its settings and secrets.')
    .action((folder: string, options: { name: string; upgrade?: boolean }) =>
      options.upgrade ? upgrade(context, folder) : create(context, folder, options.name),
    );
}
