// Rules, their warnings and approvals, against the schemas and annotations of the reference server.
import { afterAll, expect, test } from 'vitest';
import type { Input } from '../../src/client/index.ts';
import { eventually, workspaceOn } from '../mcp/gateway.ts';
import { sharedServer } from '../support/server.ts';
import { startEverything } from './everything.mjs';

const [everything, leasehold] = await Promise.all([startEverything(), sharedServer()]);
afterAll(everything.stop);

const on = (tool: string) => `tools/everything/${tool}`;
const ALL = [{ resource: 'tools/everything', actions: ['call' as const] }];

async function ruled(constraints: Input<'createGrant'>['constraints'], pin = false) {
  const w = await workspaceOn(leasehold);
  await w.putUpstream({ name: 'everything', url: everything.url, pin });
  const clerk = await w.agent('clerk');
  const { warnings = [] } = await w.grant('clerk', ALL, constraints);
  const client = await w.oldClient(clerk, '/mcp/everything');
  const from = everything.heard.length;
  const call = async (name: string, args: Record<string, unknown> = {}) =>
    JSON.stringify((await client.callTool({ name, arguments: args })).content);
  const received = () =>
    everything.heard
      .slice(from)
      .flatMap(({ method, params }) => (method === 'tools/call' ? [params!.arguments] : []));
  return { w, client, warnings, call, received };
}

test('an owner is warned of just the rules that do not fit its tools', async () => {
  const { warnings } = await ruled({
    rules: [
      { on: on('get-sum'), argument: 'a', max: 10 },
      { on: on('get-sum'), argument: 'amount', max: 10 },
      { on: on('get_sum'), argument: 'a', max: 10 },
      { on: on('echo'), argument: 'message/text', maxLength: 10 },
      { on: on('echo'), argument: 'message/*', maxLength: 10 },
      { on: on('get-tiny-image'), argument: 'size', max: 10, optional: true },
      { argument: 'message', maxLength: 10, optional: true },
      { argument: 'message', maxLength: 10 },
      { readOnly: true },
    ],
  });
  expect(warnings).toEqual(
    [
      /rules.1 names the argument "amount", .* "get-sum", so calls without it fail/,
      /rules.2 judges nothing/,
      /rules.3 names the argument "message\/text"/,
      /rules.4 names the argument "message\/\*"/,
      /rules.5 .* passes every call/,
      /rules.7 .* and \d+ more, so calls without it fail/,
      /rules.8 fails every tool of everything/,
    ].map((words) => expect.stringMatching(words)),
  );
});

test('it receives only what passed or was approved, as it was judged', async () => {
  const { w, warnings, call, received } = await ruled({
    rules: [
      { on: on('get-sum'), argument: 'a', max: 5000 },
      { on: on('get-sum'), argument: 'a', max: 100, otherwise: 'ask', waitSeconds: 50 },
      { on: on('gzip-file-as-resource'), argument: 'data', hosts: ['files.test'] },
    ],
    quota: { uses: 2, seconds: 3600 },
  });
  expect(warnings).toEqual([]);
  expect(await call('get-sum', { a: 100, b: 1 })).toContain('is 101');
  for (const args of [{ a: 5001 }, { a: '7' }, { a: 7, A: 9000 }])
    expect(await call('get-sum', { ...args, b: 1 })).toContain('at most 5000');
  expect(await call('gzip-file-as-resource', { data: 'data:,text' })).toContain('files.test');

  const held = call('get-sum', { a: 250, b: 1 });
  const id = await eventually(async () => (await w.listApprovals({})).items[0]!.id);
  await w.approveCall({ id });
  expect(await held).toContain('is 251');
  expect(await call('echo', { message: 'more' })).toContain('quota');
  expect(received()).toEqual([
    { a: 100, b: 1 },
    { a: 250, b: 1 },
  ]);
});

test('under a pin, readOnly leaves the tools that it says only read', async () => {
  const { w, client, warnings, call, received } = await ruled({ rules: [{ readOnly: true }] }, true);
  const { tools: all } = await (
    await w.oldClient(await w.agent('free', ...ALL), '/mcp/everything')
  ).listTools();
  const reading = all.filter(({ annotations }) => annotations?.readOnlyHint);
  expect(warnings).toEqual([]);
  expect((await client.listTools()).tools).toEqual(reading);
  expect(await call('toggle-simulated-logging')).toContain('must be read-only');
  expect(await call('echo', { message: 'hello' })).toContain('Echo: hello');
  expect(received()).toEqual([{ message: 'hello' }]);
});
