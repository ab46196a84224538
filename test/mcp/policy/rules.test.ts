import { expect, test } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { Authority } from '../../../durable-objects/authority/authority.ts';
import { intercept, skip, sql } from '../../support/faults.ts';
import { http, refused, sendTo, workspace } from '../../support/world.ts';
import { gate } from '../../transport/support.ts';
import { answerIn, mayCall, refusal, result } from '../caller.ts';
import { mcp } from '../setting.ts';
import { ASK, asked, ruled, verdict } from './setting.ts';

test('a denied call costs nothing, and the upstream hears nothing at all', async () => {
  const { up, call, clerk } = await ruled({ rules: [{ argument: 'items/*', max: 5 }] });
  up.log.length = 0;
  expect(refusal(await call({ items: [1, 6] }), 'rule_refused').message).toBe(
    'A rule of the grant refuses this call: "items/*" must be a number, at most 5. It failed at "items/1".',
  );
  expect([up.log, await clerk.spent()]).toEqual([[], 0]);
});

test('long integers are compared by their digits, in the rule and in the call', async () => {
  const { w, clerk } = await ruled({});
  const body = '{"constraints": {"rules": [{"argument": "id", "oneOf": [12345678901234567891]}]}}';
  const answer = await http(`/v1/grants/${clerk.grantId}/narrow`, {
    method: 'POST',
    body,
    token: w.token,
    headers: { 'content-type': 'application/json' },
  });
  expect(await answer.text()).toContain('"oneOf":[{"$integer":"12345678901234567891"}]');
  const send = async (id: string) =>
    verdict(
      await answerIn(
        await mcp(clerk).post('tools/call', { name: 'up__echo', arguments: { id: 'ID' } }, {}, (text) =>
          text.replace('"ID"', id),
        ),
      ),
    );
  const ids = ['12345678901234567891', '12345678901234567892', '{"$integer":"12345678901234567891"}'];
  expect(await Promise.all(ids.map(send))).toEqual(['allowed', 'rule_refused', 'rule_refused']);
});

test.for([
  ['confirm', {}, 'rule_refused'],
  ['beginCall', {}, 'rule_refused'],
  ['beginCall', ASK, 'authority_unresolved'],
  ['beginCall', { otherwise: 'log' }, 'allowed'],
] as const)('a rule that is added before %s is judged too: %j', async ([step, rule, wanted]) => {
  const { call, calls, narrow, authority, objectOf, clerk } = await ruled({
    rules: [{ argument: 'n', max: 5 }],
  });
  result(await call({ n: 0 }));
  const held =
    step === 'confirm'
      ? gate(Authority, step, authority, 'after')
      : gate(Agent, step, objectOf('clerk'), 'before');
  const answer = call({ n: 1 });
  await held.reached();
  await narrow({ rules: [rule] });
  held.open();
  const left = wanted === 'allowed' ? 2 : 1;
  expect([verdict(await answer), calls(), await clerk.spent()]).toEqual([wanted, left, left]);
});

test('readOnly believes a trusted upstream only, and a tool that is always denied is not listed', async () => {
  const { w, up, clerk, call } = await ruled({ rules: [{ readOnly: true }, { on: 'tools/up/job' }] });
  up.schemas.echo = up.schemas.job = { annotations: { readOnlyHint: true } };
  const listed = async () => (await mcp(clerk).names()).filter((name) => name.startsWith('up__'));
  expect([await listed(), verdict(await call())]).toEqual([[], 'rule_refused']);
  await w.putUpstream({ name: 'up', url: up.url, trust: 'trusted' });
  expect([await listed(), verdict(await call())]).toEqual([['up__echo'], 'allowed']);
  expect(await w.explain({ agent: 'clerk', resource: 'tools/up/wipe', action: 'call' })).toMatchObject({
    refusal: { code: 'rule_refused' },
    considered: [{ rules: [{ index: 0, verdict: 'deny' }] }],
  });
  await w.grant('clerk', [mayCall('up/wipe')], { rules: [ASK] });
  expect(await listed()).toEqual(['up__echo', 'up__wipe']);
  asked(await mcp(clerk).call('up__wipe'));
});

