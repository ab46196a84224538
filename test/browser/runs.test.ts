import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import type { Client } from '../../src/client/index.ts';
import { mayCall, result } from '../mcp/caller.ts';
import { workspaceOn } from '../mcp/gateway.ts';
import {
  button,
  DESKTOP,
  expectText,
  go,
  openDialog,
  overflowing,
  type Owner,
  panel,
  PHONE,
  photograph,
  row,
  useBrowser,
} from './harness.ts';
import { inspect, press } from './keyboard.ts';
import { type Agent, agent, may } from './scenes.ts';

const rig = useBrowser();
const NOTE = 'notes/<img src=x onerror=alert(1)>.md';

/** Hands `to` a message, and answers with the turn in which it takes that up. */
async function handOver(from: Client, to: Agent) {
  const { sessionId, messageId } = await from.send({ to: to.id, payload: 'Refund 900' });
  await to.inbox.receive({ waitSeconds: 30, ackSeconds: 3600 });
  const opened = await to.openTurn({ cause: { sessionId, messageId }, ttlSeconds: 3600 });
  return { ...to.as(opened.token), ...opened };
}

async function begin(owner: Owner, path: string) {
  const reader = await agent(owner, 'reader');
  const capabilities = [...may('files', 'read', 'write'), ...may('agents', 'spawn')];
  await owner.createGrant({ subject: 'reader', capabilities });
  await owner.putFile({ path, content: 'Refund 900' });
  const opened = await reader.openTurn({ purpose: 'invoices', ttlSeconds: 3600 });
  const turn = { ...reader.as(opened.token), ...opened };
  await turn.getFile({ path });
  return { reader, turn, id: opened.traceId };
}

/** reader spawns a helper and messages billing. That writes back, and to mailer, which does not join, and to payer. */
async function drill(note = NOTE) {
  const owner = await rig.server.workspace();
  const { reader, turn, id } = await begin(owner, 'inbox/invoice.md');
  const [billing, mailer] = [await agent(owner, 'billing'), await agent(owner, 'mailer')];
  await agent(owner, 'payer', { device: null });
  await owner.createGrant({ subject: 'billing', capabilities: may('files', 'write') });
  await turn.createAgent({ id: 'helper', ttlSeconds: 3600 });
  const joined = await handOver(turn, billing);
  await joined.putFile({ path: note, content: 'Refund 900' });
  for (const to of ['reader', 'mailer']) await joined.send({ to, payload: 'Refund 900' });
  await mailer.inbox.receive({ waitSeconds: 30, ackSeconds: 3600 });
  const parked = await joined.send({ to: 'payer', payload: 'Refund 900' });
  const clean = await billing.send({ to: 'payer', payload: 'Pay 40' });
  return { owner, reader, id, parked, clean };
}

const boxes = (page: Page) => page.locator('.map .agent');

test('a run is found in the list, drawn, previewed and stopped', async () => {
  const { owner, id, clean } = await drill();
  const page = await rig.open(owner, 'runs');
  await row(page, 'invoices').locator(`a[href="#/runs/${id}"]`).click();
  const touched = panel(page, 'What each touched');
  await expectText(touched).toContain('reader billing 1 message 1 inbox/invoice.md');
  await expectText(touched).toContain(`billing reader 1 message 1 – ${NOTE}`);
  await expectText(touched).toContain('payer did not join billing 1 message');
  await expect.poll(() => page.locator('.map .route').count()).toBe(5);
  await page.getByRole('link', { name: 'billing, wrote 1' }).click();
  await expectText(page.locator('.selection')).toContain(NOTE);

  const dialog = await openDialog(page, button(page, 'Stop'));
  await expectText(dialog).toMatch(
    /2 will be stopped.*2 already exposed.*2 turns to end.*to halt reader\.helper.*next mailer/,
  );
  await photograph(page, 'run-preview', false);
  expect((await owner.getRun({ id })).status).toBe('open');
  await dialog.getByLabel('Reason').fill('A drill');
  await button(dialog, 'Stop for good').click();
  await expectText(dialog).toMatch(/Complete\..*2 stopped.*2 turns ended/);
  await button(dialog, 'Close').click();
  await expectText(panel(page, 'What the stop found')).toMatch(
    /2 stopped.*halted reader\.helper.*next mailer/,
  );
  await expectText(touched).toContain('reader.helper halted');
  expect(await button(page, 'Stop').count()).toBe(0);
  expect((await owner.getDelivery({ sessionId: clean.sessionId, messageId: clean.messageId })).state).toBe(
    'queued',
  );
  await photograph(page, 'run-stopped');

  await go(page, 'runs/unknown');
  await expectText(page.getByRole('alert')).toContain('not_found');
  expect(await button(page, 'Stop').count()).toBe(0);
});

test('turns, events and messages lead to their run, and one message is recalled', async () => {
  const { owner, id, parked } = await drill('notes/refund.md');
  const page = await rig.open(owner, 'agents/billing');
  const toRun = `a[href="#/runs/${id}"]`;
  await panel(page, 'Open turns').locator(toRun).waitFor();
  await go(page, 'audit?type=file.write&agent=billing');
  await button(row(page, 'file.write'), 'Details').click();
  await page.locator(toRun).click();
  await expect.poll(() => page.locator('.map .route').count()).toBe(5);
  await expectText(panel(page, 'What each touched')).toMatch(/inbox\/invoice.*notes\/refund/);
  await photograph(page, 'run', false);

  await go(page, `sessions/${parked.sessionId}`);
  const delivery = row(page, parked.messageId.slice(-7)).first();
  await button(delivery, 'Details').click();
  await page.locator(toRun).waitFor();
  const dialog = await openDialog(page, button(delivery, 'Recall'));
  await expectText(dialog).toContain('It has not left yet.');
  await button(dialog, 'Recall message').click();
  await expectText(dialog).toMatch(/Complete\..*It never left/);
  await button(dialog, 'Close').click();
  await expectText(delivery).toContain('revoked stopped recalled');
  expect(await button(page, 'Recall').count()).toBe(1);
});

