import { expect, test } from 'vitest';
import { mayCall, refusal, result } from '../mcp/caller.ts';
import { eventually, sharedServer } from '../mcp/gateway.ts';
import { shell } from './terminal.ts';

const gateway = sharedServer();

async function withClerk() {
  const owner = await gateway();
  const [pay, clerk] = [await owner.upstream('pay'), await owner.agent('clerk')];
  const call = (args: object) => owner.mcp(clerk).call('pay__echo', args);
  return { ...shell({ LEASEHOLD_URL: owner.server.url, LEASEHOLD_KEY: owner.token }), owner, pay, call };
}

test('a call is watched for, read, approved and denied', async () => {
  const { owner, call, start, text } = await withClerk();
  await owner.grant('clerk', [mayCall('pay')], {
    rules: [{ argument: 'amount', max: 100, otherwise: 'ask' }],
  });
  const ask = async (args: object) => refusal(await call(args), 'approval_required').details.approvalId;
  const watching = start('approvals watch');
  const args = { amount: 250, note: 'a\u001b[2J\u200b' };
  const [first, second] = [await ask(args), await ask({})];
  await eventually(() => expect(watching.printed()).toContain('> amount is missing'));
  expect((await watching.stop()).stdout.split(first)).toHaveLength(2);
  expect(await text('approvals list')).toContain('> amount: 250\n  note: "a\\u001b[2J\\u{200b}"');

  expect(await text(`approvals approve ${first}`)).toMatch(/^Approved. clerk may make that call/);
  await text(['approvals', 'deny', second, '--reason', 'say how much']);
  result(await call(args));
  expect((await call({})).result.content[0].text).toContain('say how much');
  expect(await text('approvals list')).toBe('None.\n');
});

test('rules and a quota are given as options, and explain shows each verdict', async () => {
  const { json, attempt } = await withClerk();
  const rules = ['{"argument":"amount","max":5000}', '{"argument":"amount","max":100,"otherwise":"ask"}'];
  const grant = await json(
    `grants create clerk tools/pay:call --quota uses=50/1h --rules ${rules.join(' ')}`,
  );
  expect(grant.constraints).toMatchObject({
    quota: { uses: 50, seconds: 3600 },
    rules: [{ max: 5000 }, { max: 100 }],
  });
  const { stdout } = await attempt('explain clerk call tools/pay/echo --arguments {"amount":250}');
  expect(stdout).toMatch(
    /pass +any tool: "amount" must be a number, at most 5000, or else deny\n +ask +.*at most 100/,
  );
});

test('apply narrows by a new rule, keeps a long id, passes on warnings, and refuses a rule aimed at nothing', async () => {
  const { owner, pay, attempt } = await withClerk();
  pay.schemas.echo = { inputSchema: { type: 'object', properties: { id: {} } } };
  const apply = (...rules: string[]) =>
    attempt('apply -', {
      stdin: `grants:\n- name: pay\n  subject: clerk\n  capabilities: [tools/pay:call]\n  constraints:\n    quota: {uses: "5", seconds: 60}\n    rules: [${rules}]`,
    });
  const byId = '{argument: id, oneOf: [12345678901234567891]}';
  expect(await apply(byId)).toMatchObject({ stdout: expect.stringMatching(/^create/), stderr: '' });
  expect((await apply(byId)).stdout).toContain('1 unchanged');
  expect((await owner.listGrants({})).items[0]!.constraints.rules).toMatchObject([
    { oneOf: [{ $integer: '12345678901234567891' }] },
  ]);
  expect(await apply(byId, '{argument: amount, max: 1}')).toMatchObject({
    stdout: expect.stringMatching(/^narrow/),
    stderr: expect.stringMatching(/:2: constraints.rules.1 names the argument "amount"/),
  });
  expect((await apply('{on: tools/shop}')).stderr).toMatch(
    /:7: grants.0.constraints.rules.0.on: names no tool/,
  );
  expect((await owner.listGrants({})).items).toMatchObject([{ live: true }]);
});
