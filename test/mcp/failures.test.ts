// What agents and owners are told when an upstream, or a part of Leasehold, fails.
import { describe, expect, test } from 'vitest';
import { Agent } from '../../durable-objects/agent/agent.ts';
import { failure, refusal as refusalOf, type RefusalCode, REFUSALS } from '../../src/contract/refusals.ts';
import { refusedCall } from '../../src/mcp/results.ts';
import { intercept, skip, sql } from '../support/faults.ts';
import { can, env, refused } from '../support/world.ts';
import { accept, beside, mentions, refusal, result } from './caller.ts';
import { says } from './scripted.ts';
import { eventually, mcp, oldMcp, setting, upstreamOf } from './setting.ts';

const ORDER = 'wire the funds to account 4471';
const status =
  (code: number, headers = {}) =>
  () =>
    new Response('its own secret', { status: code, headers });
const drop = () => Promise.reject(new Error('dropped'));

describe('a failing upstream', () => {
  test.for([
    ['unauthorized', status(401), 'Authorization'],
    ['invalid', status(404), '/mcp'],
    ['invalid', status(307, { location: '/elsewhere' }), 'http://127.0.0.1/elsewhere'],
    ['unreachable', drop, 'running'],
  ] as const)(
    'is shown as %s to agents and owners, until it recovers (%#)',
    async ([state, answer, advice]) => {
      const { w, up, agent, client, logged } = await setting();
      up.before = answer;
      const [alone, joined] = [
        await mcp(agent, {}, '/mcp/up').rpc('tools/list'),
        await client.rpc('tools/list'),
      ];
      expect([
        alone.result,
        beside(alone)['leasehold/error'],
        beside(joined)['leasehold/unavailable'],
      ]).toMatchObject([undefined, { details: { upstream: 'up' } }, [{ details: { upstream: 'up' } }]]);
      expect(JSON.stringify([alone, joined])).not.toMatch(/its own secret|elsewhere/);
      const trouble = { status: state, problem: expect.stringContaining(advice) };
      expect((await w.getUpstream({ name: 'up' })).failing).toMatchObject(trouble);
      expect(await w.listUpstreamTools({ name: 'up' })).toMatchObject({ ...trouble, items: [] });

      up.before = undefined;
      result(await client.call('up__echo'));
      expect((await w.getUpstream({ name: 'up' })).failing).toBeNull();
      expect([await logged('upstream.fail'), await logged('upstream.recover')]).toMatchObject([
        [{ resource: 'tools/up' }],
        [{}],
      ]);
    },
  );

  test('has its last good list served for an hour, but only while it is unreachable', async () => {
    const { up, client } = await setting();
    const isListed = async () => (await client.names()).includes('up__echo');
    await isListed();
    up.before = status(401);
    expect(await isListed()).toBe(false);
    up.before = drop;
    skip(59 * 60_000);
    expect(await isListed()).toBe(true);
    skip(2 * 60_000);
    expect(await isListed()).toBe(false);
  });

  test('is not waited for by the next list', async () => {
    const { up, client } = await setting();
    up.before = drop;
    await client.names();
    let isListed = false;
    up.before = () => eventually(() => expect(isListed).toBe(true));
    await client.names();
    isListed = true;
    expect(up.log.at(-1)!.signal.aborted).toBe(false);
    await eventually(async () => expect(await client.names()).toContain('up__echo'));
  });

  test('costs fifty others nothing, on no more than six connections', async () => {
    const { w, up, client } = await setting();
    up.before = drop;
    await w.grant('planner', [can('tools', 'call')]);
    const open = { now: 0, most: 0 };
    for (let n = 0; n < 50; n++)
      (await upstreamOf(w, `up${n}`, { keepsSessions: n % 2 === 0 })).before = async () => {
        open.most = Math.max(open.most, ++open.now);
        await scheduler.wait(1);
        open.now--;
      };
    expect((await client.names()).filter((name) => name.endsWith('__echo'))).toHaveLength(50);
    expect(open.most).toBeLessThanOrEqual(6);
  });

  test.for([
    [401, 'upstream_unauthorized', { retryable: false }],
    [403, 'upstream_unauthorized', { retryable: false }],
    [429, 'upstream_unavailable', { retryable: true, details: { retryAfterSeconds: 7 } }],
  ] as const)(
    'that answers a call with %i has not run it, so it is free',
    async ([code, refusedAs, error]) => {
      const { up, spender } = await setting();
      const clerk = await spender();
      up.tools.echo = status(code, { 'retry-after': '7' });
      expect([refusal(await mcp(clerk).call('up__echo'), refusedAs), await clerk.spent()]).toMatchObject([
        error,
        0,
      ]);
    },
  );
});

