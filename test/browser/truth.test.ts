// What an owner is told in an incident is true. Everything here is done with the keyboard alone.
import type { Page } from 'playwright-core';
import { expect, test } from 'vitest';
import { mayCall, result } from '../mcp/caller.ts';
import { workspaceOn } from '../mcp/gateway.ts';
import { button, expectText, go, loseNextAnswer, panel, row, useBrowser } from './harness.ts';
import { close, inspect, open, press, type } from './keyboard.ts';
import { agent, type Agent, inHours, listed, mail, may, pair } from './scenes.ts';

const rig = useBrowser();

const link = (page: Page, name: string) => page.getByRole('link', { name, exact: true });
const column = (page: Page, head: string) =>
  expect.poll(() => page.locator(`[data-head="${head}"]`).allInnerTexts());

test('the map names the largest backlog, opens on it when it is wide, and lists sort as a whole', async () => {
  const owner = await rig.server.workspace();
  const chain: Agent[] = [];
  for (let n = 0; n < 13; n++) chain.push(await agent(owner, `w-${n}`));
  // The largest is the oldest, and at the far end.
  await mail(chain[11]!, chain[12]!, { queued: 98 });
  for (let n = 0; n < 11; n++) await mail(chain[n]!, chain[n + 1]!, { queued: 10 + n });
  await listed(owner, 263);

  const page = await rig.open(owner);
  await expectText(page.getByLabel('Largest backlogs')).toMatch(
    /: w-11 → w-12 98 w-10 → w-11 20 w-9 → w-10 19$/,
  );
  const frame = (await page.locator('.map').boundingBox())!;
  const pile = (await page.locator('.map .backlog', { hasText: '98' }).boundingBox())!;
  expect(pile.x > frame.x && pile.x + pile.width < frame.x + frame.width).toBe(true);
  await column(page, 'Backlog').toEqual(['98', '20', '19', '18', '17', '16', '15', '14', '13', '12']);
  await inspect(page, 'wide-map');

  await press(button(page, 'Backlog'));
  await page.keyboard.press('Enter');
  await column(page, 'Backlog').toEqual(['10', '11', '12', '13', '14', '15', '16', '17', '18', '19']);
  expect(await page.locator('[aria-sort=ascending]').innerText()).toBe('Backlog');
  await go(page, 'agents?sort=-Agent');
  await column(page, 'Agent').toEqual(chain.map(({ id }) => id).reverse());

  const [{ id }] = (await owner.listSessions({ from: 'w-11' })).items as [{ id: string }];
  await go(page, `sessions/${id}`);
  await press(button(page, 'Attempts'));
  await expectText(panel(page, 'Deliveries')).toContain('Only this page is sorted');
});

test('a collaboration says where an expiry is cut short, what its revoke spares, and all that it ended', async () => {
  const owner = await rig.server.workspace();
  const { planner, sessionId: byAgent } = await pair(owner);
  const [from, to] = [planner.id, 'reviewer'];
  const launch = await owner.createCollaboration({ name: 'Launch', expiresAt: inHours(2) });
  const member = await owner.openSession({ from, to, collaborationId: launch.id, expiresAt: inHours(1) });
  const spared = await owner.openSession({ from, to });

  const page = await rig.open(owner, `sessions/${member.id}`);
  const dialog = await open(page, 'Change expiry');
  const typed = await dialog.getByLabel('Expiry').inputValue();
  expect(Math.abs(Date.parse(typed) - Date.parse(member.expiresAt))).toBeLessThan(1000);
  await expectText(dialog).toContain('Its collaboration ends at');
  await type(dialog.getByLabel('Expiry'), inHours(48).slice(0, 16));
  await inspect(page, 'expiry');
  await press(button(dialog, 'Change expiry'));
  await expectText(dialog.getByRole('alert')).toMatch(/expires at .*, and not at .*its collaboration/);
  expect((await owner.getSession({ id: member.id })).expiresAt).toBe(launch.expiresAt);
  await close(dialog, 'Done');

  await go(page, 'collaborations');
  await open(page, 'Revoke');
  await expectText(dialog).toMatch(/2 live sessions.*Mail still flows on these/);
  await press(button(dialog, 'Revoke collaboration'));
  await expectText(dialog).toMatch(/Complete\..*3 stopped.*Mail still flows on these/);
  await inspect(page, 'collaboration-revoked');
  await press(link(page, 'See its sessions'));
  const sessions = panel(page, '2 sessions');
  for (const id of [member.id, byAgent]) await sessions.locator(`a[href="#/sessions/${id}"]`).waitFor();
  await expectText(panel(page, 'Barred pairs')).toContain('still flowing');
  await inspect(page, 'barred');
  await owner.revokeSession({ id: spared.id });
  await column(page, 'Mail').toEqual(['stopped']);
});

