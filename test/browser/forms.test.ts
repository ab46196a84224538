// Forms do what was asked, once, and say what is wrong where it is wrong. All by the keyboard alone.
import { readFile } from 'node:fs/promises';
import type { Locator } from 'playwright-core';
import { expect, test } from 'vitest';
import { button, expectText, go, loseNextAnswer, panel, row, useBrowser } from './harness.ts';
import { close, hasFocus, inspect, open, press, tabTo, type } from './keyboard.ts';
import { agent, inHours, may, pair } from './scenes.ts';

const rig = useBrowser();

const field = (scope: Locator, label: string) => scope.getByLabel(label, { exact: true });
const complaint = (dialog: Locator, name: string) =>
  expectText(dialog.locator(`[data-name="${name}"]`).getByRole('alert'));

test('an edit sends only what was changed', async () => {
  const owner = await rig.server.workspace();
  await owner.createAgent({ id: 'planner', description: 'Two\nlines' });
  const page = await rig.open(owner, 'agents/planner');
  const dialog = await open(page, 'Edit');
  await owner.updateAgent({ id: 'planner', approval: 'owner' });
  await type(field(dialog, 'Description'), 'Plans');
  await inspect(page, 'edit-agent');
  await close(dialog, 'Save');
  expect(await owner.getAgent({ id: 'planner' })).toMatchObject({ description: 'Plans', approval: 'owner' });

  await expectText(page.getByRole('main')).toContain('need an owner’s approval');
  await open(page, 'Edit');
  await owner.updateAgent({ id: 'planner', description: 'Newer' });
  await press(dialog.getByRole('checkbox'), 'Space');
  await close(dialog, 'Save');
  expect(await owner.getAgent({ id: 'planner' })).toMatchObject({ description: 'Newer', approval: 'auto' });
});

test('a slow New agent cannot be dismissed before its key is seen, and a lost one is not sent again', async () => {
  const owner = await rig.server.workspace();
  const page = await rig.open(owner, 'agents');
  let answer = () => {};
  const held = new Promise<void>((resolve) => (answer = resolve));
  await page.route('**/v1/agents', (route) => held.then(() => route.continue()), { times: 1 });
  const dialog = await open(page, 'New agent');
  await type(field(dialog, 'Name'), 'planner');
  await page.keyboard.press('Enter');
  await expect.poll(() => button(dialog, 'Cancel').isDisabled()).toBe(true);
  for (const key of ['Escape', 'Escape', 'Escape']) await page.keyboard.press(key);
  await page.goBack();
  answer();
  await expectText(dialog).toContain('The first key of planner');
  for (const key of ['Escape', 'Escape', 'Escape']) await page.keyboard.press(key);
  await inspect(page, 'new-agent');
  await close(dialog, 'Done');

  await go(page, 'agents');
  await open(page, 'New agent');
  await type(field(dialog, 'Name'), 'planner');
  await page.keyboard.press('Enter');
  await complaint(dialog, 'id').toContain('The id planner is taken.');
  await loseNextAnswer(page, '/v1/agents');
  await type(field(dialog, 'Name'), 'coder');
  await page.keyboard.press('Enter');
  await expectText(dialog).toContain('its key did not arrive');
  expect(await dialog.getByRole('button').allInnerTexts()).toEqual(['Close']);
  await inspect(page, 'lost-agent');
});

test('a lost answer makes no second grant, session or collaboration', async () => {
  const owner = await rig.server.workspace();
  await Promise.all(['planner', 'coder'].map((id) => owner.createAgent({ id })));
  const page = await rig.open(owner);
  for (const [path, opener, typed, list] of [
    ['grants', 'New grant', { Agent: 'planner', Resource: 'agents' }, owner.listGrants],
    ['sessions', 'Open a session', { Sender: 'planner', Recipient: 'coder' }, owner.listSessions],
    ['collaborations', 'New collaboration', { Name: 'Launch' }, owner.listCollaborations],
  ] as const) {
    await go(page, path);
    const dialog = await open(page, opener);
    for (const [label, text] of Object.entries(typed)) await type(field(dialog, label), text);
    await loseNextAnswer(page, `/v1/${path}`);
    await page.keyboard.press('Enter');
    await expectText(dialog).toContain('Trying again cannot do it twice');
    await inspect(page, `lost-${path}`);
    await close(dialog, 'Try again');
    expect((await list()).items, path).toHaveLength(1);
  }
});