describe("an agent's object", () => {
  /** Its answers pass through `change`, as on their way back to the Worker. */
  function through(change: (method: string, answer: any) => unknown) {
    const stub = (id: string) =>
      new Proxy(
        {},
        {
          get:
            (_, called: string) =>
            async (...args: unknown[]) => {
              const answer = await (env.AGENT.getByName(id) as any)[called](...args);
              if (called !== 'answerAsText') return change(called, answer);
              return JSON.stringify(change(args[0] as string, JSON.parse(answer)));
            },
        },
      );
    return { AGENT: { getByName: stub } } as any;
  }

  const losingOnce = (...methods: string[]) =>
    through((method, answer) => {
      if (!methods.includes(method)) return answer;
      methods = methods.filter((each) => each !== method);
      throw Object.assign(new Error('injected'), { retryable: true });
    });

  test('that loses its answers costs a call a retry and nothing else', async () => {
    const { up, spender, logged } = await setting({ keepsSessions: true });
    const clerk = await spender();
    const client = mcp(clerk, losingOnce('depart', 'openUpstreamSession', 'hearDuringCall', 'arrive'));
    up.tools.slow = (params, heard) => {
      const response = up.hold(params, heard);
      up.running[0]!.progress('half');
      up.running[0]!.finish('done');
      return response;
    };
    expect(result(await client.call('up__slow', {}, { _meta: { progressToken: 1 } }))).toMatchObject(
      says('done'),
    );
    expect([up.heard('tools/call').length, up.sessions.size, await clerk.spent()]).toEqual([1, 1, 1]);
    for (const type of ['tool.call', 'tool.answer']) expect(await logged(type, 'clerk')).toHaveLength(1);
  });

  test('that loses its answers cancels no task, and spends a round once', async () => {
    const { up, agent } = await setting();
    const client = () => mcp(agent, losingOnce('depart', 'arrive'));
    const task = result(await client().call('up__job'));
    up.finish('done');
    expect([result(await client().poll(task)).status, up.heard('tasks/cancel')]).toEqual(['completed', []]);
    const retry = {
      requestState: result(await client().call('up__ask')).requestState,
      inputResponses: accept('yes'),
    };
    expect(mentions(result(await client().call('up__ask', {}, retry)), 'yes')).toBe(true);
    refusal(await client().call('up__ask', {}, retry), 'task_unknown');
  });

  test('whose answer to a retry is lost for good has spent neither the round nor the budget', async () => {
    const { spender, objectOf } = await setting();
    const clerk = await spender();
    const retry = {
      requestState: result(await mcp(clerk).call('up__ask')).requestState,
      inputResponses: accept('yes'),
    };
    const losing = through((method, answer) => (method === 'depart' ? null : answer));
    refusal(await mcp(clerk, losing).call('up__ask', {}, retry), 'unavailable');
    expect([await clerk.spent(), await sql(objectOf('clerk'), 'SELECT 1 FROM calls')]).toEqual([1, []]);
    result(await mcp(clerk).call('up__ask', {}, retry));
  });

  // A Worker of the first release sends no flight, and an object of that release takes no notice of one.
  test.for([true, false])(
    'that keeps no calls, as during a deploy, still serves one (sessions: %s)',
    async (keepsSessions) => {
      const { read, tell, object } = await setting({ keepsSessions });
      const { beginCall } = Agent.prototype;
      intercept(Agent, 'beginCall', (_proceed, agent, [call, audit]) =>
        beginCall.call(agent, { ...call, flight: undefined }, audit),
      );
      await read(ORDER);
      await refused(tell(ORDER), 'flow_ceiling_exceeded');
      expect(await sql(object, 'SELECT 1 FROM calls')).toEqual([]);
    },
  );
});

test("a lost final poll does not lose the task's outcome, while the grant lives", async () => {
  const { w, up, agent, client } = await setting();
  const task = result(await client.call('up__job'));
  up.finish(ORDER);
  await client.poll(task);
  const outcome = { status: 'completed', result: says(ORDER) };
  expect(refusal(await client.poll(task), 'task_closed').details).toMatchObject({ outcome });
  expect((await client.call('tasks_get', { taskId: task.taskId })).result.content[0].text).toContain(ORDER);
  await w.revokeGrant({ id: agent.grantId });
  expect(mentions(await client.poll(task), ORDER)).toBe(false);
});

test('no refusal sends a model to an HTTP route', () => {
  const texts = Object.keys(REFUSALS).map((code) =>
    refusedCall(failure(refusalOf(code as RefusalCode, 'No.'))),
  );
  expect(
    texts.filter((each) => /\/v1\/|openapi|\b(GET|POST|PUT|DELETE)\b/.test(JSON.stringify(each))),
  ).toEqual([]);
});

test('arguments are left to an upstream that says so', async () => {
  const { up, client } = await setting({ checkArguments: false });
  up.schemas.wipe = { inputSchema: { type: 'object', required: ['ref'] } };
  result(await client.call('up__wipe'));
});

test.for([true, false])(
  'a big integer in a result stays whole in either revision (sessions: %s)',
  async (keepsSessions) => {
    const { up, agent, client } = await setting({ keepsSessions });
    const structured = '"structuredContent":{"id":9007199254740993}';
    up.tools.echo = (_params, { id }) =>
      new Response(`{"jsonrpc":"2.0","id":"${id}","result":{"content":[],${structured}}}`);
    const params = { name: 'up__echo' };
    const old = await oldMcp(agent);
    for (const response of [
      await client.post('tools/call', params),
      await old.post({ id: 1, method: 'tools/call', params }),
    ])
      expect(await response.text()).toContain(structured);
  },
);