test('a failed message is not called delivered, and revoking an ended session counts only live mail', async () => {
  const owner = await rig.server.workspace();
  const [planner, reviewer] = await Promise.all([agent(owner, 'planner'), agent(owner, 'reviewer')]);
  const { sessionId, messageId } = await planner.send({ to: 'reviewer', payload: { say: '<b>hello</b>' } });
  await reviewer.inbox.receive({ waitSeconds: 30 });
  await reviewer.inbox.ack({ acks: [{ sessionId, messageId, outcome: 'failed', reason: 'it crashed' }] });
  await mail(planner, reviewer, { queued: 2 });
  await planner.closeSession({ id: sessionId });
  await mail(planner, reviewer, { queued: 7 });
  await listed(owner, 7);

  const page = await rig.open(owner, 'sessions');
  await expectText(page.getByRole('main')).not.toMatch(/delivered/i);
  await go(page, `sessions/${sessionId}`);
  await expectText(page.getByRole('main')).toMatch(/1 finished left, and done or failed.*failed it crashed/);
  await press(button(row(page, 'it crashed'), 'Details'));
  const dialog = await open(page, 'Show the payload');
  await expectText(dialog).toContain('"say": "<b>hello</b>"');
  await inspect(page, 'payload');
  await close(dialog);

  await open(page, 'Revoke');
  await expectText(dialog).toMatch(/ended already.* 7 will be stopped/);
  await inspect(page, 'revoke-ended');
  await press(button(dialog, 'Revoke session'));
  await expectText(dialog).toMatch(/Complete\..* 7 stopped/);
});

test('a suspension warns of what expires, and a halt keeps its reason and finds its own sessions', async () => {
  const owner = await rig.server.workspace();
  const [one, ten, hub] = await Promise.all([agent(owner, 'w-1'), agent(owner, 'w-10'), agent(owner, 'hub')]);
  await owner.createGrant({ subject: 'w-1', capabilities: may('agents', 'spawn') });
  await one.createAgent({ id: 'kid', ttlSeconds: 7200 });
  const opened = await mail(one, hub, { queued: 1 });
  await owner.openSession({ from: 'hub', to: 'w-1.kid' });
  await owner.revokeSession({ id: await mail(ten, hub, { queued: 1 }) });

  const page = await rig.open(owner, 'agents/w-1');
  const main = page.getByRole('main');
  const dialog = await open(page, 'Suspend');
  await expectText(dialog).toMatch(/spawned agents still expire.*w-1\.kid \(it expires in 2 h\)/);
  await type(dialog.getByLabel('Reason'), 'Looks odd');
  await inspect(page, 'suspend');
  await press(button(dialog, 'Suspend agent'));
  await expectText(dialog).toContain('Complete.');
  await close(dialog);
  await owner.createAgentKey({ id: 'w-1' });
  await expectText(panel(page, 'Done to it')).toContain('key.create');
  await expectText(main).toMatch(/w-1 was suspended by an owner .*: Looks odd/);

  await open(page, 'Halt');
  await type(dialog.getByLabel('Reason'), 'It leaked a key');
  await press(button(dialog, 'Halt for good'));
  await press(link(page, 'See its sessions'));
  await expect
    .poll(async () => (await page.locator('[data-head=Session]').allInnerTexts()).sort())
    .toEqual(['hub → w-1.kid', 'w-1 → hub']);
  await go(page, 'audit?type=agent.halt');
  await expectText(row(page, 'agent.halt').first()).toContain('It leaked a key');
  for (const path of [
    'agents/w-1',
    'agents/w-1.kid',
    `sessions/${opened}`,
    'why?agent=hub&action=send&resource=messages/w-1',
  ]) {
    await go(page, path);
    await expectText(main).toMatch(/was halted (with w-1 )?by an owner [^:]*: It leaked a key/);
    await inspect(page, `halted-${path.replace(/\W.*kid/, '-kid').replace(/[/?].*/, '')}`);
  }
  await expectText(panel(page, 'Is there a route now?')).toContain('No. w-1 has ended for good');
});

