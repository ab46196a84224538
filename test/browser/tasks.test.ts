import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { mayCall, result } from '../mcp/caller.ts';
import { workspaceOn } from '../mcp/gateway.ts';
import { button, expectText, openDialog, panel, photograph, useBrowser } from './harness.ts';
import { close, inspect, open, press } from './keyboard.ts';

const rig = useBrowser();

test('a task is listed with its cost, counted when its upstream is to go, and cancelled with its grant', async () => {
  const owner = await workspaceOn(rig.server);
  await owner.upstream('search', { cost: { perExchange: 7 } });
  const researcher = await owner.agent('researcher', mayCall('search'));
  result(await owner.mcp(researcher).call('search__job'));
  const page = await rig.open(owner, 'tools');
  const tasks = panel(page, 'Tasks');
  await expectText(tasks).toMatch(/search\/job researcher working \S+ 7/);
  const { traceId } = (await owner.listTasks()).items[0]!;
  expect(await owner.getRun({ id: traceId! })).toMatchObject({ agent: 'researcher' });
  expect(await tasks.locator(`a[href="#/runs/${traceId}"]`).count()).toBe(1);
  const dialog = await openDialog(page, button(page, 'Remove'));
  await expectText(dialog).toContain('1 open task.');
  await button(dialog, 'Cancel').click();

  await owner.revokeGrant({ id: researcher.grantId });
  await expect.poll(async () => (await owner.listTasks()).items[0]?.status).toBe('cancelled');
  await button(tasks, 'Refresh').click();
  await button(tasks, 'Details').click();
  await expectText(tasks).toMatch(/cancelled.*Ended by Leasehold no_matching_grant/);
  await photograph(page, 'tasks');
});

test("a task's outcome is shown as text, and its receipts are saved", async () => {
  const owner = await workspaceOn(rig.server);
  const search = await owner.upstream('search');
  const client = owner.mcp(await owner.agent('researcher', mayCall('search')));
  const task = result(await client.call('search__job'));
  search.finish('<img src=x onerror=alert(1)>');
  result(await client.poll(task));
  const page = await rig.open(owner, 'tools');
  await press(button(page, 'Details'));
  const dialog = await open(page, 'Outcome');
  await expectText(dialog).toContain('"text": "<img src=x onerror=alert(1)>"');
  await inspect(page, 'task-outcome');
  await close(dialog);

  await open(page, 'Receipts');
  const [download] = await Promise.all([page.waitForEvent('download'), press(button(dialog, 'Download'))]);
  const { items } = await owner.listTaskReceipts({ id: task.taskId });
  expect(items).toHaveLength(2);
  expect(JSON.parse(readFileSync(await download.path(), 'utf8'))).toMatchObject(
    items.map(({ id }) => ({ id })),
  );
});
