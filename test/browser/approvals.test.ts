import { expect, test } from 'vitest';
import { claimsOf, mayCall } from '../mcp/caller.ts';
import { workspaceOn } from '../mcp/gateway.ts';
import { button, expectText, go, panel, PHONE, useBrowser } from './harness.ts';
import { choose, inspect, open, press, type } from './keyboard.ts';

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
  await press(inbox);
  const cards = panel(page, 'clerk asks to call pay/echo');
  await expectText(cards.first()).toMatch(
    /Asked by clerk.*Run \S+.*at most 100, or else ask text: "<img src=x onerror=alert\(1\)>\\u\{202e\}long/,
  );
  await expectText(cards.first().locator('mark')).toMatch(/^amount: 250/);
  await inspect(page, 'approvals');
  const dialog = await open(cards.first(), 'Approve');
  await inspect(page, 'approve');
  await press(button(dialog, 'Approve'));
  await expectText(inbox).toMatch(/Approvals 1/);

  const answer = await refund(250);
  expect([answer.content, claimsOf(answer).approvedBy]).toEqual([
    [{ type: 'text', text }],
    (await owner.listKeys({ kind: 'owner' })).items[0]!.id,
  ]);

  await type((await open(cards, 'Deny')).getByLabel('Reason'), 'Too much');
  await page.keyboard.press('Enter');
  await expectText(page.getByRole('main')).toContain('No call is waiting');
  expect(await refund(900)).toMatchObject({ content: [{ text: expect.stringContaining('Too much') }] });
  await choose(page.getByLabel('Status'), 'used');
  await expectText(cards).toMatch(/Approved by.*were erased/);
  await inspect(page, 'approvals-used');
});

test('rules and a quota are written in the grant form, and each is explained', async () => {
  const owner = await workspaceOn(rig.server);
  await Promise.all([owner.upstream('pay'), owner.agent('clerk')]);
  const page = await rig.open(owner, 'grants');
  const dialog = await open(page, 'New grant');
  await type(dialog.getByLabel('Agent', { exact: true }), 'clerk');
  await type(dialog.getByLabel('Resource'), 'tools/pay');
  await type(dialog.getByLabel('Quota of uses'), '50');
  await type(dialog.getByLabel('Quota window'), '3600');
  await press(button(dialog, 'Add a rule'));
  const rule = dialog.getByRole('group', { name: 'Rule 1' });
  await choose(rule.getByLabel('Test'), 'oneOf');
  await type(rule.getByLabel('Argument', { exact: true }), 'repo');
  await type(rule.getByLabel('It is one of'), 'acme/site\n12345678901234567891');
  await type(rule.getByLabel('Scope of the rule'), 'tools/git');
  await press(button(dialog, 'Issue grant'));
  await expectText(rule.getByRole('alert')).toBe('Scope of the rule names no tool that the grant covers.');
  await inspect(page, 'rule-form');
  await type(rule.getByLabel('Scope of the rule'), '');
  await press(button(dialog, 'Issue grant'));
  await expectText(page.getByRole('main')).toContain('1 rule · at most 50 uses in 3600 s');

  await go(page, 'why?agent=clerk&action=call&resource=tools/pay/echo');
  const verdict = panel(page, 'Is it allowed now?');
  await expectText(verdict).toMatch(
    /No\..*deny any tool: "repo" must be one of "acme\/site", 12345678901234567891/,
  );
  await type(page.getByLabel('Arguments'), '{"repo": 12345678901234567891}');
  await press(button(page, 'Explain'));
  await expectText(verdict).toMatch(/Yes,.*pass any tool/);
  await inspect(page, 'why-rules');
});
