// Each order says first what it will affect and afterwards what it did, and the service agrees.
import { expect, test } from 'vitest';
import { button, expectText, go, openDialog, panel, row, useBrowser } from './harness.ts';
import { agent, listed, mail, may, pair } from './scenes.ts';

const rig = useBrowser();

test('revoking a session counts what its bar ends too, and cancelling changes nothing', async () => {
  const owner = await rig.server.workspace();
  await pair(owner);
  const { id } = await owner.openSession({ from: 'planner', to: 'reviewer' });
  const page = await rig.open(owner, `sessions/${id}`);

  const dialog = await openDialog(page, button(page, 'Revoke'));
  await expectText(dialog).toMatch(
    /3 will be stopped.*2 already exposed.*1 finished.*The bar also ends these/,
  );
  await button(dialog, 'Cancel').click();
  expect((await owner.listSessions({ status: 'active' })).items).toHaveLength(2);

  await openDialog(page, button(page, 'Revoke'));
  await dialog.getByLabel('Reason').fill('It was looping');
  await button(dialog, 'Revoke session').click();
  await expectText(dialog).toMatch(/Complete\..*3 stopped.*2 exposed.*1 finished.*may have been acted on/);
  expect(await owner.getSession({ id })).toMatchObject({ status: 'revoked', reason: 'It was looping' });
  expect((await owner.listSessions({ status: 'active' })).items).toEqual([]);
});

test('an order is repeated, through a lost answer, until it is complete', async () => {
  const owner = await rig.server.workspace();
  const { sessionId } = await pair(owner);
  const page = await rig.open(owner, `sessions/${sessionId}`);
  let network: 'down' | 'incomplete' | 'well' = 'down';
  await page.route('**/revoke', async (route) => {
    if (network === 'down') return route.abort();
    if (network === 'well') return route.continue();
    const response = await route.fetch();
    await route.fulfill({ status: 202, json: { ...(await response.json()), complete: false } });
  });

  const dialog = await openDialog(page, button(page, 'Revoke'));
  await button(dialog, 'Revoke session').click();
  await expectText(dialog).toContain('It may or may not have taken effect');
  network = 'incomplete';
  await expectText(dialog).toContain('Not complete yet.');
  network = 'well';
  await expectText(dialog).toMatch(/Complete\..*3 stopped/);
});

test('an order can be given even if its preview cannot be read', async () => {
  const owner = await rig.server.workspace();
  await pair(owner);
  const page = await rig.open(owner, 'agents/planner');
  await page.route('**/v1/sessions?*', (route) => route.abort());
  const dialog = await openDialog(page, button(page, 'Suspend'));
  await expectText(dialog).toContain('You can still go ahead');
  await button(dialog, 'Suspend agent').click();
  await expectText(dialog).toContain('planner is suspended. Its sessions could not be read');
  expect((await owner.getAgent({ id: 'planner' })).status).toBe('suspended');
});

test('suspend, resume and halt name what the agent spawned and delegated', async () => {
  const owner = await rig.server.workspace();
  const { planner } = await pair(owner);
  await agent(owner, 'planner2');
  await owner.createGrant({ subject: 'planner', capabilities: may('agents', 'spawn') });
  await planner.createAgent({ id: 'scout' });
  const capabilities = may('files/specs', 'read');
  const parent = await owner.createGrant({
    subject: 'planner',
    capabilities,
    constraints: { delegationDepth: 1 },
  });
  await planner.createGrant({ subject: 'reviewer', capabilities, parentId: parent.id });
  const page = await rig.open(owner, 'agents/planner');
  const status = async () => (await owner.getAgent({ id: 'planner.scout' })).status;

  const dialog = await openDialog(page, button(page, 'Suspend'));
  await expectText(dialog).toMatch(
    /3 will be held.*2 already exposed.*planner\.scout.*reviewer: read on files\/specs/,
  );
  await expectText(dialog).not.toContain('planner2');
  await button(dialog, 'Suspend agent').click();
  await expectText(dialog).toMatch(/Complete\..*1 session held.*3 held.*2 exposed/);
  expect(await status()).toBe('suspended');
  await button(dialog, 'Close').click();

  await openDialog(page, button(page, 'Resume'));
  await button(dialog, 'Resume agent').click();
  await expectText(dialog).toContain('planner is active');
  await button(dialog, 'Close').click();

  await openDialog(page, button(page, 'Halt'));
  await expectText(dialog).toMatch(
    /cannot be undone.*2 keys, 3 grants and 1 session.*3 will be stopped.*planner\.scout/,
  );
  await button(dialog, 'Halt for good').click();
  await expectText(dialog).toMatch(/Complete\..*3 stopped.*2 exposed.*1 finished/);
  expect(await status()).toBe('halted');
});