test('a forget previews the runs of its readers, and with recall stops them and erases their mail', async () => {
  const { owner, reader, id, parked } = await drill();
  await reader.getFile({ path: 'inbox/invoice.md' });
  const page = await rig.open(owner, 'files?under=inbox');
  const dialog = await openDialog(page, button(page, 'Forget this path'));
  await expectText(dialog).toMatch(
    /which recall stops \S+ reader .*to judge notes\/<img.*cannot be followed reader/,
  );
  await dialog.getByLabel('Recall').check();
  await photograph(page, 'forget-recall', false);
  await button(dialog, 'Forget for good').click();
  await expectText(dialog).toMatch(/Complete\..*which are stopped/);
  await dialog.locator(`a[href="#/runs/${id}"]`).click();
  await panel(page, 'What the stop found').waitFor();
  await go(page, `sessions/${parked.sessionId}`);
  await expectText(row(page, 'revoked')).toContain('stopped recalled erased');
  expect(await overflowing(page)).toEqual([]);
  await photograph(page, 'erased');
});

test('a shared key is made, and restarted once even if the answer is lost', async () => {
  const owner = await rig.server.workspace();
  await agent(owner, 'chat');
  const page = await rig.open(owner, 'agents/chat');
  const dialog = await openDialog(page, button(page, 'New key'));
  await dialog.getByLabel('one run').check();
  await button(dialog, 'Create key').click();
  const chat = owner.as(await dialog.getByLabel('The new key').inputValue());
  await button(dialog, 'Done').click();
  const { traceId } = await chat.openTurn();
  await panel(page, 'Keys').locator(`a[href="#/runs/${traceId}"]`).waitFor();
  expect(await overflowing(page)).toEqual([]);

  let restarts = 0;
  await page.route('**/restart', async (route) => {
    restarts++;
    await route.fetch();
    await route.abort();
  });
  await openDialog(page, button(page, 'Restart'));
  await expectText(dialog).toContain('1 turn to end');
  await button(dialog, 'Restart key').click();
  await expectText(dialog).toMatch(/Complete\..*1 turn ended/);
  expect(restarts).toBe(1);
  await dialog.locator(`a[href="#/runs/${(await chat.openTurn()).traceId}"]`).waitFor();
});

test('a run of 30 agents is drawn whole, and fits its window', async () => {
  const owner = await workspaceOn(rig.server);
  await owner.upstream('search');
  const { turn, id } = await begin(owner, 'inbox/2031/a-supplier-with-a-long-name/invoice-00417.md');
  const turns = [turn];
  for (let n = 1; n < 30; n++) {
    const worker = await agent(owner, `worker-${n}`);
    await owner.createGrant({
      subject: worker.id,
      capabilities: [...may('files', 'read', 'write'), mayCall('search')],
    });
    const joined = await handOver(turns[Math.floor((n - 1) / 4)]!, worker);
    turns.push(joined);
    if (n % 3 === 0) await joined.putFile({ path: `notes/${n}.md`, content: 'Noted' });
    if (n % 6 === 0) await joined.getFile({ path: `notes/${n}.md` });
    if (n % 4 === 0) result(await owner.mcp(joined).call('search__echo'));
  }
  for (const n of [2, 7, 29]) await turns[n]!.send({ to: 'reader', payload: 'Done' });

  for (const [look, options] of Object.entries({
    light: DESKTOP,
    dark: { ...DESKTOP, colorScheme: 'dark' as const },
    phone: PHONE,
  })) {
    const page = await rig.open(owner, `runs/${id}`, options);
    await expect.poll(() => page.locator('.map .route').count()).toBe(30);
    await expectText(page.getByLabel('Legend')).toContain('2 arrows leading back');
    expect(await boxes(page).count()).toBe(30);
    await photograph(page, `run-30-${look}`);
    await page.getByRole('link', { name: 'worker-12, read 1, wrote 1, called 1' }).click();
    await expectText(page.locator('.selection')).toContain('tools/search/echo');
    expect(await overflowing(page)).toEqual([]);
  }
});

test('a run of over 60 agents says how many are drawn, and draws all on request', async () => {
  const owner = await rig.server.workspace();
  const { turn, id } = await begin(owner, 'inbox/invoice.md');
  for (let n = 0; n < 62; n++) await turn.createAgent({ id: `helper-${n}` });
  const page = await rig.open(owner, `runs/${id}`);
  await expectText(panel(page, 'How it spread')).toContain('The first 60 of 63 agents');
  expect(await boxes(page).count()).toBe(60);
  await press(page.getByLabel('Draw all'), 'Space');
  await expect.poll(() => boxes(page).count()).toBe(63);
  await owner.stopRun({ id, reason: 'Too many helpers' });
  await expectText(page.getByRole('main')).toMatch(/Stopped by an owner [^:]*: Too many helpers/);
  await inspect(page, 'run-63');
});
