import { expect, test } from 'vitest';
import { claimsOf, mayCall } from '../mcp/caller.ts';
import { workspaceOn } from '../mcp/gateway.ts';
import {
  button,
  expectText,
  go,
  openDialog,
  overflowing,
  panel,
  PHONE,
  photograph,
  useBrowser,
} from './harness.ts';

const rig = useBrowser();

test('a stock MCP client is refused, is approved on a phone, retries and gets its result', async () => {
  const owner = await workspaceOn(rig.server);
  const [, clerk] = [await owner.upstream('pay'), await owner.agent('clerk')];
  await owner.grant('clerk', [mayCall('pay')], {
    rules: [{ argument: 'items/*/amount', max: 100, otherwise: 'ask' }],
  });
  const client = await owner.oldClient(clerk);
  const text = `<img src=x onerror=alert(1)>\u202e${'long'.repeat(30)}`;
  const refund = (amount: number) =>
    client.callTool({ name: 'pay__echo', arguments: { text, items: [{ amount: 5 }, { amount }] } });
  for (const amount of [250, 900])
    expect(await refund(amount)).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining('approval_required') }],
    });

  const page = await rig.open(owner, 'agents', PHONE);
  const inbox = page.getByRole('navigation').getByRole('link', { name: /Approvals/ });
  await expectText(inbox).toMatch(/Approvals 2/);
  await inbox.tap();
  const cards = panel(page, 'clerk asks to call pay/echo');
  await expectText(cards.first()).toMatch(
    /Asked by clerk.*Run \S+.*at most 100, or else ask text: "<img src=x onerror=alert\(1\)>\\u\{202e\}long/,
  );
  await expectText(cards.first().locator('mark')).toMatch(/^amount: 250/);
  await photograph(page, 'phone-approvals');
  const dialog = await openDialog(page, button(cards.first(), 'Approve'));
  await photograph(page, 'phone-approve', false);
  expect(await overflowing(page)).toEqual([]);
  await button(dialog, 'Approve').tap();
  await expectText(inbox).toMatch(/Approvals 1/);

  const answer = await refund(250);
  expect([answer.content, claimsOf(answer).approvedBy]).toEqual([
    [{ type: 'text', text }],
    (await owner.listKeys({ kind: 'owner' })).items[0]!.id,
  ]);

  await (await openDialog(page, button(cards, 'Deny'))).getByLabel('Reason').fill('Too much');
  await page.keyboard.press('Enter');
  await expectText(page.getByRole('main')).toContain('No call is waiting');
  expect(await refund(900)).toMatchObject({ content: [{ text: expect.stringContaining('Too much') }] });
  await go(page, 'approvals?status=used');
  await expectText(cards).toMatch(/Approved by.*were erased/);
});

test('rules and a quota are written in the grant form, and each is explained', async () => {
  const owner = await workspaceOn(rig.server);
  await Promise.all([owner.upstream('pay'), owner.agent('clerk')]);
  const page = await rig.open(owner, 'grants');
  const dialog = await openDialog(page, button(page, 'New grant'));
  await dialog.getByLabel('Agent', { exact: true }).fill('clerk');
  await dialog.getByLabel('Resource').fill('tools/pay');
  await dialog.getByLabel('Quota of uses').fill('50');
  await dialog.getByLabel('Quota window').fill('3600');
  await button(dialog, 'Add a rule').click();
  const rule = dialog.getByRole('group', { name: 'Rule 1' });
  await rule.getByLabel('Test').selectOption('oneOf');
  await rule.getByLabel('Argument', { exact: true }).fill('repo');
  await rule.getByLabel('It is one of').fill('acme/site\n12345678901234567891');
  await rule.getByLabel('On', { exact: true }).fill('tools/git');
  await button(dialog, 'Issue grant').click();
  await expectText(rule.getByRole('alert')).toBe('On names no tool that the grant covers.');
  await photograph(page, 'rule-form', false);
  await rule.getByLabel('On', { exact: true }).fill('');
  await button(dialog, 'Issue grant').click();
  await expectText(page.getByRole('main')).toContain('1 rule · at most 50 uses in 3600 s');

  await go(page, 'why?agent=clerk&action=call&resource=tools/pay/echo');
  const verdict = panel(page, 'Is it allowed now?');
  await expectText(verdict).toMatch(
    /No\..*deny any tool: "repo" must be one of "acme\/site", 12345678901234567891/,
  );
  await page.getByLabel('Arguments').fill('{"repo": 12345678901234567891}');
  await button(page, 'Explain').click();
  await expectText(verdict).toMatch(/Yes,.*pass any tool/);
  await photograph(page, 'why-rules');
});
