// The key, the content security policy, other people's text, the keyboard, and a service that stops answering.
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { SECRETS } from '../support/server.ts';
import { button, expectText, go, openDialog, PHONE, settled, useBrowser } from './harness.ts';
import { hasFocus, tabTo } from './keyboard.ts';
import { agent, mail, may, pair } from './scenes.ts';

const rig = useBrowser();

const stored = (page: Page) =>
  page.evaluate(() => ({
    session: Object.values(sessionStorage),
    local: Object.values(localStorage),
    cookie: document.cookie,
  }));

test('a sign-in link leaves its key in this tab alone, and signing out removes it', async () => {
  const owner = await rig.server.workspace();
  const page = await rig.visit(`#key=${owner.token}`);
  await page.getByRole('heading', { name: 'Map' }).waitFor();
  expect(page.url()).toBe(`${rig.server.url}/#/`);
  expect(await stored(page)).toEqual({ session: [owner.token], local: [], cookie: '' });
  await page.reload();
  await button(page, 'Sign out').click();
  await page.getByLabel('Owner key').waitFor();
  expect((await stored(page)).session).toEqual([]);

  await page.goto(`${rig.server.url}/#key=${owner.token}`);
  await page.getByRole('heading', { name: 'Map' }).waitFor();
  expect(page.url()).toBe(`${rig.server.url}/#/`);
});

test('signing in refuses other keys, sends no other secret, and keeps the page that was asked for', async () => {
  const owner = await rig.server.workspace();
  const page = await rig.visit('#/grants');
  const sent = new Set<string | undefined>();
  page.on(
    'request',
    (request) => request.url().includes('/v1/') && sent.add(request.headers().authorization),
  );
  const signIn = async (key: string) => {
    await page.getByLabel('Owner key').fill(key);
    await page.keyboard.press('Enter');
  };
  await signIn(SECRETS.ADMIN_KEY);
  await expectText(page.getByRole('alert')).toContain('That is not an owner key');
  await signIn('lh_owner_mistyped');
  await expectText(page.getByRole('alert')).toContain('does not accept that key');
  await signIn(` ${owner.token} `);
  await page.getByRole('heading', { name: 'Grants' }).waitFor();
  expect([...sent]).toEqual(['Bearer lh_owner_mistyped', `Bearer ${owner.token}`]);
});

test('a key that is revoked elsewhere signs its tab out', async () => {
  const owner = await rig.server.workspace();
  const second = await owner.createOwnerKey({ id: (await owner.getWorkspace({})).id });
  const page = await rig.open(rig.server.as(second.key));
  await owner.revokeKey({ id: second.keyId });
  await expectText(page.getByRole('alert')).toContain('does not accept that key');
  expect((await stored(page)).session).toEqual([]);
});

test('the policy is served, and the browser enforces it', async () => {
  const policy = (await fetch(rig.server.url)).headers.get('content-security-policy');
  expect(policy).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';.*frame-ancestors 'none'/);
  expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);

  const page = await rig.visit('');
  await page.evaluate(() => document.body.setAttribute('style', 'color: red'));
  await expect(page.evaluate(() => void (document.body.innerHTML = '<b>'))).rejects.toThrow('TrustedHTML');
  await expect
    .poll(() => rig.faults.toSorted())
    .toEqual(['broke require-trusted-types-for', 'broke style-src-attr']);
  rig.faults.length = 0;
});

test('text from agents stays text, and cannot stretch a phone’s page', async () => {
  const text = `<img src=x onerror=alert(1)><b id="planted">'&amp;\u202e${'W'.repeat(60)}`;
  const owner = await rig.server.workspace();
  const [sender, recipient] = await Promise.all([
    agent(owner, 's'.repeat(64)),
    agent(owner, 'recipient', { device: text }),
  ]);
  await owner.createGrant({ subject: sender.id, capabilities: may('agents', 'spawn') });
  const files = await owner.createGrant({
    subject: sender.id,
    capabilities: may('files', 'write'),
    constraints: { delegationDepth: 1 },
  });
  await sender.createAgent({ id: 'kid', description: text });
  await sender.createGrant({
    subject: 'recipient',
    parentId: files.id,
    name: text,
    capabilities: may(`files/${text}`, 'write'),
    constraints: { purposes: [text] },
  });
  await sender.putFile({ path: `${text}/${text}`, content: text });
  await sender.openTurn({ purpose: text });
  const { sessionId } = await sender.send({ to: 'recipient', id: text, payload: text });
  await recipient.inbox.receive({ waitSeconds: 30 });
  await recipient.inbox.ack({ acks: [{ sessionId, messageId: text, outcome: 'failed', reason: text }] });
  await sender.closeSession({ id: sessionId, reason: text });

  const page = await rig.open(owner, '', PHONE);
  const why = `why?${new URLSearchParams({ agent: 'recipient', resource: `files/${text}`, action: 'read', purpose: text })}`;
  for (const path of [
    '',
    'sessions',
    `sessions/${sessionId}`,
    'agents',
    `agents/${sender.id}`,
    `agents/${sender.id}.kid`,
    'grants',
    'files',
    'audit?type=file.write',
    why,
  ]) {
    await go(page, path);
    if (path.startsWith('sessions/')) await button(page, 'Details').click();
    await expectText(page.getByRole('main')).toContain(text);
    expect(await page.locator('#planted, main img').count(), path).toBe(0);
    expect(await page.locator('a:not([href^="#/"])').count(), path).toBe(0);
    expect(
      await page
        .locator('html, .panel, .table')
        .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).length),
      path,
    ).toBe(0);
  }
  await go(page, 'files');
  await expectText(await openDialog(page, button(page, 'Forget'))).toContain(text);
});

