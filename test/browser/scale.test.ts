import { expect, test } from 'vitest';
import { button, expectText, go, openDialog, panel, photograph, row, useBrowser } from './harness.ts';
import { agent, type Agent, listed, mail } from './scenes.ts';

const rig = useBrowser();

const AGENTS = 50;
const SESSIONS_EACH = 20;

test('with over 1,000 sessions, what is pressing is in view and any other can be found', async () => {
  const owner = await rig.server.workspace();
  const workers: Agent[] = [];
  for (let n = 0; n < AGENTS; n++) workers.push(await agent(owner, `worker-${String(n).padStart(2, '0')}`));
  // The two that matter are the oldest, and so are not on the newest page of the list.
  const deployer = await agent(owner, 'deployer', { approval: 'owner' });
  await mail(workers[3]!, deployer, { queued: 1 });
  await mail(workers[40]!, workers[39]!, { queued: 100 });
  // One at a time: in bursts, a busy server may close a pooled connection just as it is used again.
  for (const [n, { id }] of workers.entries()) {
    for (let step = 1; step <= SESSIONS_EACH; step++)
      await owner.openSession({ from: id, to: workers[(n + step) % AGENTS]!.id });
  }
  await listed(owner, 101);

  const page = await rig.open(owner);
  const main = page.getByRole('main');
  await expectText(main).toMatch(/1,001 active sessions.*101 messages waiting.*\d+ of 1,002 routes/);
  await photograph(page, 'scale');
  expect(await page.locator('.map .backlog').allTextContents()).toEqual(['100', '1']);
  expect((await page.locator('.map svg').boundingBox())!.height).toBeLessThan(page.viewportSize()!.height);
  await expectText(panel(page, 'Sessions').locator('tbody')).toMatch(
    /^worker-03 → deployer needs approval.*?worker-40 → worker-39 active 100/,
  );
  expect(await page.locator('*').count()).toBeLessThan(1000);

  await page.getByLabel('Draw all').check();
  await expect.poll(() => page.locator('.map .route').count()).toBe(1002);
  const boxes = await page
    .locator('.map .agent rect')
    .evaluateAll((all) => all.map((box) => box.getBoundingClientRect().toJSON()));
  const overlaps = boxes.flatMap((a, index) =>
    boxes
      .slice(index + 1)
      .filter((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom),
  );
  expect([boxes.length, overlaps.length]).toEqual([AGENTS + 1, 0]);
  await go(page, '?agent=worker-17');
  await expectText(panel(page, 'Sessions')).toContain('1–10 of 40');
  await photograph(page, 'scale-agent');

  await go(page, 'sessions');
  await button(page, 'Next').click();
  await expectText(main).toContain('51–100 of 1,002');
  await page.getByRole('searchbox').fill('worker-17 worker-29');
  await expectText(main).toContain('1 session');
  const dialog = await openDialog(page, button(row(page, 'worker-17 → worker-29'), 'Revoke'));
  await button(dialog, 'Revoke session').click();
  await expectText(dialog).toContain('Complete.');
  expect((await owner.listSessions({ status: 'revoked' })).items).toMatchObject([
    { from: 'worker-17', to: 'worker-29' },
  ]);
});
