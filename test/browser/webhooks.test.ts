import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, onTestFinished, test } from 'vitest';
import { button, expectText, go, overflowing, panel, PHONE, row, useBrowser } from './harness.ts';
import { inspect, open, press, type } from './keyboard.ts';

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
  let dialog = await open(page, 'New webhook');
  await type(dialog.getByLabel('URL'), end.url);
  await type(dialog.getByLabel('Name'), 'On call <b>');
  await type(dialog.getByLabel('Event types'), 'agent.create\ngrant.*');
  await press(button(dialog, 'Create webhook'));
  await expectText(dialog.locator('[data-name=types]').getByRole('alert')).toContain(
    'must be the whole type',
  );
  await inspect(page, 'webhook-new');
  await type(dialog.getByLabel('Event types'), 'agent.create\ngrant.revoke');
  await press(button(dialog, 'Create webhook'));
  const secret = await dialog.getByLabel('The new secret').inputValue();
  await inspect(page, 'webhook-secret');
  await press(button(dialog, 'Done'));

  await owner.createAgent({ id: 'planner' });
  await expectText(row(page, 'On call <b>')).toContain('disabled The endpoint answered 410.');
  expect(new Webhook(secret).verify(...end.heard[0]!)).toMatchObject({ type: 'agent.create' });
  await inspect(page, 'webhooks');
  await press(page.getByRole('link', { name: 'On call' }));
  await expectText(panel(page, 'Settings')).toContain('Failing since');
  await inspect(page, 'webhook');
  expect(await page.content()).not.toMatch(/SECRET-PATH|whsec_/);

  const { id } = (await owner.listWebhooks()).items[0]!;
  const viewer = rig.server.as(
    (await owner.createOwnerKey({ id: (await owner.getWorkspace()).id, role: 'viewer' })).key,
  );
  const phone = await rig.open(viewer, 'webhooks', PHONE);
  for (const path of ['webhooks', `webhooks/${id}`]) {
    await go(phone, path);
    expect(await overflowing(phone)).toEqual([]);
    expect(await phone.locator('main [aria-haspopup]').count()).toBe(0);
  }

  end.status = 204;
  dialog = await open(page, 'Test');
  await press(button(dialog, 'Send test'));
  await expectText(dialog).toContain('took the test event');
  await inspect(page, 'webhook-test');
  await press(button(dialog, 'Done'));
  await press(button(await open(page, 'Resume'), 'Resume'));
  await expect
    .poll(() => end.heard.map(([raw]) => JSON.parse(raw).type))
    .toEqual(['agent.create', 'webhook.test', 'agent.create']);

  dialog = await open(page, 'Edit');
  await owner.updateWebhook({ id, types: ['changed.meanwhile'] });
  await press(dialog.getByLabel('refused'), 'Space');
  await press(button(dialog, 'Save'));
  await expectText(panel(page, 'Settings')).toContain('changed.meanwhile; if refused');

  dialog = await open(page, 'Delete');
  await press(button(dialog, 'Delete webhook'));
  await expectText(dialog).toContain('Complete.');
  await expectText(page.getByRole('main')).toContain('No such webhook');
});
