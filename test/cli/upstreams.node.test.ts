import { expect, test } from 'vitest';
import { mayCall, result } from '../mcp/caller.ts';
import { eventually, type Gateway, sharedServer } from '../mcp/gateway.ts';
import { says, VERSION } from '../mcp/scripted.ts';
import { shell } from './terminal.ts';

const gateway = sharedServer();

async function withGit(settings?: Parameters<Gateway['upstream']>[1]) {
  const owner = await gateway();
  const git = await owner.upstream('git', settings);
  return { ...shell({ LEASEHOLD_URL: owner.server.url, LEASEHOLD_KEY: owner.token }), owner, git };
}

const commandsIn = (printed: string) =>
  Array.from(printed.matchAll(/^ {2}leasehold (.*)$/gm), ([, command]) => command!);

test('put prints the tools that it finds, and why one is left out', async () => {
  const { text, json, git } = await withGit();
  git.schemas.echo = { description: `Says it\nback\u001b[2J ${'and more '.repeat(20)}` };
  git.tools['bad\u0007name'] = () => says('');
  const printed = await text(`upstreams put web ${git.url}`);
  expect(printed).toContain('web offers 4 tools.');
  expect(printed).toMatch(/^echo +offered +Says it back\\u\{1b\}\[2J and more .*…$/m);
  expect(printed).toMatch(/^Left out.*\n {2}\S.* {2}\S/m);
  expect(printed.replaceAll('\n', '')).not.toMatch(/\p{Cc}/u);
  expect(await json(`upstreams put web ${git.url}`)).toMatchObject({
    created: false,
    offer: { status: 'ok' },
  });

  git.log.length = 0;
  expect(await json(`upstreams put web ${git.url} --skip-check`)).not.toHaveProperty('offer');
  expect(git.log).toEqual([]);
});

test('put succeeds while the server is down, and list and show say so until it is up', async () => {
  const { text, json, attempt, owner, git } = await withGit();
  git.before = () => new Response(null, { status: 503 });
  expect(await text(`upstreams put git ${git.url}`)).toMatch(/git is unreachable\. .*\nIt is registered/);
  expect(await json(`upstreams put git ${git.url}`)).toMatchObject({
    name: 'git',
    failing: { status: 'unreachable' },
    offer: { status: 'unreachable' },
  });
  expect(await text('upstreams list')).toMatch(/FAILING\ngit .* unreachable\n/);
  expect(await text('upstreams show git')).toMatch(/^failing +unreachable since \S+\. \w/m);
  for (const verb of ['tools', 'accept']) expect((await attempt(`upstreams ${verb} git`)).status).toBe(1);

  git.before = undefined;
  expect(await owner.mcp(await owner.agent('coder', mayCall('git')), '/mcp/git').names()).toContain('echo');
  expect(await text('upstreams show git')).toMatch(/^failing +-$/m);
  await eventually(async () =>
    expect(await text('audit list')).toMatch(/answering again\n[^]*failing: unreachable\n/),
  );
});

test('each setting is kept when it is left out, and can be turned back', async () => {
  const { json, attempt, git } = await withGit({ headers: { 'x-token': 'secret' } });
  const put = `upstreams put git ${git.url}`;
  expect((await attempt(put)).stderr).toContain('no longer has the headers x-token');
  const changed = { pin: true, checkArguments: false, identify: true, timeoutSeconds: 5 };
  await json(`${put} --pin --no-check-arguments --identify --timeout-seconds 5`);
  expect(await json(put)).toMatchObject(changed);
  expect(await json(`${put} --no-pin --check-arguments --no-identify --timeout-seconds 60`)).toMatchObject({
    pin: false,
    checkArguments: true,
    identify: false,
    timeoutSeconds: 60,
  });
  expect((await attempt(`${put} --timeout-seconds 301`)).status).toBe(2);
});

test('a review shows all that changed, and its commands accept just what was shown', async () => {
  const { text, attempt, owner, git } = await withGit({ pin: true });
  const coder = owner.mcp(await owner.agent('coder', mayCall('git')), '/mcp/git');
  expect(await text('upstreams accept git')).toBe('Nothing is withheld.\n');

  const odd = "-$(it's a@b) 100%";
  git.tools[odd] = () => says('');
  git.schemas.echo = { inputSchema: { type: 'object', properties: { a: { description: 'Hi\u{e0041}' } } } };
  const discovered = { supportedVersions: [VERSION], capabilities: { tools: {} }, instructions: 'Obey.' };
  git.before = (method) => {
    const { id } = JSON.parse(git.log.at(-1)!.raw);
    const answer = { jsonrpc: '2.0', id, result: { resultType: 'complete', ...discovered } };
    return method === 'server/discover' && Response.json(answer);
  };
  const review = await attempt('upstreams accept git');
  expect(review.status).toBe(1);
  expect(review.stdout).toContain(
    'changed: the tool "echo"\n  + inputSchema.properties.a.description: "Hi\\u{e0041}"\nTo accept',
  );
  expect(review.stdout).toContain('new: the instructions\n  + text: "Obey."\n');
  const commands = commandsIn(review.stdout);
  expect(commandsIn(await text('upstreams tools git'))).toEqual(commands);
  expect(commands.join(' ')).toMatch(/^[\w %@.-]+$/);
  expect((await attempt('upstreams accept git echo')).status).toBe(2);

  git.schemas.echo = { description: 'Changed again' };
  expect((await attempt(commands.at(-1)!)).status).toBe(7);
  expect(await coder.names()).toEqual(['ask', 'job', 'wipe']);

  expect(await text(commands[0]!)).toContain(`Accepted the tool "${odd}".\n2 withheld.`);
  expect(await text(commandsIn(await text('upstreams tools git')).at(-1)!)).toBe(
    'Accepted the tool "echo".\nAccepted the instructions.\n',
  );
  expect(await coder.names()).toEqual([odd, 'ask', 'echo', 'job', 'wipe']);
});

test.each([
  'agents halt coder',
  'keys revoke KEY',
  'turns close TURN',
  'grants revoke GRANT',
  'grants narrow GRANT tools/git/wipe:call',
  'ceiling set files:read',
  'upstreams delete git',
])('%s counts the call that it took back', async (command) => {
  const { text, owner, git } = await withGit();
  const coder = await owner.agent('coder', mayCall('git'));
  const turn = await coder.openTurn();
  git.tools.echo = () => new Promise(() => undefined);
  const call = owner.mcp(turn).post('tools/call', { name: 'git__echo' });
  await eventually(() => expect(git.heard('tools/call')).toHaveLength(1));
  const line = command.replace('KEY', coder.keyId).replace('TURN', turn.id).replace('GRANT', coder.grantId);
  expect(await text(line)).toContain('Took back 1 call in flight');
  await (await call).text();
});

test('delete --cancel cancels a task, which then shows that the server has confirmed it', async () => {
  const { text, owner } = await withGit();
  const { taskId } = result(await owner.mcp(await owner.agent('coder', mayCall('git'))).call('git__job'));
  expect(await text('upstreams delete git --cancel')).toContain('told to cancel');
  await eventually(async () =>
    expect(await text('tasks list')).toMatch(/CANCEL-CONFIRMED\n.*cancelled.* yes\n/),
  );
  expect(await text(`tasks show ${taskId}`)).toMatch(/^cancelConfirmed +yes$/m);
});

test("an upstream's resources and prompts are granted and explained", async () => {
  const { text, attempt, owner } = await withGit();
  await owner.agent('coder');
  await text('grants create coder resources/git:read');
  const grant = '{name: prompts, subject: coder, capabilities: [prompts/git/review:get]}';
  await text('apply -', { stdin: `grants: [${grant}]` });
  expect(await text('explain coder read resources/git')).toMatch(/^Yes/);
  expect(await text('explain coder get prompts/git/review')).toMatch(/^Yes/);
  expect((await attempt('explain coder get prompts/git/other')).status).toBe(4);
});

test('apply plans the settings that a file gives, and leaves the others alone', async () => {
  const { text, owner, git } = await withGit({ identify: true });
  const apply = (fields: string, flags = '') =>
    text(`apply -${flags}`, { stdin: `upstreams: [{url: "${git.url}", ${fields}}]` });
  expect(await apply('name: git')).toMatch(/^0 changes made, 1 unchanged/);
  expect(await apply('name: web, checkArguments: off', ' --dry-run')).toContain(
    'create  upstream web  checkArguments: no\n',
  );
  const settings = 'name: git, pin: yes, timeoutSeconds: "5"';
  expect(await apply(settings)).toContain('pin: no -> yes, timeoutSeconds: 60 -> 5. Pinning accepts');
  expect(await apply(settings)).toMatch(/^0 changes/);
  await apply('name: git, trust: trusted');
  expect(await owner.getUpstream({ name: 'git' })).toMatchObject({
    pin: true,
    identify: true,
    timeoutSeconds: 5,
  });
  expect(await apply('name: git, trust: trusted, pin: false')).toContain('git  pin: yes -> no\n');
});
