// Every page, full and empty, in light, in dark and on a phone. With SCREENSHOTS=DIR it also saves a picture of each.

import { beforeAll, expect, test } from 'vitest';
import { SECRETS } from '../support/server.ts';
import {
  button,
  DESKTOP,
  expectText,
  go,
  openDialog,
  type Owner,
  overflowing,
  panel,
  PHONE,
  photograph,
  row,
  settled,
  useBrowser,
} from './harness.ts';
import { team } from './scenes.ts';

const rig = useBrowser();
let owner: Owner;
let scene: Awaited<ReturnType<typeof team>>;

beforeAll(async () => {
  owner = rig.server.as(
    (await rig.server.as(SECRETS.ADMIN_KEY).createWorkspace({ name: 'production' })).ownerKey,
  );
  scene = await team(owner);
});

const LOOKS = {
  light: { ...DESKTOP, colorScheme: 'light' },
  dark: { ...DESKTOP, colorScheme: 'dark' },
  phone: PHONE,
} as const;

test.each(['light', 'dark', 'phone'] as const)(
  'every page shows its facts and fits its window: %s',
  async (look) => {
    const page = await rig.open(owner, '', LOOKS[look]);
    const pages = [
      ['map', '', '50 messages waiting'],
      ['sessions', 'sessions', 'route_lease_revoked'],
      ['revoked', `sessions/${scene.revoked}`, '3 stopped'],
      ['collaborations', 'collaborations', 'Release 4.2'],
      ['agents', 'agents', 'Ships to production'],
      ['agent', 'agents/coder', '3 of 10 uses'],
      ['keys', 'keys', 'owner (you)'],
      ['grants', 'grants', '33 of 40 uses'],
      [
        'why',
        `why?agent=triage&resource=messages/billing&action=send&code=route_lease_revoked`,
        'The pair is barred',
      ],
      ['tools', 'tools', 'https://search.example/mcp'],
      ['files', 'files', 'customers/4417/notes.md'],
      ['audit', 'audit', 'Route refusals 3'],
      ['session', `sessions/${scene.busy}`, 'sandbox-4'],
    ] as const;
    for (const [name, path, fact] of pages) {
      await go(page, path);
      await expectText(page.getByRole('main')).toContain(fact);
      if (name === 'session') {
        await button(row(page, 'runtime_acked').first(), 'Details').click();
        await expectText(page.locator('.timeline')).toContain('Done');
      }
      await photograph(page, `${look}-${name}`);
      expect(await page.getByRole('alert').allInnerTexts(), name).toEqual([]);
      expect(await overflowing(page), name).toEqual([]);
      expect(await page.content(), name).not.toMatch(/lh_(owner|agent)_|upstream-secret|payload \d/);
    }

    const dialogs = [
      ['halt', 'agents/coder', 'Halt'],
      ['revoke', `sessions/${scene.busy}`, 'Revoke'],
      ['grant', 'grants', 'New grant'],
      ['forget', 'files?under=specs', 'Forget this path'],
    ] as const;
    for (const [name, path, opener] of dialogs) {
      await go(page, path);
      await openDialog(page, button(page, opener).first());
      await photograph(page, `${look}-dialog-${name}`, false);
      expect(await overflowing(page), name).toEqual([]);
    }
  },
);

test('an empty workspace says on each page what would be there', async () => {
  const page = await rig.open(await rig.server.workspace());
  for (const path of [
    '',
    'runs',
    'sessions',
    'collaborations',
    'agents',
    'grants',
    'why',
    'tools',
    'files',
  ]) {
    await go(page, path);
    await expectText(page.locator('.empty').first()).toMatch(/^No.{60,}/);
    await photograph(page, `empty-${path || 'map'}`, false);
  }
  await button(page, 'Sign out').click();
  await page.getByLabel('Owner key').waitFor();
  await photograph(page, 'sign-in', false);
});

test('the map colours each route by its status, with its backlog, and approvals come first', async () => {
  const page = await rig.open(owner, '', { viewport: { width: 1280, height: 628 } });
  await photograph(page, 'readme', false);
  const lines = await page
    .locator('.map .route')
    .evaluateAll((all) =>
      all.map(
        (route) => [route.textContent, getComputedStyle(route.querySelector('.line')!).stroke] as const,
      ),
    );
  const colours = [
    'planner → coder: active, 1 session, backlog 14',
    'coder → deployer: needs approval, 1 session, backlog 1',
    'coder → tester: no device yet, 1 session, backlog 4',
    'researcher → scraper: held, 1 session, backlog 27',
    'triage → billing: revoked, 1 session, backlog 0',
  ].map((words) => new Map(lines).get(words));
  expect(new Set(colours.filter(Boolean)).size).toBe(5);
  await expectText(page.getByRole('region').first()).toMatch(
    /^1 session waiting for your approval.*coder → deployer/,
  );
  await expectText(page.getByRole('navigation')).toContain('Sessions 1 waiting for approval');

  await page
    .locator('.map')
    .getByRole('link', { name: /^scraper, suspended/ })
    .click();
  await expect.poll(() => page.locator('.map .name').allTextContents()).toEqual(['researcher', 'scraper']);
  await button(page.locator('.selection'), 'Resume').waitFor();
});

