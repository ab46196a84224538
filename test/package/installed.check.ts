// The package as a stranger gets it. With INSTALL_FROM=git, it is the last commit, installed from a git URL.
import { execFile } from 'node:child_process';
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, expect, inject, test } from 'vitest';
import { launch, ROOT } from '../cli/processes.ts';

const OFFLINE = {
  WRANGLER_SEND_METRICS: 'false',
  WRANGLER_SEND_ERROR_REPORTS: 'false',
  WRANGLER_HIDE_BANNER: 'true',
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
};
/** Never one fetched by that name, if the install has gone wrong. */
const LEASEHOLD = ['npx', '--no', '--', 'leasehold'];
const STRICTEST = ['--strict', '--module', 'nodenext', '--target', 'es2023', '--skipDefaultLibCheck'];

const scratch = mkdtempSync(join(tmpdir(), 'leasehold-package-'));
const app = join(scratch, 'app');
const installed = join(app, 'node_modules/leasehold');
const tool = (name: string) => join(ROOT, 'node_modules/.bin', name);
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));

async function succeed(command: string[], env = {}, cwd = app) {
  const { status, stdout, stderr } = await launch(command, { cwd, env: { ...OFFLINE, ...env } }).ended;
  expect(status, `${command.join(' ')}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

beforeAll(async () => {
  const source =
    process.env.INSTALL_FROM === 'git'
      ? `git+${pathToFileURL(ROOT).href.replace(/\/$/, '')}`
      : inject('tarball');
  mkdirSync(app);
  writeFileSync(join(app, 'package.json'), '{"private": true, "type": "module"}');
  await promisify(execFile)('npm', ['install', '--no-audit', '--no-fund', '--prefer-offline', source], {
    cwd: app,
  });
});
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test('it holds what it needs and no more, and depends on just what it imports', () => {
  expect(readdirSync(installed).filter((name) => !['README.md', 'node_modules'].includes(name))).toEqual([
    'LICENSE',
    'dist',
    'docs',
    'examples',
    'package.json',
    'wrangler.toml',
  ]);
  const code = ['cli.js', 'client.js']
    .map((file) => readFileSync(join(installed, 'dist', file), 'utf8'))
    .join('\n');
  const imported = [...code.matchAll(/(?:^import .*|^\} )from "([^"]+)";$|\bimport\("([^"]+)"\)/gm)]
    .map(([, whole, lazily]) => /^(@[^/]+\/)?[^/]+/.exec((whole ?? lazily)!)![0])
    .filter((name) => !name.startsWith('node:'));
  // The client names `ws` at run time, so that bundlers for browsers leave it out.
  expect([...new Set([...imported, 'ws'])].sort()).toEqual(Object.keys(manifest.dependencies));
});

test('its pages link only to what it holds, but for the one that is about the source', () => {
  const pages = readdirSync(installed, { recursive: true, encoding: 'utf8' }).filter(
    (page) => /^(README|docs.*|examples.*)\.md$/.test(page) && !page.endsWith('architecture.md'),
  );
  const targets = pages.flatMap((page) =>
    Array.from(readFileSync(join(installed, page), 'utf8').matchAll(/\]\((?!https?:)([^)#]+)/g), ([, path]) =>
      join(dirname(page), path!),
    ),
  );
  expect(targets).toContain('examples/README.md');
  expect(targets.filter((target) => !existsSync(join(installed, target)))).toEqual([]);
});

test('leasehold demo plays the main job', async () => {
  expect(await succeed([...LEASEHOLD, '--version'])).toBe(`${manifest.version}\n`);
  expect(await succeed([...LEASEHOLD, 'demo'])).toContain('route_lease_revoked');
});

const PROGRAM = `
import { createClient, LeaseholdError, type Receipt } from 'leasehold/client';

export async function main(sample: Record<'url' | 'ownerKey' | 'plannerKey' | 'reviewerKey' | 'sessionId', string>) {
  const { url, sessionId } = sample;
  const owner = createClient({ url, credential: sample.ownerKey });
  const listener = owner.as(sample.reviewerKey).listen<string>(({ payload }) => payload.toUpperCase());
  const answer = await owner.as(sample.plannerKey).withTurn('general', async (turn) => {
    const { reply } = await turn.request({ sessionId, payload: 'hello' });
    await owner.untilComplete('revokeSession', { id: sessionId });
    const second: Receipt | string = await turn
      .send({ sessionId, payload: 'again' })
      .catch((error: unknown) => (error instanceof LeaseholdError ? error.code : 'another error'));
    return [listener.status, reply?.payload, second];
  });
  await listener.stop();
  // @ts-expect-error If the types were lost, this would compile.
  void (() => owner.revokeSession({ id: 1 }));
  return answer;
}
`;

test('leasehold dev serves the dashboard, and the main job to a typed program on leasehold/client', async () => {
  writeFileSync(join(app, 'main.ts'), PROGRAM);
  await succeed([tool('tsc'), ...STRICTEST, 'main.ts']);

  const server = launch([...LEASEHOLD, 'dev', '--port', '0', '--json'], { cwd: app });
  const [sample] = await server.printed(/^\{.*\}(?=\n)/m);
  const script = `console.log(JSON.stringify(await (await import('./main.js')).main(${sample})))`;
  const answer = await succeed([process.execPath, '--input-type=module', '--eval', script]);
  expect(JSON.parse(answer)).toEqual(['socket', 'HELLO', 'route_lease_revoked']);

  const { url, ownerKey } = JSON.parse(sample);
  expect((await fetch(url)).headers.get('content-security-policy')).toContain('default-src');
  const env = { LEASEHOLD_URL: url, LEASEHOLD_KEY: ownerKey };
  expect(await succeed([...LEASEHOLD, 'sessions', 'list'], env)).toMatch(/planner +reviewer +revoked/);
});

test("leasehold/binding types another Worker's service binding", async () => {
  const example = readFileSync(join(ROOT, 'examples/09-service-binding/worker.ts'), 'utf8');
  const misuse = `
// @ts-expect-error If the types were lost, this would compile.
void ((env: Env) => env.LEASEHOLD.revokeSession(env.AGENT_KEY, { id: 1 }));
`;
  writeFileSync(join(app, 'worker.ts'), example + misuse);
  const runtime = ['--lib', 'es2023', join(ROOT, 'node_modules/@cloudflare/workers-types/index.d.ts')];
  await succeed([tool('tsc'), ...STRICTEST, '--noEmit', ...runtime, 'worker.ts']);
});

test('the folder from init passes a dry run of wrangler deploy, away from the package too', async () => {
  const folder = join(scratch, 'deployment');
  expect(await succeed([...LEASEHOLD, 'init', folder])).toContain('wrangler secret bulk .secrets.env');
  const output = await succeed([tool('wrangler'), 'deploy', '--dry-run', '--outdir', 'out'], {}, folder);
  expect(output).toContain('env.SESSION (Session)');
  expect(statSync(join(folder, 'leasehold/dashboard/_headers')).size).toBeGreaterThan(0);
});

test('leasehold/worker deploys from a Worker of your own', async () => {
  writeFileSync(
    join(app, 'index.js'),
    "export * from 'leasehold/worker';\nexport { default } from 'leasehold/worker';\n",
  );
  await succeed([...LEASEHOLD, 'init', 'own']);
  const deploy = [tool('wrangler'), 'deploy', 'index.js', '--config', 'own/wrangler.toml', '--dry-run'];
  expect(await succeed(deploy)).toContain('env.SESSION (Session)');
});