test("an unknown agent is named beside the session's end that has it", async () => {
  const owner = await rig.server.workspace();
  await Promise.all(['planner', 'coder'].map((id) => owner.createAgent({ id })));
  const page = await rig.open(owner, 'sessions');
  const dialog = await open(page, 'Open a session');
  await type(field(dialog, 'Sender'), 'plannr');
  await type(field(dialog, 'Recipient'), 'codr');
  for (const [name, label, mended] of [
    ['from', 'Sender', 'planner'],
    ['to', 'Recipient', 'coder'],
  ] as const) {
    await page.keyboard.press('Enter');
    await complaint(dialog, name).toContain(`${label} names no agent`);
    expect(await dialog.getByRole('alert').count()).toBe(1);
    await expect.poll(() => hasFocus(field(dialog, label))).toBe(true);
    await inspect(page, `session-unknown-${name}`);
    await type(field(dialog, label), mended);
  }
  await close(dialog, 'Open session');
  expect((await owner.listSessions()).items).toMatchObject([{ from: 'planner', to: 'coder' }]);
});

test('a key that is pasted into any filter stays out of the address, and finds its holder', async () => {
  const owner = await rig.server.workspace();
  const { planner } = await pair(owner);
  const page = await rig.open(owner, 'agents');
  await page.keyboard.press('/');
  await page.keyboard.insertText(planner.key);
  await expect.poll(() => page.locator('[data-head=Agent]').allInnerTexts()).toEqual(['planner']);
  expect(page.url()).toMatch(/#\/agents\?find=planner$/);
  for (const [path, label] of [
    ['audit', 'Session id'],
    ['why', 'Resource'],
  ] as const) {
    await go(page, `${path}?agent=planner`);
    await type(field(page.getByRole('main'), label), owner.token);
    await page.keyboard.press('Enter');
    await expect.poll(() => page.url()).toMatch(/=owner(&|$)/);
  }
});

test('a grant is issued, narrowed and cut by a ceiling, with each error beside its field', async () => {
  const owner = await rig.server.workspace();
  await owner.createAgent({ id: 'planner' });
  const page = await rig.open(owner, 'grants');
  const dialog = await open(page, 'New grant');
  const capability = (n: number) => dialog.getByRole('group', { name: `Capability ${n}` });
  await type(field(dialog, 'Agent'), 'plannr');
  await type(field(dialog, 'Resource'), 'files/specs');
  await press(button(dialog, 'Add a capability'));
  await expect.poll(() => hasFocus(field(capability(2), 'Resource'))).toBe(true);
  await page.keyboard.type('nowhere\n');
  await complaint(dialog, 'capabilities.0.actions').toBe('Actions must not be empty.');
  await complaint(dialog, 'capabilities.1.resource').toMatch(/^Resource must start with one of: messages/);
  expect(await dialog.locator('.notice').count()).toBe(0);
  await expect.poll(() => hasFocus(field(dialog, 'list'))).toBe(true);
  await inspect(page, 'grant-errors');
  for (const action of ['read', 'write']) await press(field(dialog, action), 'Space');
  await type(field(capability(2), 'Resource'), 'agents');
  await type(field(dialog, 'Expiry'), inHours(48).slice(0, 16));
  await type(field(dialog, 'Most uses'), '5');
  await page.keyboard.press('Enter');
  await complaint(dialog, 'subject').toBe('There is no agent plannr.');
  await type(field(dialog, 'Agent'), 'planner');
  await close(dialog, 'Issue grant');
  const [issued] = (await owner.listGrants()).items;

  await open(page, 'Narrow');
  expect(await dialog.evaluate(({ scrollTop }) => scrollTop)).toBe(0);
  for (const uses of ['9', '']) {
    await type(field(dialog, 'Most uses'), uses);
    await press(button(dialog, 'Narrow for good'));
    await expect.poll(() => hasFocus(field(dialog, 'Most uses'))).toBe(true);
    await complaint(dialog, 'constraints.maxUses').toMatch(/^Most uses can only be narrowed\./);
  }
  await inspect(page, 'narrow');
  await type(field(dialog, 'Most uses'), '2');
  await press(field(dialog, 'write'), 'Space');
  await press(button(dialog, 'Narrow for good'));
  await expectText(dialog).toMatch(/Complete\..*planner: read on files\/specs; spawn on agents/);
  expect((await owner.getGrant({ id: issued!.id })).constraints).toEqual({
    ...issued!.constraints,
    maxUses: 2,
  });
  await close(dialog);

  await open(page, 'Set the ceiling');
  await type(field(dialog, 'Resource'), 'files');
  await press(field(dialog, 'every action'), 'Space');
  await expectText(dialog).toContain('This cuts 1 grant for good');
  await inspect(page, 'ceiling');
  await press(button(dialog, 'Set ceiling'));
  await expectText(dialog).toContain('Complete.');
  expect((await owner.getCeiling()).capabilities).toMatchObject([{ resource: 'files', actions: ['*'] }]);
  await close(dialog);
  await expectText(row(page, 'planner')).toContain('cut from above');
  await press(button(page, 'Details'));
  await expectText(page.locator('.detail')).toContain('In effect it allows files/specs read Conditions');
  await inspect(page, 'grant-cut');

  await open(page, 'Set the ceiling');
  await owner.setCeiling({ capabilities: may('files/specs', 'read') });
  await press(button(dialog, 'Set ceiling'));
  await expectText(dialog.getByRole('alert')).toContain('changed since you opened this');
  await close(dialog, 'Cancel');
  await open(page, 'Remove it');
  await press(button(dialog, 'Remove ceiling'));
  await expectText(dialog).toContain('Complete.');
  expect(await owner.getCeiling()).toEqual({ capabilities: null });
});

test('a file is uploaded, found, downloaded and deleted, and is replaced only on request', async () => {
  const owner = await rig.server.workspace();
  await owner.putFile({ path: 'specs/plan.md', content: 'old' });
  const page = await rig.open(owner, 'files?under=specs');
  const dialog = await open(page, 'Upload a file');
  await tabTo(field(dialog, 'File'));
  await field(dialog, 'File').setInputFiles({
    name: 'plan.md',
    mimeType: 'text/plain',
    buffer: Buffer.from('a zebra'),
  });
  await press(button(dialog, 'Upload'));
  await complaint(dialog, 'path').toMatch(/^Path is taken\./);
  await inspect(page, 'upload');
  await press(dialog.getByRole('checkbox'), 'Space');
  await close(dialog, 'Upload');

  await type(page.getByLabel('Words'), 'zebra');
  await page.keyboard.press('Enter');
  await expectText(panel(page, 'Search their text')).toContain('specs/plan.md a zebra');
  expect(page.url()).not.toContain('zebra');
  await inspect(page, 'file-search');

  const [download] = await Promise.all([
    page.waitForEvent('download'),
    close(await open(page, 'Download'), 'Download'),
  ]);
  expect([download.suggestedFilename(), await readFile(await download.path(), 'utf8')]).toEqual([
    'plan.md',
    'a zebra',
  ]);
  await close(await open(page, 'Delete'), 'Delete file');
  expect((await owner.listFiles()).items).toEqual([]);
});

test('a turn is closed and untrusted text is cleared, and the longest names wrap on every page', async () => {
  const owner = await rig.server.workspace();
  const [one, other] = await Promise.all([agent(owner, 'w'.repeat(64)), agent(owner, 'm'.repeat(64))]);
  const { id, traceId } = await one.openTurn({ purpose: 'p'.repeat(128) });
  const collaboration = await owner.createCollaboration({ name: 'c'.repeat(128) });
  const session = await owner.openSession({ from: one.id, to: other.id, collaborationId: collaboration.id });
  await owner.revokeSession({ id: (await other.send({ to: one.id, payload: 1 })).sessionId });
  await owner.putFile({ path: 'f'.repeat(200), content: '' });

  const page = await rig.open(owner, `agents/${one.id}`);
  const dialog = await open(panel(page, 'Open turns'), 'Close');
  await inspect(page, 'long-turn');
  await press(button(dialog, 'Close turn'));
  await expectText(dialog).toContain('The turn is closed.');
  expect((await owner.getTurn({ id })).status).toBe('closed');
  await close(dialog);
  await open(page, 'Clear untrusted text');
  await press(button(dialog, 'Clear it'));
  await expect.poll(async () => (await owner.listAudit({ type: 'seen.clear' })).items).toHaveLength(1);

  const lists = ['', 'runs', 'sessions', 'collaborations', 'agents', 'keys', 'grants', 'files', 'audit'];
  for (const [index, path] of [
    ...lists,
    `agents/${one.id}`,
    `sessions/${session.id}`,
    `runs/${traceId}`,
  ].entries()) {
    await go(page, path);
    await inspect(page, `long-${index}`);
  }
});
