import { readFileSync } from 'node:fs';
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { type Input, verifyAudit } from '../../src/client/index.ts';
import {
  button,
  DESKTOP,
  expectText,
  overflowing,
  type Owner,
  panel,
  PHONE,
  row,
  useBrowser,
} from './harness.ts';
import { choose, inspect, open, press, type, typeTime } from './keyboard.ts';

const rig = useBrowser();

const column = (page: Page, head: string) =>
  expect.poll(async () =>
    (await panel(page, 'Events').locator(`[data-head=${head}]`).allInnerTexts()).map((text) => text.trim()),
  );

async function logged(owner: Owner, query: Input<'listAudit'>, length: number) {
  await expect.poll(async () => (await owner.listAudit(query)).items).toHaveLength(length);
  return (await owner.listAudit(query)).items;
}

test("From and To are in the browser's time zone, and in the address", async () => {
  const owner = await rig.server.workspace();
  for (const id of ['early', 'middle', 'late']) {
    await owner.createAgent({ id });
    await new Promise((resolve) => setTimeout(resolve, 1100));
  }
  const { at } = (await logged(owner, { type: 'agent.create' }, 3))[1]!;
  const inTokyo = new Date(Date.parse(at) + 9 * 3_600_000).toISOString().slice(0, 19);
  const page = await rig.open(owner, `audit?type=agent.create&since=${at}`, {
    ...DESKTOP,
    locale: 'en-US',
    timezoneId: 'Asia/Tokyo',
  });
  await column(page, 'About').toEqual(['late', 'middle']);
  expect(await page.getByLabel('From').inputValue()).toBe(inTokyo.replace(/:00$/, ''));
  await typeTime(page.getByLabel('To', { exact: true }), inTokyo);
  await column(page, 'About').toEqual(['middle']);
  expect(decodeURIComponent(page.url())).toContain(`until=${at.slice(0, 19)}.999Z`);
  await inspect(page, 'audit-range');
  await press(page.getByLabel('From'), 'Backspace');
  await column(page, 'About').toEqual(['middle', 'early']);
  await page.reload();
  await column(page, 'About').toEqual(['middle', 'early']);

  const phone = await rig.open(owner, `audit?since=1999-01-01T00:00:00Z&until=${at}`, PHONE);
  expect([await overflowing(phone), await phone.getByRole('alert').count()]).toEqual([[], 0]);
});

test('the page is in the address, and another filter starts again', async () => {
  const owner = await rig.server.workspace();
  for (let n = 0; n < 52; n++) await owner.putFile({ path: `f${n}`, content: 'x' });
  await logged(owner, { type: 'file.write' }, 52);
  const page = await rig.open(owner, 'audit?type=file.write');
  await press(button(page, 'Next'));
  await expectText(page.locator('.pager')).toContain('Page 2');
  await page.reload();
  await column(page, 'About').toEqual(['files/f1 write', 'files/f0 write']);
  await inspect(page, 'audit-page-2');
  await press(button(page, 'Previous'));
  await column(page, 'About').toHaveLength(50);
  await press(button(page, 'Next'));
  await choose(page.getByLabel('Outcome'), 'allowed');
  await expectText(page.locator('.pager')).toContain('Page 1');
});

test('a grant shows what its children did, and Ended has revokes that name the key and its holder', async () => {
  const owner = await rig.server.workspace();
  const [lead, worker] = [await owner.createAgent({ id: 'lead' }), await owner.createAgent({ id: 'worker' })];
  await owner.putFile({ path: 'plan', content: 'x' });
  const capabilities = [{ resource: 'files', actions: ['read' as const] }];
  const { id } = await owner.createGrant({
    subject: 'lead',
    capabilities,
    constraints: { delegationDepth: 1 },
  });
  await rig.server.as(lead.key).createGrant({ subject: 'worker', parentId: id, capabilities });
  await rig.server.as(worker.key).getFile({ path: 'plan' });

  const page = await rig.open(owner, 'grants');
  await press(page.getByTitle('See what was done under it').first());
  await expect.poll(() => page.url()).toContain(id);
  await expectText(row(page, 'file.read')).toContain('worker');
  await button(page, `Under grant: ${id} ×`).waitFor();
  await inspect(page, 'audit-under-grant');

  await owner.revokeGrant({ id });
  await owner.revokeKey({ id: worker.keyId });
  await press(page.getByRole('link', { name: 'Clear filters' }));
  await choose(page.getByLabel('Outcome'), 'ended');
  await column(page, 'Event').toEqual(['key.revoke', 'grant.revoke']);
  await expectText(row(page, 'key.revoke')).toMatch(
    new RegExp(`${worker.keyId.slice(-7)} of worker taken back`),
  );
  await inspect(page, 'audit-ended');
});

test("a file's history has the searches that found it, and its folder's forget", async () => {
  const owner = await rig.server.workspace();
  await owner.putFile({ path: 'Plans/launch.md', content: 'rocket' });
  for (const query of ['rocket', 'nothing']) await owner.search({ query });
  const page = await rig.open(owner, 'files');
  await press(page.getByRole('link', { name: 'History' }));
  await owner.forget({ path: 'Plans' });
  await column(page, 'Event').toEqual(['file.forget', 'file.search', 'file.write']);
  await inspect(page, 'audit-file');
});

test('an export is saved as a file that verifies, and is logged', async () => {
  const owner = await rig.server.workspace();
  await logged(owner, {}, 1);
  const page = await rig.open(owner, 'audit');
  const dialog = await open(page, 'Export');
  await type(dialog.getByLabel('After event'), '9');
  await press(button(dialog, 'Export'));
  await expectText(dialog.getByRole('alert')).toContain('is past the newest event');
  await type(dialog.getByLabel('After event'), '');
  const [download] = await Promise.all([page.waitForEvent('download'), press(button(dialog, 'Export'))]);
  const saved = readFileSync(await download.path(), 'utf8');
  expect(await verifyAudit(saved, await owner.getPublicKeys())).toMatchObject({ ok: true, after: 0 });
  await inspect(page, 'audit-export');
  await press(button(dialog, 'Done'));
  await column(page, 'Event').toContain('audit.export');
});