test('a delivery shows its states over time', async () => {
  const page = await rig.open(owner, `sessions/${scene.revoked}`);
  expect(await page.locator('[data-head=Note]').allInnerTexts()).toEqual([
    'stopped',
    'stopped',
    'stopped',
    'exposed',
    '–',
    '–',
  ]);
  await button(row(page, 'exposed'), 'Details').click();
  await expect
    .poll(() => page.locator('.timeline .badge').allInnerTexts())
    .toEqual(['queued', 'dispatched', 'runtime_pending', 'revoked']);
  await page.getByLabel('State', { exact: true }).selectOption('runtime_acked');
  await expect
    .poll(() => page.locator('[data-head=State]').allInnerTexts())
    .toEqual(['runtime_acked', 'runtime_acked']);
});

test('grants form a tree, and finding one keeps its chain', async () => {
  const page = await rig.open(owner, 'grants?find=checkout');
  await expectText(page.locator('[data-head=Remaining]')).toBe('33 of 40 uses 3 of 10 uses 3 of 10 uses');
  await expectText(page.locator('.holder')).toMatch(
    /^planner from an owner.*coder from planner.*reviewer from coder/,
  );
  const [root, child, grandchild] = await page
    .locator('.holder')
    .evaluateAll((all) => all.map((one) => one.getBoundingClientRect().x));
  expect(root! < child! && child! < grandchild!).toBe(true);
});

test('the audit log keeps route refusals apart from denials, and explains each', async () => {
  const page = await rig.open(owner, 'audit');
  const codes = () => panel(page, 'Events').locator('[data-head=Outcome] code').allInnerTexts();
  await page.getByRole('link', { name: 'Route refusals 3' }).click();
  await expect.poll(codes).toEqual(Array(3).fill('route_lease_revoked'));
  await page.getByRole('link', { name: 'Why?' }).first().click();
  await expectText(panel(page, 'Is it allowed now?')).toContain('Yes, by');
  await expectText(panel(page, 'Is there a route now?')).toContain('No. The pair is barred');

  await go(page, 'audit');
  await page.getByRole('link', { name: 'Denials 1' }).click();
  await expect.poll(codes).toEqual(['no_matching_grant']);
  await page.getByRole('link', { name: 'Why?' }).click();
  await expectText(panel(page, 'Is it allowed now?')).toMatch(/No\. .*no_matching_grant/);
});

test('"Why?" asks under the purpose of the refused turn, and says when the log lacks it', async () => {
  const fresh = await rig.server.workspace();
  const planner = rig.server.as((await fresh.createAgent({ id: 'planner' })).key);
  const capabilities = [{ resource: 'messages/reviewer', actions: ['send' as const] }];
  await fresh.createGrant({ subject: 'planner', capabilities, constraints: { purposes: ['general'] } });
  await planner.withTurn('launch', (turn) => turn.send({ to: 'reviewer', payload: 1 })).catch(() => {});
  await planner.send({ to: 'archivist', payload: 1 }).catch(() => {});

  const page = await rig.open(fresh, 'why');
  await row(page, 'messages/reviewer').getByRole('link', { name: 'Why?' }).click();
  await expectText(panel(page, 'Is it allowed now?')).toMatch(/purpose “launch”.* No\. /);
  expect(await page.getByLabel('Purpose').inputValue()).toBe('launch');
  await expectText(page.getByRole('main')).not.toContain('The log does not say');

  await row(page, 'messages/archivist').getByRole('link', { name: 'Why?' }).click();
  await expectText(page.getByRole('main')).toMatch(/The log does not say.*purpose “general”/);
});

test('a filter waits for Enter, outlasts a refresh, and a bad one is named', async () => {
  const page = await rig.open(owner, 'audit?outcome=refused');
  const field = page.getByRole('searchbox', { name: 'Agent' });
  await field.pressSequentially('writer');
  await page.waitForResponse(/\/v1\/stats/);
  await settled(page);
  await field.press('Enter');
  await expect.poll(() => page.locator('[data-head=Agent]').allInnerTexts()).toEqual(['writer']);
  await field.fill('not an agent');
  await field.press('Enter');
  await expectText(page.getByRole('alert')).toMatch(/Agent must be .* invalid_request/);
});

test('the theme follows the system until one is chosen', async () => {
  const page = await rig.open(owner, '', LOOKS.dark);
  const isDark = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
  expect(await isDark()).toBe(true);
  await page.getByLabel('Theme').selectOption('light');
  await page.reload();
  expect(await isDark()).toBe(false);
});