test('a revoke and a halt name the open tasks that they cancel', async () => {
  const owner = await workspaceOn(rig.server);
  await owner.upstream('search');
  const researcher = await owner.agent('researcher', mayCall('search'));
  result(await owner.mcp(researcher).call('search__job'));
  const page = await rig.open(owner, 'agents/researcher');
  for (const opener of ['Halt', 'Revoke']) {
    const dialog = await open(page, opener);
    await expectText(dialog).toContain('1 open task will be cancelled researcher: search/job');
    await inspect(page, `tasks-${opener}`);
    await close(dialog, 'Cancel');
  }
});

test('a forget whose answer was lost still counts its files, once', async () => {
  const owner = await rig.server.workspace();
  await Promise.all(Array.from({ length: 10 }, (_, n) => owner.putFile({ path: `hr/${n}`, content: 'x' })));
  const page = await rig.open(owner, 'files?under=hr');
  const dialog = await open(page, 'Forget this path');
  await loseNextAnswer(page, '/v1/forget');
  await press(button(dialog, 'Forget for good'));
  await expectText(dialog).toMatch(/Complete\..* 10 files erased/);
  await inspect(page, 'forgotten');
});

test('"Why refused?" says what became of a grant, names an unknown recipient, and asks a typo once', async () => {
  const owner = await rig.server.workspace();
  await agent(owner, 'planner');
  const grant = (path: string, constraints = {}) =>
    owner.createGrant({ subject: 'planner', capabilities: may(`files/${path}`, 'read'), constraints });
  await owner.revokeGrant({ id: (await grant('revoked')).id, reason: 'The audit is over' });
  await owner.narrowGrant({ id: (await grant('expired')).id, constraints: { expiresAt: inHours(-1) } });
  await grant('purpose', { purposes: ['research'] });

  const page = await rig.open(owner);
  for (const [path, words] of [
    ['expired', /No\. The grant expired at 2/],
    ['purpose', /No\. The grant holds only for research\./],
    ['revoked', /No\. The grant was revoked at 2[^A-Z]*: The audit is over/],
  ] as const) {
    await go(page, `why?agent=planner&action=read&resource=files/${path}`);
    await expectText(panel(page, 'Is it allowed now?')).toMatch(words);
  }
  await inspect(page, 'why-revoked');
  await go(page, 'why?agent=planner&action=send&resource=messages/nobody');
  await expectText(panel(page, 'Is there a route now?')).toContain('No. There is no agent nobody.');

  await type(page.getByLabel('Agent', { exact: true }), 'plannr');
  await page.keyboard.press('Enter');
  await expectText(page.locator('[data-name=agent]').getByRole('alert')).toBe('There is no agent plannr.');
  await inspect(page, 'why-typo');
  // Two refreshes of the rest of the page.
  for (let n = 0; n < 2; n++) await page.waitForResponse(/\/v1\/audit/);
  await expect
    .poll(async () => (await owner.listAudit({ outcome: 'refused' })).items)
    .toMatchObject([{ type: 'grant.explain', count: 1 }]);
});
