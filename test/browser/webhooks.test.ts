import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import {
  button,
  expectText,
  go,
  openDialog,
  overflowing,
  panel,
  PHONE,
  photograph,
  row,
  useBrowser,
} from './harness.ts';

const rig = useBrowser();

async function endpoint() {
  const self = { status: 410, url: '', heard: [] as [raw: string, headers: any][] };
  const server = createServer(async (request, response) => {
    self.heard.push([await text(request), request.headers]);
    response.writeHead(self.status).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return Object.assign(self, {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/SECRET-PATH`,
  });
}

test('a webhook is made, seen to fail, tested, resumed, edited and deleted', async () => {
  const [owner, end] = [await rig.server.workspace(), await endpoint()];
  const page = await rig.open(owner, 'webhooks');
  await expectText(page.getByRole('main')).toContain('No webhooks yet');
  let dialog = await openDialog(page, button(page, 'New webhook'));
  await dialog.getByLabel('URL').fill(end.url);
  await dialog.getByLabel('Name').fill('On call <b>');
  await dialog.getByLabel('Event types').fill('agent.create\ngrant.*');
  await button(dialog, 'Create webhook').click();
  await expectText(dialog.locator('[data-name=types]').getByRole('alert')).toContain(
    'must be the whole type',
  );
  await photograph(page, 'webhook-new', false);
  await dialog.getByLabel('Event types').fill('agent.create\ngrant.revoke');
  await button(dialog, 'Create webhook').click();
  const secret = await dialog.getByLabel('The new secret').inputValue();
  await photograph(page, 'webhook-secret', false);
  await button(dialog, 'Done').click();

  await owner.createAgent({ id: 'planner' });
  await expectText(row(page, 'On call <b>')).toContain('disabled The endpoint answered 410.');
  expect(new Webhook(secret).verify(...end.heard[0]!)).toMatchObject({ type: 'agent.create' });
  await photograph(page, 'webhooks');
  await page.getByRole('link', { name: 'On call' }).click();
  await expectText(panel(page, 'Settings')).toContain('Failing since');
  await photograph(page, 'webhook');
  expect(await page.content()).not.toMatch(/SECRET-PATH|whsec_/);

  const { id } = (await owner.listWebhooks()).items[0]!;
  const viewer = rig.server.as(
    (await owner.createOwnerKey({ id: (await owner.getWorkspace()).id, role: 'viewer' })).key,
  );
  const phone = await rig.open(viewer, 'webhooks', PHONE);
  for (const path of ['webhooks', `webhooks/${id}`]) {
    await go(phone, path);
    await photograph(phone, `phone-${path.slice(0, 13).replace('/', '-')}`);
    expect(await overflowing(phone)).toEqual([]);
    expect(await phone.locator('main [aria-haspopup]').count()).toBe(0);
  }

  end.status = 204;
  dialog = await openDialog(page, button(page, 'Test'));
  await button(dialog, 'Send test').click();
  await expectText(dialog).toContain('took the test event');
  await button(dialog, 'Done').click();
  await button(await openDialog(page, button(page, 'Resume')), 'Resume').click();
  await expect
    .poll(() => end.heard.map(([raw]) => JSON.parse(raw).type))
    .toEqual(['agent.create', 'webhook.test', 'agent.create']);

  dialog = await openDialog(page, button(page, 'Edit'));
  await owner.updateWebhook({ id, types: ['changed.meanwhile'] });
  await dialog.getByLabel('refused').check();
  await button(dialog, 'Save').click();
  await expectText(panel(page, 'Settings')).toContain('changed.meanwhile; if refused');

  dialog = await openDialog(page, button(page, 'Delete'));
  await button(dialog, 'Delete webhook').click();
  await expectText(dialog).toContain('Complete.');
  await expectText(page.getByRole('main')).toContain('No such webhook');
});
