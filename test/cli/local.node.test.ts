import { execSync } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { parseEnv } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { unstable_readConfig } from 'wrangler';
import { DECLARED, WORKER_FIRST } from '../../src/cli/local-server.ts';
import { SECRETS as SECRET_NAMES, SETTINGS } from '../../src/cli/local/secrets.ts';
import { createClient } from '../../src/client/index.ts';
import { SECRETS } from '../support/server.ts';
import { BARE_ENV, CLI, folder, launch, ROOT } from './processes.ts';
import { shell } from './terminal.ts';

const LINK = /Dashboard: (http:\/\/127\.0\.0\.1:\d+)\/#key=(lh_owner_\S+)\n/;
const DEV = [process.execPath, CLI, 'dev', '--port', '0'];

async function dev(cwd: string, env = {}, command = DEV) {
  const server = launch(command, { cwd, env });
  const [, url, credential] = await server.printed(LINK);
  return {
    ...server,
    url: url!,
    key: credential!,
    owner: createClient({ url: url!, credential: credential! }),
  };
}

const mode = (...path: string[]) => statSync(join(...path)).mode & 0o777;

test('a first start makes secrets and a sample whose curl lines work, and a second finds it all again', async () => {
  const cwd = folder();
  const first = await dev(cwd);
  const secrets = readFileSync(join(cwd, '.dev.vars'), 'utf8');
  expect(secrets).toMatch(/^ADMIN_KEY=\w{64}\nSIGNING_SECRET=\w{64}\n$/);
  expect([mode(cwd, '.dev.vars'), mode(cwd, '.leasehold/sample.json')]).toEqual([0o600, 0o600]);

  const pasted = first.output.stdout.match(/^ +curl .*$/gm)!;
  expect(pasted.map((line) => JSON.parse(execSync(line, { encoding: 'utf8', env: BARE_ENV })))).toMatchObject(
    [
      { status: 'accepted' },
      { items: [{ sender: 'planner', payload: 'Please review the plan.' }] },
      { complete: true, exposed: 1 },
      { status: 'denied', error: { code: 'route_lease_revoked' } },
    ],
  );

  const page = await fetch(first.url);
  expect(page.headers.get('content-type')).toContain('text/html');
  expect(page.headers.get('content-security-policy')).toContain('default-src');
  expect(await (await fetch(`${first.url}/health`)).json()).toEqual({ status: 'ok' });
  expect((await fetch(`${first.url}/_headers`)).status).toBe(404);

  const rival = await launch(DEV, { cwd }).ended;
  expect(rival).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`being served, at ${first.url}`),
  });

  expect(await first.stop('SIGINT')).toMatchObject({ status: 0 });
  expect(() => process.kill(-first.pid, 0), 'nothing of its group is left').toThrow('ESRCH');

  const second = await dev(cwd);
  expect(second.key).toBe(first.key);
  expect(second.output.stdout).not.toContain('curl');
  expect(readFileSync(join(cwd, '.dev.vars'), 'utf8')).toBe(secrets);
  expect((await second.owner.listSessions()).items).toMatchObject([{ status: 'revoked' }]);
  await second.stop();

  const rekeyed = await dev(cwd, { SIGNING_SECRET: SECRETS.SIGNING_SECRET });
  expect(rekeyed.key).not.toBe(first.key);
  expect((await rekeyed.owner.listSessions()).items).toMatchObject([{ status: 'revoked' }]);
});

test('npm start takes its secrets from the environment, and stops when npm is told to', async () => {
  const data = folder();
  const server = await dev(ROOT, SECRETS, ['npm', 'start', '--', '--port', '0', '--data', data]);
  const admin = createClient({ url: server.url, credential: SECRETS.ADMIN_KEY });
  expect((await admin.listWorkspaces()).items).toMatchObject([{ name: 'sample' }]);
  expect(existsSync(join(data, 'sample.json'))).toBe(true);
  await server.stop();
  await expect(fetch(`${server.url}/health`)).rejects.toThrow();
});

test('a taken port is said in two lines', async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void taken.close());
  await once(taken, 'listening');
  const { port } = taken.address() as AddressInfo;
  const cwd = folder();
  const { status, stderr } = await launch([...DEV, '--port', String(port)], { cwd, env: SECRETS }).ended;
  expect(status).toBe(1);
  expect(stderr).toMatch(new RegExp(`^error: Port ${port} is taken.\n.*--port.*\n$`));
  expect(existsSync(join(cwd, '.dev.vars'))).toBe(false);
});

test('a weak secret is named, and a low limit on open files is warned of', async () => {
  const limited = ['sh', '-c', 'ulimit -n 512 && exec "$@"', 'sh', ...DEV];
  const { status, stderr } = await launch(limited, { cwd: folder(), env: { ADMIN_KEY: 'short' } }).ended;
  expect(status).toBe(2);
  expect(stderr).toContain('ADMIN_KEY must be set, to 32 characters or more');
  expect(stderr).toContain('only 512 files may be open');
});

