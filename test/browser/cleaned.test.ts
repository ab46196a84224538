// The server's clock cannot be moved here, so its answers are changed to those that it gives 30 days on.
import type { Page } from 'playwright-core';
import { test } from 'vitest';
import { expectText, go, panel, useBrowser } from './harness.ts';
import { agent, mail } from './scenes.ts';

const rig = useBrowser();

const answerWith = (page: Page, url: string, changes: object) =>
  page.route(url, async (route) =>
    route.fulfill({ json: { ...(await (await route.fetch()).json()), ...changes } }),
  );

test('what has been cleaned up says so, and does not look as if it had carried nothing', async () => {
  const owner = await rig.server.workspace();
  await mail(await agent(owner, 'planner'), await agent(owner, 'reviewer'), { queued: 2 });
  await owner.haltAgent({ id: 'planner' });
  const { id } = (await owner.listSessions({})).items[0]!;
  const page = await rig.open(owner);
  const cleanedAt = new Date().toISOString();
  await answerWith(page, `**/v1/sessions/${id}`, { cleanedAt });
  await answerWith(page, `**/v1/sessions/${id}/messages*`, { items: [] });
  await answerWith(page, '**/v1/agents/planner', { cleanedAt });

  await go(page, `sessions/${id}`);
  await expectText(panel(page, 'Route')).toContain('Cleaned up');
  await expectText(panel(page, 'Deliveries')).toContain('Its messages are no longer kept');
  await go(page, 'agents/planner');
  await expectText(page.locator('main')).toContain('Its turns, tasks and device are deleted');
  await page.unrouteAll({ behavior: 'ignoreErrors' });
});
