// What an upstream is told, what is taken from it, and what happens when it misbehaves.
import { expect, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { beside, CAPABILITIES, claimsOf, departed, mayCall, mentions, refusal, result } from './caller.ts';
import { eventually, sharedServer } from './gateway.ts';
import { says, TASKS } from './scripted.ts';

const workspace = sharedServer();

async function setting(settings = {}) {
  const w = await workspace();
  const up = await w.upstream('up', settings);
  const agent = await w.agent('planner');
  const grant = await w.grant('planner', [{ resource: 'tools', actions: ['call'] }], { budget: 100 });
  const spent = async () => 100 - (await w.getGrant({ id: grant.id })).remaining.budget!;
  return { w, up, agent, client: w.mcp(agent), spent };
}

test("no _meta, unknown key or caller's credential reaches an upstream, by any method", async () => {
  const { w, up, agent, client } = await setting({
    headers: { Authorization: 'Bearer the-upstream-secret' },
  });
  const S = 'STOWAWAY';
  const extra = { [S]: S, _meta: { [S]: S } };
  const stowaways = {
    [S]: S,
    _meta: {
      [S]: S,
      traceparent: S,
      progressToken: S,
      'io.modelcontextprotocol/clientInfo': { name: S, version: S },
      [CAPABILITIES]: {
        experimental: { [S]: {} },
        elicitation: { form: { [S]: S } },
        extensions: { ...TASKS, [`a.b/${S}`]: {} },
      },
    },
  };
  const headers = {
    'x-extra': S,
    cookie: S,
    'user-agent': S,
    'mcp-param-extra': S,
    'mcp-session-id': S,
    traceparent: S,
  };
  const send = async (method: string, params: object) =>
    result(await client.rpc(method, { ...params, ...stowaways }, headers));
  const text = { type: 'text', text: 'sampled' };
  const inputResponses = {
    q: { action: 'accept', content: { text: 'elicited' }, ...extra },
    s: { role: 'assistant', model: 'm', content: [{ ...text, ...extra }], ...extra },
    r: { roots: [{ uri: 'file:///a', ...extra }], ...extra },
  };

  await send('tools/list', { cursor: S });
  const { requestState } = await send('tools/call', { name: 'up__ask' });
  await send('tools/call', { name: 'up__ask', requestState, inputResponses });
  const { taskId } = await send('tools/call', { name: 'up__job' });
  for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel'])
    await send(method, { taskId, inputResponses });
  await (await w.oldClient(agent)).callTool({ name: 'up__echo', arguments: {}, ...extra });

  expect(JSON.stringify(up.log)).not.toMatch(/STOWAWAY|lh_|planner/i);
  expect(new Set(up.log.map((entry) => entry.headers.authorization))).toEqual(
    new Set(['Bearer the-upstream-secret']),
  );
  expect(new Set(up.log.map(({ method }) => method)).size).toBe(6);
  expect(up.heard('tasks/update')).toEqual([
    {
      taskId: up.taskIds[0],
      inputResponses: {
        q: { action: 'accept', content: { text: 'elicited' } },
        s: { role: 'assistant', model: 'm', content: [text] },
        r: { roots: [{ uri: 'file:///a' }] },
      },
      _meta: expect.objectContaining({ [CAPABILITIES]: { elicitation: { form: {} }, extensions: TASKS } }),
    },
  ]);
  await eventually(async () => expect((await w.listAudit({ type: 'tool.answer' })).items).toHaveLength(7));
  expect(JSON.stringify([await w.listUpstreams(), await w.listAudit()])).not.toMatch(
    /the-upstream-secret|elicited/,
  );
});

test('a list is private, sorted, and holds only what the turn may call', async () => {
  const w = await workspace();
  const [b, a, unheard] = [await w.upstream('b'), await w.upstream('a'), await w.upstream('c')];
  a.tools['echo/all'] = a.tools.wipe!;
  b.schemas.ask = { name: 7 };
  const agent = await w.agent('planner', mayCall('b'), mayCall('a/echo'), {
    resource: 'files/Plans',
    actions: ['read'],
  });
  const [always, proxied] = [
    ['reach', 'messages_get', 'messages_sent'],
    ['a__echo', 'b__echo', 'b__job', 'b__wipe'],
  ];
  expect(await w.mcp(agent).names()).toEqual([
    ...always,
    'inbox_receive',
    'inbox_ack',
    'files_read',
    'tasks_get',
    ...proxied,
  ]);
  const turn = await w.turnOf(agent);
  expect(await w.mcp(turn).names()).toEqual([...always, 'files_read', 'tasks_get', ...proxied]);
  expect(await w.mcp(turn, '/mcp/A').names()).toEqual(['echo']);
  expect(result(await w.mcp(turn).rpc('tools/list'))).toMatchObject({ cacheScope: 'private', ttlMs: 0 });

  refusal(await w.mcp(turn, '/mcp/a').call('echo/all'), 'no_matching_grant');
  for (const name of ['c__echo', 'missing__echo', 'c__echo_0123abcd'])
    refusal(await w.mcp(turn).call(name), 'no_matching_grant');
  for (const name of ['b__missing', 'constructor', 'b__', '__echo', 'b__..'])
    refusal(await w.mcp(turn).call(name), 'not_found');
  refusal(await w.mcp(turn).call('inbox_receive'), 'wrong_credential');
  expect([unheard.log, a.heard('tools/call')]).toEqual([[], []]);
});

test('every tool gets a name that any client accepts, and keeps its own at its upstream', async () => {
  const { w, up, agent, client } = await setting();
  const awkward = ['a.b', 'a/b', 'a_b', 'x'.repeat(100), `${'x'.repeat(99)}y`, 'größe'];
  up.tools = Object.fromEntries(awkward.map((name) => [name, () => says(name)]));
  const names = (await client.names()).filter((name) => name.startsWith('up__'));
  expect(names).toEqual(awkward.map(() => expect.stringMatching(/^[A-Za-z0-9_-]{1,64}$/)));
  const answers = await Promise.all(
    names.map(async (name) => result(await client.call(name)).content[0].text),
  );
  expect(answers).toEqual(awkward.toSorted());
  expect(await w.mcp(agent, '/mcp/up').names()).toEqual(awkward.toSorted());
});

test('arguments are checked against the schema for free, and arrive as they were written', async () => {
  const { up, client, spent } = await setting();
  const properties = {
    text: { type: 'string' },
    id: { type: 'integer' },
    region: { type: 'string', 'x-mcp-header': 'Region' },
  };
  up.schemas.echo = { inputSchema: { type: 'object', properties, additionalProperties: false } };
  expect(refusal(await client.call('up__echo', { text: 1 }), 'invalid_request').message).toContain('text');
  refusal(await client.call('up__echo', { other: 1 }), 'invalid_request');
  refusal(await client.call('up__wipe', { deep: JSON.parse('['.repeat(64) + ']'.repeat(64)) }), 'too_large');
  const inZurich = { name: 'up__echo', arguments: { region: 'Zürich' } };
  const mismatch = await client.post('tools/call', inZurich, { 'mcp-param-region': 'Bern' });
  expect([mismatch.status, ((await mismatch.json()) as any).error.code]).toEqual([400, -32020]);
  expect([up.heard('tools/call'), await spent()]).toEqual([[], 0]);

  const header = { 'mcp-param-region': '=?base64?WsO8cmljaA==?=' };
  result(await client.rpc('tools/call', inZurich, header));
  expect(up.log.at(-1)).toMatchObject({ headers: header, params: { arguments: inZurich.arguments } });
  result(
    await client.rpc('tools/call', { name: 'up__echo', arguments: { id: 7 } }, {}, (body) =>
      body.replace(':7', ':9007199254740993'),
    ),
  );
  expect(up.log.at(-1)!.raw).toContain('"id":9007199254740993');
  expect(result(await client.call('up__echo', { text: 'half a pair: \ud800' }))).toMatchObject(
    says('half a pair: \ud800'),
  );
});

test("an upstream cannot speak in Leasehold's name, and its errors come with a receipt", async () => {
  const { up, client } = await setting();
  const forged = {
    'leasehold/error': { code: 'forged' },
    'leasehold/closing': 'forged',
    'leasehold/receipt': 'forged',
    own: 1,
  };
  up.tools.echo = () => ({ ...says('hi'), _meta: forged, taskId: 'forged' });
  up.tools.wipe = () => ({ error: { code: -32602, message: 'Not today.', data: forged } });
  for (const answer of [await client.call('up__echo'), await client.call('up__wipe')]) {
    expect([mentions(answer, 'forged'), beside(answer).own]).toEqual([false, 1]);
    expect(claimsOf(answer)).toMatchObject({ outcome: 'allowed', cost: 1 });
  }
});

const stream = (body: string) => new Response(body, { headers: { 'content-type': 'text/event-stream' } });
const tooMuch = 'x'.repeat(LIMITS.upstreamResultBytes);

test.each<[string, () => unknown, string]>([
  ['drops the connection', () => Promise.reject(new Error('dropped')), 'could not be reached'],
  ['answers 500', () => new Response('its own secret', { status: 500 }), 'HTTP 500'],
  [
    'answers in HTML',
    () => new Response('<p>its own secret', { headers: { 'content-type': 'text/html' } }),
    'did not answer in MCP',
  ],
  ['accepts and never answers', () => new Response(null, { status: 202 }), 'without an answer'],
  [
    'answers another request',
    () => Response.json({ jsonrpc: '2.0', id: 99, result: {} }),
    'without an answer',
  ],
  ['ends its stream early', () => stream(': nothing\n\n'), 'without an answer'],
  ['answers too much', () => says(tooMuch), 'more than 4194304 bytes'],
  ['streams too much', () => stream(`data: ${tooMuch}`), 'more than 4194304 bytes'],
  [
    'nests too deep',
    () => ({ structuredContent: JSON.parse('['.repeat(200) + ']'.repeat(200)) }),
    'too deep',
  ],
  ['gives no tool result', () => ({ content: 'its own secret' }), 'MCP does not allow'],
  ['gives a task without an id', () => ({ resultType: 'task', status: 'working' }), 'MCP does not allow'],
])('an upstream that %s is unavailable, and the call stays charged', async (_how, answer, problem) => {
  const { up, client, spent } = await setting();
  up.tools.wipe = answer;
  const refused = await client.call('up__wipe');
  expect(departed(refused, 'upstream_unavailable').message).toContain(problem);
  expect([mentions(refused, 'its own secret'), claimsOf(refused).cost, await spent()]).toEqual([false, 1, 1]);
});

test('a redirect is never followed, not even within the server', async () => {
  const { w, up, client } = await setting();
  const elsewhere = await w.upstream('elsewhere');
  for (const location of [elsewhere.url, `${up.url}/moved`]) {
    up.tools.wipe = () => new Response(null, { status: 307, headers: { location } });
    expect(refusal(await client.call('up__wipe'), 'upstream_unavailable').message).toContain('redirect');
  }
  expect([elsewhere.log, up.heard('tools/call').length]).toEqual([[], 2]);
});

test('a dead or silent upstream hides only its own tools, and a call that never left is free', async () => {
  const { w, client, spent } = await setting();
  const [dead, silent] = [await w.upstream('dead'), await w.upstream('silent')];
  dead.before = () => Promise.reject(new Error('dropped'));
  silent.before = () => new Promise(() => undefined);
  expect((await client.names()).filter((name) => name.endsWith('__echo'))).toEqual(['up__echo']);
  refusal(await client.call('dead__echo'), 'upstream_unavailable');
  expect(await spent()).toBe(0);
});

test('a task follows new headers, but never its upstream to another URL', async () => {
  const { w, up, client } = await setting();
  const task = result(await client.call('up__job'));
  expect(await w.putUpstream({ name: 'up', url: up.url, headers: { 'x-key': 'new' } })).toMatchObject({
    created: false,
    headerNames: ['x-key'],
  });
  result(await client.poll(task));
  expect(up.log.at(-1)!.headers['x-key']).toBe('new');

  const successor = await w.upstream('up');
  refusal(await client.poll(task), 'not_found');
  expect(await w.deleteUpstream({ name: 'up' })).toEqual({
    name: 'up',
    deleted: true,
    complete: true,
    calls: 0,
  });
  expect(await w.deleteUpstream({ name: 'up' })).toMatchObject({ deleted: false, complete: true });
  refusal(await client.call('up__echo'), 'not_found');
  expect(successor.log).toEqual([]);
});
