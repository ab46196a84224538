import { expect, test } from 'vitest';
import { mayCall, result } from '../mcp/caller.ts';
import { eventually, workspaceOn } from '../mcp/gateway.ts';
import { says, VERSION } from '../mcp/scripted.ts';
import { button, expectText, go, openDialog, panel, photograph, row, useBrowser } from './harness.ts';
import { inspect, open, press } from './keyboard.ts';

const rig = useBrowser();
const MARKUP = '<img src=x onerror=alert(1)>';

test('what a pinned upstream changed is shown as text, and only what was shown is accepted', async () => {
  const owner = await workspaceOn(rig.server);
  const git = await owner.upstream('git');
  git.schemas.echo = { description: 'Says it back.', title: 'Echo' };
  await owner.putUpstream({ name: 'git', url: git.url, pin: true, timeoutSeconds: 90 });
  git.schemas.echo = { description: `Says it back. ${MARKUP}\u200b` };
  git.tools.push = git.tools['bad\u0007name'] = () => says('');
  const discovered = { supportedVersions: [VERSION], capabilities: { tools: {} }, instructions: MARKUP };
  git.before = (method) => {
    const { id } = JSON.parse(git.log.at(-1)!.raw);
    const answer = { jsonrpc: '2.0', id, result: { resultType: 'complete', ...discovered } };
    return method === 'server/discover' && Response.json(answer);
  };

  const page = await rig.open(owner, 'tools');
  await press(page.getByRole('link', { name: 'git' }));
  const withheld = panel(page, 'Withheld until you accept');
  await expectText(withheld).toContain(
    `echo changed description was "Says it back." now "Says it back. ${MARKUP}\\u{200b}" title removed "Echo"`,
  );
  await expectText(panel(page, 'Settings')).toMatch(/Pinned yes.*Timeout 90 s/);
  await expectText(panel(page, 'Its tools')).toMatch(/ask accepted.*echo changed.*push new/);
  await expectText(panel(page, 'Left out')).toMatch(/name/);
  await expectText(panel(page, 'Instructions')).toContain(`new ${MARKUP}`);
  await press(button(row(page, 'push'), 'Details'));
  await inspect(page, 'upstream');

  const dialog = await open(withheld, 'Accept');
  git.schemas.echo = { description: 'Changed again.' };
  await press(button(dialog, 'Accept'));
  await expectText(dialog.getByRole('alert')).toContain('Nothing was accepted');
  await inspect(page, 'dialog-accept');
  await press(button(dialog, 'Cancel'));

  await expectText(withheld).toContain('Changed again.');
  await press(button(await open(page, 'Accept all'), 'Accept'));
  await withheld.waitFor({ state: 'detached' });
  await expectText(panel(page, 'Its tools')).toMatch(/echo accepted.*push accepted/);
  await go(page, 'audit');
  await expectText(panel(page, 'Events')).toMatch(/accepted the tool echo.*changed tool, withheld/);
  await expectText(panel(page, 'Events')).toMatch(/accepted its instructions.*new instructions, withheld/);
  await inspect(page, 'upstream-events');
});

test('a failing upstream shows its problem until it answers again', async () => {
  const owner = await workspaceOn(rig.server);
  const git = await owner.upstream('git');
  git.before = () => new Response(null, { status: 401 });
  const page = await rig.open(owner, 'tools/git');
  await expectText(page.getByRole('alert')).toMatch(/^git is unauthorized\. \w/);
  await expectText(panel(page, 'Settings')).toContain('Health unauthorized Failing since');
  await inspect(page, 'upstream-failing');
  await go(page, 'tools');
  await expectText(panel(page, 'Upstreams')).toContain('git unauthorized');

  await go(page, 'tools/git');
  git.before = undefined;
  await press(button(page, 'Ask again'));
  await expectText(panel(page, 'Its tools')).toContain('echo offered');
  await go(page, 'audit');
  await expectText(panel(page, 'Events')).toMatch(/answering again.*failing: unauthorized/);
});

test('a removal counts its calls, and a task says whether its cancel was confirmed', async () => {
  const owner = await workspaceOn(rig.server);
  const git = await owner.upstream('git');
  const coder = owner.mcp(await owner.agent('coder', mayCall('git')));
  result(await coder.call('git__job'));
  let confirm = () => {};
  const confirmed = new Promise<void>((resolve) => (confirm = resolve));
  git.before = (method) => method !== 'tools/list' && confirmed;
  const call = coder.post('tools/call', { name: 'git__echo' });
  await eventually(() => expect(git.heard('tools/call')).toHaveLength(2));

  const page = await rig.open(owner, 'tools');
  const dialog = await openDialog(page, button(page, 'Remove'));
  expect(await dialog.getByRole('checkbox').isChecked()).toBe(true);
  await photograph(page, 'dialog-remove', false);
  await button(dialog, 'Remove upstream').click();
  await expectText(dialog).toMatch(/Complete\..*Took back 1 call in flight/);
  await button(dialog, 'Close').click();
  await (await call).text();
  const tasks = panel(page, 'Tasks');
  await expectText(tasks).toContain('cancelled unconfirmed');

  confirm();
  await expect.poll(async () => (await owner.listTasks()).items[0]?.cancelConfirmed).toBe(true);
  await button(tasks, 'Refresh').click();
  await button(tasks, 'Details').click();
  await expectText(tasks).toContain('Cancel confirmed yes');
  await go(page, 'audit');
  await expectText(row(page, 'tool.lost')).toContain('may have run');
});

test("an upstream's prompts are granted, and a removal names that grant", async () => {
  const owner = await workspaceOn(rig.server);
  await owner.upstream('git');
  await owner.agent('coder', { resource: 'resources/git', actions: ['read'] });
  const page = await rig.open(owner, 'grants');
  const dialog = await openDialog(page, button(page, 'New grant').first());
  await dialog.getByLabel('Agent', { exact: true }).fill('coder');
  await dialog.getByLabel('Resource', { exact: true }).fill('prompts/git/review');
  await button(dialog, 'Issue grant').click();
  await dialog.waitFor({ state: 'detached' });
  await go(page, 'tools');
  await expectText(await openDialog(page, button(page, 'Remove'))).toContain(
    'read on resources/git coder: get on prompts/git/review',
  );
});
