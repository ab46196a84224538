// The reference server and the official client, directly and through the gateway. Neither was written here.
import { gunzipSync } from 'node:zlib';
import { Client, type ClientOptions, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { afterAll, describe, expect, onTestFinished, test } from 'vitest';
import { eventually, workspaceOn } from '../mcp/gateway.ts';
import { sharedServer } from '../support/server.ts';
import { startEverything } from './everything.mjs';

const [everything, leasehold] = await Promise.all([startEverything(), sharedServer()]);
afterAll(everything.stop);

const ASKABLE = { capabilities: { elicitation: { form: {} }, sampling: {} } };
const WITH_ROOTS = { capabilities: { ...ASKABLE.capabilities, roots: {} } };
const MODERN = { versionNegotiation: { mode: 'auto' } } as const;
const SLOW = 'trigger-long-running-operation';

async function connect(url: string, options: ClientOptions, headers = {}) {
  const client = new Client({ name: 'test', version: '1.0.0' }, options);
  const transport = new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  const asked: unknown[] = [];
  if (options.capabilities) {
    client.setRequestHandler('elicitation/create', ({ params }) => {
      asked.push(params);
      return { action: 'accept', content: { name: 'Ada', check: true, integer: 7 } };
    });
    client.setRequestHandler('sampling/createMessage', ({ params }) => {
      asked.push(params);
      return { model: 'm', role: 'assistant', content: { type: 'text', text: 'Lisbon' } };
    });
    if (options.capabilities.roots)
      client.setRequestHandler('roots/list', () => ({
        roots: [{ uri: 'file:///project', name: 'Project' }],
      }));
  }
  await client.connect(transport);
  onTestFinished(() => client.close());
  const call = (name: string, args = {}, more?: Parameters<Client['callTool']>[1]) =>
    client.callTool({ name, arguments: args }, more);
  return Object.assign(client, { call, asked, end: () => transport.terminateSession() });
}
type Connected = Awaited<ReturnType<typeof connect>>;

async function setting(options: ClientOptions = {}) {
  const w = await workspaceOn(leasehold);
  await w.putUpstream({ name: 'everything', url: everything.url });
  const { token } = await w.agent(
    'planner',
    { resource: 'tools/everything', actions: ['call'] },
    { resource: 'resources/everything', actions: ['read'] },
    { resource: 'prompts/everything', actions: ['get'] },
  );
  const another = () =>
    connect(`${leasehold.url}/mcp/everything`, options, { authorization: `Bearer ${token}` });
  const [direct, through] = [await connect(everything.url, options), await another()];
  /** Does the same on both sides, and returns what both got. */
  async function same<T>(work: (client: Connected) => T | Promise<T>) {
    const expected = comparable(await work(direct));
    expect(comparable(await work(through))).toEqual(expected);
    return expected;
  }
  return { w, direct, through, another, same };
}

/** Without the receipt, what a 2026 result has to add, and the time of day that the server puts in its resources. */
function comparable<T>(result: T): T {
  const {
    _meta,
    resultType: _type,
    ttlMs: _ttl,
    cacheScope: _scope,
    ...rest
  } = result as Record<string, unknown>;
  return JSON.parse(JSON.stringify(rest).replace(/\d+:\d\d:\d\d/g, 'noon')) as T;
}

/** Starts a call that would take ten minutes, and waits until it has reported progress. */
async function startSlowCall(client: Connected) {
  const [controller, from] = [new AbortController(), everything.heard.length];
  let progress = 0;
  const options = { signal: controller.signal, onprogress: () => void progress++ };
  const outcome = client.call(SLOW, { duration: 600, steps: 1200 }, options).catch((error: Error) => error);
  await eventually(() => expect(progress).toBeGreaterThan(0));
  const { id, session } = everything.heard.slice(from).find(({ method }) => method === 'tools/call')!;
  const hears = (message: object) =>
    eventually(() =>
      expect(everything.heard).toContainEqual(expect.objectContaining({ session, ...message })),
    );
  const cancelled = { method: 'notifications/cancelled', params: expect.objectContaining({ requestId: id }) };
  return { outcome, cancel: () => controller.abort(), hears, cancelled };
}

describe.for([
  ['2025', {}],
  ['2026', MODERN],
] as const)('a client of %s', ([era, options]) => {
  test('is given the same instructions and tools, but for one that runs only as a 2025 task', async () => {
    const { w, direct, through } = await setting(options);
    expect(through.getNegotiatedProtocolVersion()).toMatch(era);
    expect(direct.getInstructions()).toContain('Everything');
    expect(through.getInstructions()).toBe(direct.getInstructions());

    const byName = async (client: Connected) =>
      Object.fromEntries(
        (await client.listTools()).tools.map(({ execution: _, ...tool }) => [tool.name, tool]),
      );
    const { 'simulate-research-query': task, ...others } = await byName(direct);
    expect(task).toBeDefined();
    expect(await byName(through)).toEqual(others);
    const { skipped } = await w.listUpstreamTools({ name: 'everything' });
    expect(skipped).toEqual([{ name: 'simulate-research-query', reason: expect.stringContaining('task') }]);
  });

  test('gets the same text, structured content, images, annotations, links and embedded resources', async () => {
    const { same } = await setting(options);
    const kindsOf = async (name: string, args = {}) =>
      (await same((client) => client.call(name, args))).content.map(({ type }) => type);
    expect(await same((client) => client.call('echo', { message: 'é\n"😀"' }))).toEqual({
      content: [{ type: 'text', text: 'Echo: é\n"😀"' }],
    });
    const weather = await same((client) => client.call('get-structured-content', { location: 'Chicago' }));
    expect(weather.structuredContent).toHaveProperty('temperature');
    expect(await kindsOf('get-tiny-image')).toContain('image');
    expect(await kindsOf('get-annotated-message', { messageType: 'error', includeImage: true })).toContain(
      'image',
    );
    expect(await kindsOf('get-resource-links', { count: 3 })).toContain('resource_link');
    expect(await kindsOf('get-resource-reference', { resourceType: 'Text', resourceId: 2 })).toContain(
      'resource',
    );
    const failed = await same((client) => client.call('get-resource-reference', { resourceId: -1 }));
    expect(failed.isError).toBe(true);
  });

  test('gets the same resources, templates, prompts and completions', async () => {
    const { same } = await setting(options);
    const { resources } = await same((client) => client.listResources());
    const { resourceTemplates } = await same((client) => client.listResourceTemplates());
    const template = resourceTemplates[0]!.uriTemplate;
    for (const uri of [resources[0]!.uri, template.replace('{resourceId}', '3')])
      expect((await same((client) => client.readResource({ uri }))).contents).toMatchObject([{ uri }]);

    const { prompts } = await same((client) => client.listPrompts());
    expect(prompts.map(({ name }) => name)).toContain('args-prompt');
    const prompt = await same((client) =>
      client.getPrompt({ name: 'args-prompt', arguments: { city: 'Oslo' } }),
    );
    expect(JSON.stringify(prompt.messages)).toContain('Oslo');
    await same((client) =>
      client.getPrompt({ name: 'resource-prompt', arguments: { resourceType: 'Text', resourceId: '1' } }),
    );

    const valuesOf = async (params: Parameters<Client['complete']>[0]) =>
      (await same((client) => client.complete(params))).completion.values;
    expect(
      await valuesOf({
        ref: { type: 'ref/prompt', name: 'completable-prompt' },
        argument: { name: 'name', value: 'A' },
        context: { arguments: { department: 'Engineering' } },
      }),
    ).toEqual(['Alice']);
    expect(
      await valuesOf({
        ref: { type: 'ref/resource', uri: template },
        argument: { name: 'resourceId', value: '4' },
      }),
    ).toEqual(['4']);
  });

  test('hears the same progress', async () => {
    const { same } = await setting(options);
    const { heard } = await same(async (client) => {
      const heard: unknown[] = [];
      const result = await client.call(
        SLOW,
        { duration: 0.6, steps: 3 },
        { onprogress: (each) => heard.push(each) },
      );
      // The client drops progress that comes in one read with the result.
      return { ...result, heard: heard.slice(0, 2) };
    });
    expect(heard).toEqual([1, 2].map((progress) => ({ progress, total: 3 })));
  });

  test('reads back a resource that its own session made', async () => {
    const { same } = await setting(options);
    const { contents } = await same(async (client) => {
      const { content } = await client.call('gzip-file-as-resource', { name: 'a.gz', data: 'data:,kept' });
      const { uri } = content[0] as { uri: string };
      expect((await client.listResources()).resources.map((each) => each.uri)).toContain(uri);
      return client.readResource({ uri });
    });
    expect(gunzipSync(Buffer.from((contents[0] as { blob: string }).blob, 'base64')).toString()).toBe('kept');
  });

  test('cancels a call, and the server is told', async () => {
    const { direct, through } = await setting(options);
    for (const client of [direct, through]) {
      const { cancel, hears, cancelled } = await startSlowCall(client);
      cancel();
      await hears(cancelled);
    }
  });

  test('is halted in mid call: it gets no result, and the server is told and its session ended', async () => {
    const { w, through } = await setting(options);
    const { outcome, hears, cancelled } = await startSlowCall(through);
    expect(await w.haltAgent({ id: 'planner' })).toMatchObject({ complete: true, calls: 1 });
    expect(await outcome).toMatchObject({
      isError: true,
      _meta: { 'leasehold/error': { retryable: false, details: { departed: true } } },
    });
    await hears(cancelled);
    await hears({ method: 'DELETE' });
  });

  test('goes on in a new session when the server restarts, where directly it has to connect again', async () => {
    const { direct, through, same } = await setting(options);
    const sum = (client: Connected) => client.call('get-sum', { a: 1, b: 2 });
    const { content } = await same(sum);
    await everything.restart();
    await expect(sum(direct)).rejects.toThrow('No valid session');
    expect(await sum(through)).toMatchObject({ content, _meta: { 'leasehold/session': 'renewed' } });
    expect((await sum(through))._meta).not.toHaveProperty(['leasehold/session']);
  });
});

test('two clients with one key keep their state apart, and each ends its own session', async () => {
  const { through, another } = await setting();
  const second = await another();
  const toggle = async (client: Connected) => {
    const { content } = await client.call('toggle-simulated-logging');
    const [, did, session] = /^(\w+).* session (\S+)/.exec((content[0] as { text: string }).text)!;
    return { did, session };
  };
  const [one, other] = [await toggle(through), await toggle(second)];
  expect([one.did, other.did]).toEqual(['Started', 'Started']);
  await through.end();
  await eventually(() => expect(everything.heard).toContainEqual({ method: 'DELETE', session: one.session }));
  expect(await toggle(second)).toEqual({ did: 'Stopped', session: other.session });
});

test('a client of 2025 is asked the same for elicitation and sampling, and its answers arrive', async () => {
  const { direct, through, same } = await setting(ASKABLE);
  expect(JSON.stringify(await same((client) => client.call('trigger-elicitation-request')))).toContain('Ada');
  const sampled = await same((client) => client.call('trigger-sampling-request', { prompt: 'A city?' }));
  expect(JSON.stringify(sampled)).toContain('Lisbon');
  expect(direct.asked).toHaveLength(2);
  expect(through.asked).toEqual(direct.asked);
});

test('roots are not declared unless an owner says so, since this server asks on the standing GET stream', async () => {
  const { w, direct, through } = await setting(WITH_ROOTS);
  expect(JSON.stringify(await direct.call('get-roots-list'))).toContain('file:///project');
  const names = async () => (await through.listTools()).tools.map(({ name }) => name);
  expect(await names()).not.toContain('get-roots-list');
  await w.putUpstream({ name: 'everything', url: everything.url, declareRoots: true, timeoutSeconds: 1 });
  expect(await names()).toContain('get-roots-list');
  expect((await through.call('get-roots-list'))._meta).toMatchObject({
    'leasehold/error': { details: { cause: 'timeout', departed: true } },
  });
});

test('a client of 2026 is not listed the tools that would ask it something', async () => {
  const { direct, through } = await setting({ ...WITH_ROOTS, ...MODERN });
  const asking = async (client: Connected) =>
    (await client.listTools()).tools.map(({ name }) => name).filter((name) => /roots|-request/.test(name));
  expect(await asking(direct)).toHaveLength(3);
  expect(await asking(through)).toEqual([]);
});