test('an owner is warned of a rule that will not do what it says, and refused one that is aimed at nothing', async () => {
  const { w, up } = await ruled({});
  up.schemas.echo = { inputSchema: { type: 'object', properties: { amount: { type: 'number' } } } };
  const echo = { on: 'tools/up/echo', max: 1 };
  const rules = [
    { ...echo, argument: 'amount' },
    { ...echo, argument: 'amuont' },
    { on: 'tools/up/ecko' },
    { readOnly: true } as const,
    { ...echo, on: 'tools/up/wipe', argument: 'any' },
  ];
  const { warnings } = await w.grant('reviewer', [mayCall('up')], { rules });
  expect(warnings).toEqual([
    expect.stringMatching(
      /^constraints.rules.1 names the argument "amuont", which is not in the schema of "echo"/,
    ),
    expect.stringMatching(/^constraints.rules.2 judges nothing/),
    expect.stringMatching(/^constraints.rules.3 fails every tool of up/),
  ]);
  expect((await w.grant('reviewer', [mayCall('up/echo')])).warnings).toEqual([
    expect.stringMatching(/rules of .* can be bypassed/),
  ]);
  for (const on of ['tools/up/*', 'tools/up__echo', 'tools/other']) {
    const { message } = await refused(
      w.grant('reviewer', [mayCall('up')], { rules: [ASK, { on }] }),
      'invalid_request',
    );
    expect(message).toContain('constraints.rules.1.on');
  }
});

test('a quota takes one confirmation, gives back what was refused, and stores no more for more traffic', async () => {
  const { w, call, clerk, authority } = await ruled({ quota: { uses: 30, seconds: 3600 } });
  refusal(await mcp(clerk).call('up__none'), 'not_found');
  result(await call());
  const confirm = intercept(Authority, 'confirm', (proceed) => proceed());
  result(await call());
  expect(confirm).toHaveBeenCalledOnce();
  const verdicts = (await Promise.all(Array.from({ length: 40 }, () => call()))).map(verdict);
  expect(verdicts.filter((each) => each === 'allowed')).toHaveLength(28);
  const [{ slots }]: any = await sql(authority, 'SELECT slots FROM grants WHERE id = ?', clerk.grantId);
  expect(JSON.parse(slots).length).toBeLessThanOrEqual(2);
  expect((await w.getGrant({ id: clerk.grantId })).remaining.quota).toEqual({ uses: 0, budget: null });
  skip(3_400_000);
  skip(1000 * refusal(await call(), 'quota_exceeded').details.retryAfterSeconds);
  result(await call());
});

test('a repeated send gets its receipt from a spent quota, and a batch past the whole quota is not told to retry', async () => {
  const w = await workspace();
  const [alice] = [await w.agent('alice'), await w.agent('bob')];
  await w.grant('alice', [sendTo('bob')], { quota: { uses: 1, seconds: 3600 } });
  const messages = [{ payload: 1 }, { payload: 2 }];
  expect((await refused(alice.sendBatch({ to: 'bob', messages }), 'quota_exceeded')).retryable).toBe(false);
  await alice.send({ to: 'bob', id: 'one', payload: 1 });
  expect(await alice.send({ to: 'bob', id: 'one', payload: 1 })).toMatchObject({ duplicate: true });
  await refused(alice.send({ to: 'bob', id: 'two', payload: 1 }), 'quota_exceeded');
});

test.for<[object[], number]>([
  [[{ otherwise: 'log' }], 1],
  [[{ on: 'tools/up/echo' }], 1],
  [[{ on: 'tools/up', argument: 'text', maxLength: 9, optional: true }], 0],
])('a second grant with the rules %j earns %i warnings of a bypass', async ([rules, count]) => {
  const { w, clerk } = await ruled({ rules: [ASK] });
  const { subject } = await w.getGrant({ id: clerk.grantId });
  const { warnings = [] } = await w.grant(subject, [mayCall('up')], { rules } as never);
  expect(warnings.filter((each) => each.includes(`rules of ${clerk.grantId} can be bypassed`))).toHaveLength(
    count,
  );
});

test('an authority from before rules, which would drop them, is given none', async () => {
  const w = await workspace();
  const boss = await w.agent('boss', { resource: 'agents', actions: ['spawn'] });
  const capabilities = [mayCall('up')];
  const { id } = await w.grant('boss', capabilities, { delegationDepth: 1 });
  intercept(Authority, 'findToolRules', () => Promise.reject(new TypeError('no such method')));
  for (const constraints of [{ rules: [ASK] }, { quota: { uses: 1, seconds: 60 } }]) {
    await refused(w.grant('boss', capabilities, constraints), 'unavailable');
    await refused(w.narrowGrant({ id, constraints }), 'unavailable');
    await refused(
      boss.createAgent({ id: 'aide', grants: [{ parentId: id, capabilities, constraints }] }),
      'unavailable',
    );
  }
  await w.grant('boss', capabilities, { rules: [], maxUses: 1 });
});
