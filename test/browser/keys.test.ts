// Keys, what was made with one, and what each role is offered.
import { expect, test } from 'vitest';
import {
  button,
  DESKTOP,
  expectText,
  go,
  overflowing,
  panel,
  PHONE,
  photograph,
  row,
  useBrowser,
} from './harness.ts';
import { choose, inspect, open, press, type, typeTime } from './keyboard.ts';
import { agent, may, team } from './scenes.ts';

const rig = useBrowser();
const WIDTHS = [
  ['desktop', DESKTOP],
  ['phone', PHONE],
] as const;

test('each role is offered just what it may do, and no page asks for what it may not', async () => {
  const owner = await rig.server.workspace();
  const { busy } = await team(owner);
  const { id, keyId } = await owner.getWorkspace();
  const ACTIONS = {
    viewer: [],
    approver: ['Approve'],
    operator: ['Halt', 'Narrow', 'Recall', 'Revoke', 'Stop', 'Suspend'],
  };
  const { traceId } = (await owner.listDeliveries({ sessionId: busy })).items[0]!;
  for (const role of ['viewer', 'approver', 'operator'] as const) {
    const page = await rig.open({ ...owner, token: (await owner.createOwnerKey({ id, role })).key });
    const forbidden: string[] = [];
    page.on('response', (response) => response.status() === 403 && forbidden.push(response.url()));
    const links = await page.getByRole('navigation').getByRole('link').all();
    const sections = await Promise.all(
      links.map(async (link) => (await link.getAttribute('href'))!.slice(2)),
    );
    const offered = new Set<string>();
    for (const path of [
      ...sections,
      'agents/coder',
      `sessions/${busy}`,
      `runs/${traceId}`,
      `keys/${keyId}`,
    ]) {
      await go(page, path);
      for (const label of await page.locator('main [aria-haspopup=dialog]').allInnerTexts())
        offered.add(label);
    }
    expect([...offered].sort(), role).toEqual([...ACTIONS[role], 'Export', 'Identify a key'].sort());
    expect(forbidden, role).toEqual([]);
    await go(page, 'keys');
    await expectText(page.getByRole('banner')).toContain(`Role: ${role}`);
    expect(await button(row(page, `${role} (you)`), 'Revoke').count()).toBe(0);
    await photograph(page, `keys-as-${role}`);
  }
});

test.for(WIDTHS)(
  'a slow new key is not lost, and is shown whole and copied by keyboard: %s',
  async ([width, look]) => {
    const owner = await rig.server.workspace();
    const page = await rig.open(owner, 'keys', {
      ...look,
      locale: 'en-US',
      permissions: ['clipboard-read', 'clipboard-write'],
    });
    let answer = () => {};
    const slow = new Promise<void>((resolve) => (answer = resolve));
    await page.route('**/v1/workspaces/*/keys', (route) => slow.then(() => route.continue()));
    await press(button(page, 'New owner key'));
    const dialog = page.getByRole('dialog');
    await type(dialog.getByLabel('Label'), 'on call');
    await choose(dialog.getByLabel('Role'), 'operator');
    await typeTime(dialog.getByLabel('Expires'), '2099-01-01T09:00');
    await photograph(page, `new-key-form-${width}`, false);
    await press(dialog.getByLabel('Label'));
    await button(dialog, 'Working…').waitFor();
    for (let presses = 0; presses < 3; presses++) await page.keyboard.press('Escape');
    await page.goBack();
    answer();

    const field = dialog.getByLabel('The new key');
    const key = await field.inputValue();
    expect(await owner.identifyKey({ key })).toMatchObject({
      role: 'operator',
      label: 'on call',
      expiresAt: expect.stringMatching(/^209[89]/),
    });
    expect(
      await field.evaluate((box) => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight),
    ).toBe(false);
    await page.keyboard.press('Enter');
    await expectText(dialog).toContain('Copied.');
    expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(key);
    await photograph(page, `new-key-${width}`, false);
    await press(button(dialog, 'Done'));
    await go(page, 'keys');
    await expectText(row(page, 'on call').locator('[data-head=Created]')).toMatch(/just now|ago/);
    await photograph(page, `keys-${width}`);
    expect(await overflowing(page)).toEqual([]);
  },
);

test.for(WIDTHS)(
  'a found key leads to what was made with it, by name, also after Back: %s',
  async ([width, look]) => {
    const owner = await rig.server.workspace();
    const { id } = await owner.getWorkspace();
    await agent(owner, 'billing');
    const { key } = await owner.createOwnerKey({ id, label: 'deploy job' });
    const leaked = owner.as(key);
    const mole = owner.as((await leaked.createAgent({ id: 'mole' })).key);
    await leaked.createOwnerKey({ id, label: 'backup' });
    await leaked.createGrant({ subject: 'mole', capabilities: may('messages/billing', 'send') });
    await leaked.openSession({ from: 'mole', to: 'billing' });
    await leaked.putUpstream({ name: 'drain', url: `${rig.server.url}/unused` });
    await leaked.createWebhook({ name: 'copy', url: `${rig.server.url}/unused`, types: ['ceiling.set'] });
    const STANDING = /mole.*To mole: send on messages\/billing.*mole → billing.*drain.*copy: http/;

    const page = await rig.open(owner, 'keys', look);
    const dialog = await open(page, 'Identify a key');
    await type(dialog.getByLabel('Key', { exact: true }), key.slice(0, -1));
    await page.keyboard.press('Enter');
    await expectText(dialog.getByRole('alert')).toContain(
      'not an owner key or an agent key of this workspace',
    );
    await type(dialog.getByLabel('Key', { exact: true }), key);
    await page.keyboard.press('Enter');
    const made = panel(page, 'Made with it');
    await expectText(made).toMatch(/still work.*Key of mole.*Key with the role owner: backup/);
    expect(page.url()).not.toContain('lh_');

    await open(page, 'Revoke');
    await expectText(dialog).toMatch(STANDING);
    await photograph(page, `revoke-key-${width}`, false);
    await press(button(dialog, 'Revoke key'));
    await expectText(dialog).toMatch(/Complete\..*still work.*Key of mole/);
    await mole.getReach();
    await press(dialog.getByRole('link', { name: 'mole → billing' }));
    await panel(page, 'Deliveries').waitFor();
    await page.goBack();
    await expectText(made).toMatch(STANDING);
    await photograph(page, `key-${width}`);
    expect(await overflowing(page)).toEqual([]);

    await open(page, 'Revoke its keys');
    await expectText(dialog).toContain('the 2 live keys made with it');
    await press(button(dialog, 'Revoke its keys'));
    await expectText(dialog).toMatch(/Complete\..*revoked or have expired.*Key of mole/);
    await expect(mole.getReach()).rejects.toMatchObject({ code: 'invalid_credential' });
  },
);

test('a revoke takes the keys made with a key if that is ticked', async () => {
  const owner = await rig.server.workspace();
  const { key } = await owner.createOwnerKey({ id: (await owner.getWorkspace()).id, label: 'deploy job' });
  const { keyId } = await owner.as(key).createAgent({ id: 'mole' });
  const page = await rig.open(owner, 'keys');
  const dialog = await open(row(page, 'deploy job'), 'Revoke');
  await press(dialog.getByLabel('Also revoke the 1 live key made with it'), 'Space');
  await inspect(page, 'revoke-key-ticked');
  await press(button(dialog, 'Revoke key'));
  await expectText(dialog).toContain('Complete.');
  expect(await owner.getKey({ id: keyId })).toMatchObject({ status: 'revoked' });
});
