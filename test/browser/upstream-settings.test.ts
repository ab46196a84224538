import { expect, test } from 'vitest';
import { mayCall, refusal, result } from '../mcp/caller.ts';
import { workspaceOn } from '../mcp/gateway.ts';
import { says } from '../mcp/scripted.ts';
import { protectedUpstream } from '../upstream/login/protected.ts';
import { button, expectText, panel, photograph, useBrowser } from './harness.ts';
import { hasFocus, inspect, open, press, type } from './keyboard.ts';

const rig = useBrowser();

test('an upstream is registered, signed in to and granted by keyboard alone, at both widths', async () => {
  const owner = await workspaceOn(rig.server);
  const { up } = await protectedUpstream(rig.server.url);
  up.tools['echo/all of it'] = () => says('all');
  const coder = owner.mcp(await owner.agent('coder'), '/mcp/notes');
  const page = await rig.open(owner, 'tools');
  const dialog = page.getByRole('dialog');
  const field = (label: string) => dialog.getByLabel(label, { exact: true });

  await press(button(page, 'New upstream'));
  await type(field('Name'), 'notes');
  await type(field('URL'), up.url.replace('http', 'ftp'));
  await press(field('OAuth'), 'ArrowDown');
  await press(dialog.getByLabel('Pin its tools'), 'Space');
  await press(button(dialog, 'Register'));
  await expectText(dialog.getByRole('alert')).toBe('URL must be HTTP or HTTPS.');
  await expect.poll(() => hasFocus(field('URL'))).toBe(true);
  await inspect(page, 'upstream-new');
  await type(field('URL'), up.url);
  await page.keyboard.press('Enter');
  await press(dialog.getByRole('link', { name: 'Sign in to it' }));
  await expectText(panel(page, 'Settings')).toMatch(/not signed in.*a person signs in.*Pinned yes/);
  await expectText(page.getByRole('alert')).toContain('needs an owner to sign in');
  await inspect(page, 'upstream-signed-out');

  await press(button(page, 'Sign in'));
  await dialog.getByRole('link').waitFor();
  await inspect(page, 'upstream-link');
  const [tab] = await Promise.all([page.context().waitForEvent('page'), press(dialog.getByRole('link'))]);
  await expectText(tab.getByRole('main')).toMatch(/Workspace test Server http.* notes offline_access/);
  await inspect(tab, 'upstream-asking');
  await press(tab.getByRole('button'));
  await tab.getByRole('heading', { name: 'Signed in to notes' }).waitFor();
  await inspect(tab, 'upstream-signed-in');
  await tab.close();

  await press(button(page, 'Ask again'));
  await expectText(panel(page, 'Its tools')).toContain('echo accepted');
  await inspect(page, 'upstream-tools');
  await press(button(page, 'Grant tools'));
  await type(field('Agent'), 'coder');
  await page.keyboard.press('Enter');
  await expectText(dialog.getByRole('alert')).toBe('Tools must have at least one ticked.');
  for (const tool of ['echo', 'echo/all of it']) await press(field(tool), 'Space');
  await inspect(page, 'upstream-grant');
  await press(button(dialog, 'Issue grant'));
  await press(button(dialog, 'Done'));
  expect(await coder.names()).toEqual(['echo', 'echo/all of it']);
  result(await coder.call('echo'));
  refusal(await coder.call('wipe'), 'no_matching_grant');

  await press(button(page, 'Remove'));
  await expectText(dialog).toContain('These grants stay');
  await press(button(dialog, 'Remove upstream'));
  await expectText(dialog).toMatch(/Complete\..*being told to cancel/);
});

test('an edit keeps the secrets, and whatever somebody else changed meanwhile', async () => {
  const owner = await workspaceOn(rig.server);
  const git = await owner.upstream('git', { headers: { 'x-key': 'first' } });
  const page = await rig.open(owner, 'tools/git');
  const dialog = await open(page, 'Edit');
  await owner.putUpstream({
    name: 'git',
    url: git.url,
    headers: { 'x-key': 'second' },
    cost: { perExchange: 9 },
    identify: true,
  });
  await type(dialog.getByLabel('Timeout in seconds'), '90');
  await press(dialog.getByLabel('Refuse arguments'), 'Space');
  await type(dialog.getByLabel('URL', { exact: true }), `${git.url}/moved`);
  await press(button(dialog, 'Save'));
  await expectText(dialog.getByRole('alert')).toBe('Secret headers must be given again for a new URL.');
  await inspect(page, 'upstream-edit');
  await type(dialog.getByLabel('URL', { exact: true }), git.url);
  await press(button(dialog, 'Save'));
  await expectText(panel(page, 'Settings')).toMatch(
    /x-key Cost per exchange 9.*checked no.*who calls yes Timeout 90 s/,
  );
  await owner.listUpstreamTools({ name: 'git' });
  expect(git.log.at(-1)!.headers['x-key']).toBe('second');

  await open(page, 'Edit');
  await press(dialog.getByLabel('Remove the stored headers'), 'Space');
  await press(button(dialog, 'Save'));
  await expect.poll(async () => (await owner.getUpstream({ name: 'git' })).headerNames).toEqual([]);
});

test('a new upstream replaces none, and a viewer is offered no change', async () => {
  const owner = await workspaceOn(rig.server);
  const git = await owner.upstream('git', { oauth: { grant: 'authorization_code' } });
  const page = await rig.open(owner, 'tools');
  const dialog = await open(page, 'New upstream');
  await type(dialog.getByLabel('Name', { exact: true }), 'Git');
  await type(dialog.getByLabel('URL', { exact: true }), `${git.url}/other`);
  await press(button(dialog, 'Register'));
  await expectText(dialog.getByRole('alert')).toBe('Name is taken by another upstream.');

  const { key } = await owner.createOwnerKey({ id: (await owner.getWorkspace()).id, role: 'viewer' });
  const viewer = await rig.open(rig.server.as(key), 'tools/git');
  await expectText(panel(viewer, 'Settings')).toContain(`${git.url} Health`);
  await expectText(viewer.getByRole('main').getByRole('button')).toBe('Ask again');
});

test('tasks come newest first, across agents', async () => {
  const owner = await workspaceOn(rig.server);
  await owner.upstream('git');
  const [ada, bob] = [await owner.agent('ada', mayCall('git')), await owner.agent('bob', mayCall('git'))];
  const ids = [];
  for (const agent of [ada, ada, bob, ada]) ids.push(result(await owner.mcp(agent).call('git__job')).taskId);
  expect((await owner.listTasks({ newest: 2 })).items.map(({ id }) => id)).toEqual([ids[1], ids[3], ids[2]]);
  const page = await rig.open(owner, 'tools');
  await expectText(panel(page, 'Tasks').locator('[data-head=Agent]')).toBe('ada bob ada ada');
  await photograph(page, 'tools');
});
