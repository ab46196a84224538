// The official MCP clients sign in, with a person at a real browser.
import type { Page } from 'playwright-core';
import { expect, onTestFinished, test } from 'vitest';
import { listen } from '../mcp/listen.mjs';
import { beginSignIn } from '../oauth/stock-clients.ts';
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
import { choose, close, inspect, open, press, type } from './keyboard.ts';
import { agent } from './scenes.ts';

const rig = useBrowser();

async function asking(generation: 2025 | 2026) {
  const owner = await rig.server.workspace();
  const chat = await agent(owner, 'chat');
  const site = await listen((_: unknown, response: any) => response.end('Signed in'));
  onTestFinished(site.stop);
  const redirect = new URL('/callback', site.url);
  const begun = await beginSignIn(generation, `${rig.server.url}/mcp`, redirect.href);

  /** Presses a button that leaves for the client, which is the one other origin that a page may ask for. */
  async function leave(page: Page, name: string) {
    await press(button(page, name));
    await page.waitForURL((url) => url.origin === redirect.origin);
    const back = page.url();
    await page.goto('about:blank');
    rig.faults = rig.faults.filter((fault) => !fault.startsWith(`asked for ${redirect.origin}/`));
    return back;
  }
  return { ...begun, owner, chat, leave, path: begun.consentUrl.slice(rig.server.url.length + 1) };
}

test.for([
  [2026, 'desktop', DESKTOP],
  [2025, 'phone', { ...PHONE, colorScheme: 'dark' }],
] as const)("the client of %i signs in on a %s, with the agent's key", async ([generation, name, screen]) => {
  const { path, chat, leave, finish } = await asking(generation);
  const page = await rig.visit(path, screen);
  await expectText(page.locator('main')).toMatch(/Let Desk Chat act as an agent\?.*sent to 127\.0\.0\.1/);
  await photograph(page, `consent-${name}`);
  await type(page.getByLabel(/^\s*Key/), 'mistyped');
  await page.keyboard.press('Enter');
  await expectText(page.getByRole('alert')).toContain('not made by this deployment');
  expect(await overflowing(page)).toEqual([]);
  await photograph(page, `consent-refused-${name}`);

  await type(page.getByLabel(/^\s*Key/), chat.key);
  const client = await finish(await leave(page, 'Allow'));
  expect(JSON.stringify(await client.listTools())).toContain('messages_send');
});

test('Deny needs no key', async () => {
  const { path, leave } = await asking(2026);
  expect(await leave(await rig.visit(path), 'Deny')).toContain('?error=access_denied');
});

test('an owner sees what the agent may do before allowing it, and later restarts and revokes the connection', async () => {
  const { path, owner, leave, finish } = await asking(2026);
  const page = await rig.visit(path);
  await press(page.getByRole('link', { name: 'decide in the dashboard' }));
  await type(page.getByLabel('Owner key'), owner.token);
  await page.keyboard.press('Enter');
  await expectText(page.locator('main')).toMatch(/Desk Chat.*127\.0\.0\.1/);
  expect(await button(page, 'Allow').isDisabled()).toBe(true);
  await choose(page.getByLabel('Agent', { exact: true }), 'chat');
  await expectText(panel(page, 'What it may do')).toMatch(/messages.*send/);
  await inspect(page, 'consent-dashboard');
  const client = await finish(await leave(page, 'Allow'));

  await page.goto(rig.server.url);
  await go(page, 'agents/chat');
  const listed = row(panel(page, 'Connections'), 'Desk Chat');
  await expectText(listed).toContain('127.0.0.1');
  await expectText(panel(page, 'Keys')).not.toContain('Desk Chat');
  await inspect(page, 'connections');
  const runId = async () => (await owner.listKeys({ connection: true })).items[0]!.runId!;
  await owner.untilComplete('stopRun', { id: await runId() });
  await expect(client.listTools()).rejects.toThrow();
  await expectText(listed).toMatch(/needs a restart/i);
  for (const verb of ['Restart', 'Revoke']) {
    const dialog = await open(listed, verb);
    await press(dialog.getByRole('button', { name: new RegExp(`^${verb} `) }));
    await expectText(dialog).toContain(`${verb} a connection of chat Complete.`);
    await inspect(page, `connection-${verb.toLowerCase()}`);
    await close(dialog);
    expect(await client.listTools().then(Boolean, () => false)).toBe(verb === 'Restart');
  }
  await expectText(listed).toMatch(/revoked/i);
});