test.each([true, false])('revoking a grant closes open turns unless told not to: %s', async (closes) => {
  const owner = await rig.server.workspace();
  const planner = await agent(owner, 'planner');
  const { id } = await planner.openTurn();
  const page = await rig.open(owner, 'grants');
  const dialog = await openDialog(page, button(page, 'Revoke'));
  await expectText(dialog).toContain('planner has 1 open turn');
  if (!closes) await dialog.getByRole('checkbox').uncheck();
  await button(dialog, 'Revoke grant').click();
  await expectText(dialog).toMatch(closes ? /turns that held it are closed/ : /\(in \d min\)\. Until then/);
  expect((await owner.getTurn({ id })).status).toBe(closes ? 'closed' : 'open');
});

test('a collaboration ends with its sessions', async () => {
  const owner = await rig.server.workspace();
  const [planner, reviewer] = await Promise.all([agent(owner, 'planner'), agent(owner, 'reviewer')]);
  const page = await rig.open(owner, 'collaborations');
  const dialog = await openDialog(page, button(page, 'New collaboration'));
  await dialog.getByLabel('Name').fill('Launch');
  await button(dialog, 'Create collaboration').click();
  await openDialog(page, button(page, 'Add session'));
  await dialog.getByLabel('Sender').fill('planner');
  await dialog.getByLabel('Recipient').fill('reviewer');
  await button(dialog, 'Open session').click();
  await page.getByRole('heading', { name: 'planner → reviewer' }).waitFor();
  await mail(planner, reviewer, { taken: 1, queued: 4 });
  await listed(owner, 5);

  await go(page, 'collaborations');
  await openDialog(page, button(page, 'Revoke'));
  await expectText(dialog).toMatch(/Launch and 1 live session.*4 will be stopped.*1 already exposed/);
  await button(dialog, 'Revoke collaboration').click();
  await expectText(dialog).toMatch(/Complete\..*4 stopped.*1 exposed/);
});

test('approving a session lets its parked mail out, and warns if the pair was barred', async () => {
  const owner = await rig.server.workspace();
  const { planner, reviewer, sessionId } = await pair(owner);
  await owner.revokeSession({ id: sessionId });
  const { id } = await planner.openSession({ to: 'reviewer' });
  await planner.send({ sessionId: id, payload: 'let me back in' });
  const page = await rig.open(owner);
  const dialog = await openDialog(page, button(panel(page, /waiting for your approval/), 'Approve'));
  await expectText(dialog).toMatch(/1 message parked.*was barred/);
  await button(dialog, 'Approve session').click();
  await expectText(dialog).toContain('Complete.');
  expect((await reviewer.inbox.receive({ waitSeconds: 30 })).items).toMatchObject([
    { payload: 'let me back in' },
  ]);
});

test('forget is previewed without erasing anything', async () => {
  const owner = await rig.server.workspace();
  const reader = await agent(owner, 'reader');
  await owner.createGrant({ subject: 'reader', capabilities: may('files', 'read') });
  for (const path of ['hr/a.md', 'hr/b.md', 'hr-public.md']) await owner.putFile({ path, content: path });
  await owner.as((await reader.openTurn()).token).getFile({ path: 'hr/a.md' });
  const page = await rig.open(owner, 'files?under=hr');

  const dialog = await openDialog(page, button(page, 'Forget this path'));
  await expectText(dialog).toMatch(/2 files to erase 1 turn read there.*reader.*hr\/a\.md hr\/b\.md/);
  expect((await owner.listFiles()).items).toHaveLength(3);
  await button(dialog, 'Forget for good').click();
  await expectText(dialog).toMatch(/Complete\..*2 files erased/);
  expect((await owner.listFiles()).items).toMatchObject([{ path: 'hr-public.md' }]);
});