test('secrets fills in a copy of the example, and keeps what is set', async () => {
  const cwd = folder();
  const file = join(cwd, '.dev.vars');
  copyFileSync(join(ROOT, '.dev.vars.example'), file);
  writeFileSync(file, `ADMIN_KEY="${SECRETS.ADMIN_KEY}"`, { flag: 'a' });
  const { stdout } = await launch([process.execPath, CLI, 'secrets', '--json'], { cwd }).ended;
  expect(JSON.parse(stdout)).toEqual({ file: '.dev.vars', made: ['SIGNING_SECRET'] });
  expect({ ...parseEnv(readFileSync(file, 'utf8')) }).toEqual({
    ADMIN_KEY: SECRETS.ADMIN_KEY,
    SIGNING_SECRET: expect.stringMatching(/^\w{64}$/),
  });
  expect(mode(file)).toBe(0o600);
});

test("npm run demo plays its stories, and the README's drill is its output", async () => {
  const [{ status, stdout }, forPeople] = await Promise.all([
    launch(['npm', 'run', '--silent', 'demo', '--', '--json']).ended,
    shell({}).text('demo'),
  ]);
  const [, drill] = /```text\n(.*?)```/s.exec(readFileSync(join(ROOT, 'README.md'), 'utf8'))!;
  expect(forPeople.split('\n6. ')[0]!.replaceAll('\n\n', '\n')).toBe(drill);
  expect(status).toBe(0);
  const steps = stdout.trim().split('\n');
  expect(steps.slice(5).map((line) => JSON.parse(line).answer)).toMatchObject([
    { session: 'pending' },
    { parked: true },
    { sender: 'planner' },
    { complete: true },
    { code: 'route_lease_revoked', kind: 'route' },
    { turn: 'open', status: 'accepted' },
  ]);
});

test('init makes a folder with the configuration of the project, and overwrites nothing', async () => {
  const { cwd, text, json, attempt } = shell({});
  expect(await text('init site --name team-mail')).toContain('npx wrangler secret bulk .secrets.env');
  const at = (file: string) => join(cwd, 'site', file);
  const [made, own] = [at('wrangler.toml'), join(ROOT, 'wrangler.toml')].map((config) =>
    unstable_readConfig({ config }),
  );
  for (const setting of ['compatibility_date', 'compatibility_flags', 'durable_objects', 'migrations'])
    expect(made[setting]).toEqual(own[setting]);
  expect(made).toMatchObject({
    name: 'team-mail',
    main: at('leasehold/worker.js'),
    assets: { ...own.assets, directory: 'leasehold/dashboard' },
    build: { command: undefined },
    alias: undefined,
  });
  expect(made).toMatchObject({ keep_vars: true, observability: { enabled: true } });
  expect(made.compatibility_flags).toContain('global_fetch_strictly_public');
  expect(JSON.parse(readFileSync(at('package.json'), 'utf8'))).toMatchObject({
    engines: { node: '>=22.19' },
    devDependencies: { wrangler: expect.stringMatching(/^\^4\./) },
  });
  expect(mode(at('.secrets.env'))).toBe(0o600);
  expect(readFileSync(at('.gitignore'), 'utf8')).toContain('.secrets.env');
  expect(await attempt('init site')).toMatchObject({ status: 7 });

  const secrets = readFileSync(at('.secrets.env'), 'utf8');
  const older = readFileSync(at('wrangler.toml'), 'utf8').replace('tag = "v1"', 'tag = "v0"');
  writeFileSync(at('wrangler.toml'), older);
  writeFileSync(at('leasehold/worker.js'), 'an older release');
  expect(await json('init site --upgrade')).toMatchObject({ missing: ['tag = "v1"'] });
  expect(readFileSync(at('leasehold/worker.js'), 'utf8')).toContain('route_lease_revoked');
  expect(['wrangler.toml', '.secrets.env'].map((file) => readFileSync(at(file), 'utf8'))).toEqual([
    older,
    secrets,
  ]);
  expect(await attempt('init . --upgrade')).toMatchObject({ status: 2 });
});

test('the local server declares what wrangler.toml does', () => {
  const config = unstable_readConfig({ config: join(ROOT, 'wrangler.toml') });
  const sqlite = config.migrations.flatMap((migration: any) => migration.new_sqlite_classes ?? []);
  expect(DECLARED).toEqual({
    name: config.name,
    compatibilityDate: config.compatibility_date,
    compatibilityFlags: config.compatibility_flags,
    durableObjects: Object.fromEntries(
      config.durable_objects.bindings.map(({ name, class_name }: any) => [
        name,
        { className: class_name, useSQLite: sqlite.includes(class_name) },
      ]),
    ),
  });
  expect(config.assets).toEqual({ directory: 'dist/dashboard', run_worker_first: WORKER_FIRST });
  expect(config.vars).toEqual({});
});

test('every variable of the Worker can be set locally, and is in the example', () => {
  const declared = readFileSync(join(ROOT, 'durable-objects/env.ts'), 'utf8').match(/\w+(?=\?: string)/g)!;
  const settable = [...SECRET_NAMES, ...SETTINGS];
  // The local server sets these two for itself.
  expect(declared.sort()).toEqual([...settable, 'ALLOW_LOOPBACK_UPSTREAMS', 'JURISDICTION'].sort());
  expect(readFileSync(join(ROOT, '.dev.vars.example'), 'utf8').match(/\w+(?==)/g)).toEqual(settable);
});