test('a bad address gets an explanation', async () => {
  const page = await rig.open(await rig.server.workspace(), 'nowhere');
  await expectText(page.getByRole('main')).toContain('No such page');
  await go(page, 'sessions/ses_unknown');
  await expectText(page.getByRole('alert')).toContain('not_found');
  await go(page, 'agents/%E0%A4%A');
  await expectText(page.getByRole('alert')).toContain('invalid_request');
});

test('a session is found and revoked with the keyboard alone', async () => {
  const owner = await rig.server.workspace();
  const { sessionId } = await pair(owner);
  await agent(owner, 'bystander');
  const page = await rig.open(owner);
  const dialog = page.getByRole('dialog');
  await page.keyboard.press('/');
  await page.keyboard.type('review');
  await expect.poll(() => page.locator('.map .name').allTextContents()).toEqual(['planner', 'reviewer']);
  await tabTo(page.locator('.map').getByRole('link', { name: 'reviewer, 5 waiting' }));
  await tabTo(button(page, 'Revoke'));

  // A refresh leaves the focus alone, and so does a dialog. A second Enter cancels: it never confirms.
  await page.waitForResponse(/\/v1\/agents/);
  for (const key of ['Escape', 'Enter']) {
    await page.keyboard.press('Enter');
    await expectText(dialog).toContain('3 will be stopped');
    await page.keyboard.press(key);
    await page.locator('dialog').waitFor({ state: 'detached' });
    expect(await hasFocus(button(page, 'Revoke'))).toBe(true);
  }
  expect((await owner.getSession({ id: sessionId })).status).toBe('active');

  await page.keyboard.press('Enter');
  await expectText(dialog).toContain('3 will be stopped');
  await tabTo(button(dialog, 'Revoke session'));
  await page.keyboard.press('Enter');
  await expectText(dialog).toContain('Complete.');
  await button(page, 'Revoke').waitFor({ state: 'detached' });
  await page.keyboard.press('Enter');
  await expect.poll(() => hasFocus(page.getByRole('main'))).toBe(true);
});

test('the map follows the service, marks old data in an outage, and recovers', async () => {
  const owner = await rig.server.workspace();
  const { planner } = await pair(owner);
  const page = await rig.open(owner);
  await planner.send({ to: 'reviewer', payload: 'one more' });
  await expectText(page.getByRole('main')).toContain('6 messages waiting');

  await page.route('**/v1/**', (route) => route.abort());
  await expectText(page.getByRole('main')).toMatch(
    /Out of date: this was read at \d\d:\d\d:\d\d.*6 messages waiting/,
  );
  await expectText(page.getByRole('banner')).toContain('No answer');
  await page.unrouteAll();
  await page.getByRole('alert').waitFor({ state: 'detached' });
});

test('a hidden tab asks for nothing, and catches up when it is shown', async () => {
  const owner = await rig.server.workspace();
  const page = await rig.open(owner);
  await page.clock.install();
  await page.reload();
  await expectText(page.getByRole('main')).toContain('No agents yet');
  await expectText(page.getByRole('banner')).toMatch(/Live \d/);
  // A headless tab is always visible, so this stands in for the browser, and counts requests as they are made.
  const setHidden = (value: boolean) =>
    page.evaluate((value) => {
      Object.defineProperty(document, 'hidden', { value, configurable: true });
      document.dispatchEvent(new Event('visibilitychange'));
    }, value);
  await setHidden(true);
  await page.evaluate(() => {
    const original = fetch;
    window.fetch = (...call) => {
      document.body.dataset.asked = 'yes';
      return original(...call);
    };
  });
  await agent(owner, 'newcomer');
  await page.clock.runFor(120_000);
  expect(await page.locator('body').getAttribute('data-asked')).toBeNull();
  await setHidden(false);
  await expect.poll(() => page.locator('.map .name').allTextContents()).toEqual(['newcomer']);
  expect(await page.locator('body').getAttribute('data-asked')).toBe('yes');
});

test('an open row stays put while new mail would push it off the page', async () => {
  const owner = await rig.server.workspace();
  const { planner, reviewer, sessionId } = await pair(owner);
  const page = await rig.open(owner, `sessions/${sessionId}`);
  const numbers = () => page.locator('[data-head="No."]').allInnerTexts();
  await button(page, 'Details').last().click();
  await mail(planner, reviewer, { queued: 60 });
  await page.waitForResponse(
    async (response) => response.url().includes('/messages') && (await response.text()).includes('"seq":66'),
  );
  await settled(page);
  expect(await numbers()).toEqual(['6', '5', '4', '3', '2', '1']);
  await button(page, 'Details').last().click();
  await expect.poll(async () => (await numbers())[0]).toBe('66');
  await button(page, 'Next').click();
  await expect.poll(async () => (await numbers())[0]).toBe('16');
});