test('a forget that has to be repeated counts each file once', async () => {
  const owner = await rig.server.workspace();
  const page = await rig.open(owner, 'files?under=hr');
  const dialog = await openDialog(page, button(page, 'Forget this path'));
  await expectText(dialog).toContain('0 files to erase');
  let calls = 0;
  await page.route('**/v1/forget', (route) =>
    route.fulfill({
      json: {
        erased: 7,
        readers: [],
        readerCount: 0,
        runs: [],
        wrote: [],
        unfollowed: [],
        complete: ++calls > 1,
      },
    }),
  );
  await button(dialog, 'Forget for good').click();
  await expectText(dialog).toMatch(/Complete\..* 7 files erased/);
});

test('an agent is created, granted and has its key revoked', async () => {
  const owner = await rig.server.workspace();
  const page = await rig.open(owner);
  const dialog = await openDialog(page, button(page, 'New agent'));
  await dialog.getByLabel('Name').fill('no spaces');
  await button(dialog, 'Create agent').click();
  await expectText(dialog.getByRole('alert')).toContain('Name must be letters');
  await dialog.getByLabel('Name').fill('planner');
  await button(dialog, 'Create agent').click();
  const planner = owner.as(await dialog.getByLabel('The new key').inputValue());
  await button(dialog, 'Done').click();

  await go(page, 'agents/planner');
  await openDialog(page, button(page, 'New grant'));
  await dialog.getByLabel('Resource').fill('files/specs');
  await dialog.getByLabel('read', { exact: true }).check();
  await dialog.getByLabel('Most uses').fill('5');
  await button(dialog, 'Issue grant').click();
  await expectText(panel(page, 'Grants')).toContain('5 of 5 uses');
  expect((await planner.getReach({})).reach).toMatchObject([{ resource: 'files/specs', actions: ['read'] }]);

  await openDialog(page, button(panel(page, 'Keys'), 'Revoke'));
  await button(dialog, 'Revoke key').click();
  await expectText(dialog).toContain('The key is revoked');
  await expect(planner.getReach({})).rejects.toMatchObject({ code: 'invalid_credential' });
});

test('a grant that can hardly be meant is issued with its warning, as text', async () => {
  const owner = await rig.server.workspace();
  await owner.createAgent({ id: 'planner' });
  const page = await rig.open(owner, 'agents/planner');
  const dialog = await openDialog(page, button(page, 'New grant'));
  await dialog.getByLabel('Resource').fill('files/<b>*');
  await dialog.getByLabel('read', { exact: true }).check();
  await button(dialog, 'Issue grant').click();
  await expectText(dialog.getByRole('alert')).toContain('"files/<b>*" has a "*", which is not a wildcard');
});

test('a refusal is shown once and not repeated', async () => {
  const owner = await rig.server.workspace();
  const page = await rig.open(owner, 'keys');
  const dialog = await openDialog(page, button(row(page, 'owner (you)'), 'Revoke'));
  await expectText(dialog).toContain('you will be signed out');
  await button(dialog, 'Revoke key').click();
  await expectText(dialog.getByRole('alert')).toMatch(/conflict$/);
});

test('an upstream is removed', async () => {
  const owner = await rig.server.workspace();
  await owner.putUpstream({ name: 'search', url: `${rig.server.url}/unused` });
  await agent(owner, 'planner');
  await owner.createGrant({ subject: 'planner', capabilities: may('tools/search', 'call') });
  const page = await rig.open(owner, 'tools');
  const dialog = await openDialog(page, button(page, 'Remove'));
  await expectText(dialog).toMatch(/0 open tasks.*planner: call on tools\/search/);
  await button(dialog, 'Remove upstream').click();
  await expectText(dialog).toContain('Complete.');
  expect((await owner.listUpstreams()).items).toEqual([]);
});
