import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { stubOf } from '../support/faults.ts';
import { env, http, sendTo, workspace } from '../support/world.ts';
import { eventsOf, stopClock } from '../transport/support.ts';
import { AT_ONCE, message, plainClient, refusalIn, talking } from './setting.ts';

const legacy = (fields: object = {}) =>
  message({ role: 'user', parts: [{ kind: 'text', text: 'hi' }], ...fields });
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

describe('the card', () => {
  it('is the same for a name that exists and one that does not, and varies by version', async () => {
    await (await workspace()).createAgent({ id: 'known', description: 'Private' });
    const card = (name: string, query = '') => http(`/a2a/${name}/.well-known/agent-card.json${query}`);
    for (const query of ['', '?A2A-Version=1.0']) {
      const [known, other] = [await card('Known', query), await card('other', query)];
      expect(known.headers.get('vary')).toContain('A2A-Version');
      const text = await known.text();
      expect(text.replaceAll('known', 'other')).toBe(await other.text());
      expect(JSON.parse(text).protocolVersion).toBe(query ? undefined : '0.3.0');
    }
  });

  it.each(['/a2a/', '/a2a/no%20name/'])('says where it is to one who looks under %s', async (path) => {
    const response = await http(`${path}.well-known/agent-card.json`);
    expect([response.status, await response.text()]).toEqual([404, expect.stringContaining('last slash')]);
  });
});

describe('bad input', () => {
  it("gets A2A's own error, which names the cause, and sends nothing", async () => {
    const { turn, sessionId } = await talking();
    const send = (fields: object, configuration?: object) => ({ message: message(fields), configuration });
    const cases: [string, string, unknown, number, string][] = [
      ['2.0', 'GetTask', { id: 'x' }, -32009, 'A2A-Version'],
      ['constructor', 'GetTask', { id: 'x' }, -32009, 'A2A-Version'],
      ['', 'GetTask', { id: 'x' }, -32601, 'the default is 0.3'],
      ['1.0', 'tasks/get', { id: 'x' }, -32601, 'method'],
      ['1.0', 'toString', {}, -32601, 'method'],
      ['1.0', 'SendMessage', {}, -32602, 'message'],
      ['1.0', 'SendMessage', send({ messageId: undefined }), -32602, 'message.messageId'],
      ['1.0', 'SendMessage', send({ role: 'user' }), -32602, 'message.role'],
      ['1.0', 'SendMessage', send({ parts: [] }), -32602, 'message.parts'],
      ['1.0', 'SendMessage', send({ parts: [{ text: {} }] }), -32602, 'message.parts.0.text'],
      ['1.0', 'SendMessage', send({ parts: [{ text: 'a', url: 'b' }] }), -32602, 'exactly one'],
      ['1.0', 'SendMessage', send({ parts: [{ raw: '***' }] }), -32602, 'base64'],
      ['1.0', 'SendMessage', send({ parts: [{ text: 'x'.repeat(LIMITS.payloadBytes) }] }), -32602, 'bytes'],
      ['1.0', 'SendStreamingMessage', send({ metadata: 'text' }), -32602, 'message.metadata'],
      ['1.0', 'SendMessage', send({ taskId: 'unknown' }), -32001, ''],
      ['1.0', 'SendMessage', send({}, { taskPushNotificationConfig: { url: 'x' } }), -32003, 'Push'],
      ['1.0', 'CreateTaskPushNotificationConfig', {}, -32003, 'Push'],
      ['1.0.2', 'GetTask', { id: `${sessionId}:` }, -32001, ''],
      ['1.0', 'SubscribeToTask', { id: `${sessionId}:never-sent` }, -32001, 'no such message'],
      ['1.0', 'CancelTask', { id: 7 }, -32602, 'id'],
      ['1.0', 'ListTasks', { pageSize: 101 }, -32602, 'pageSize'],
      ['1.0', 'ListTasks', { pageToken: 'first' }, -32602, 'pageToken'],
      ['1.0', 'ListTasks', { status: 'done' }, -32602, 'status'],
      ['0.3', 'message/send', { message: legacy({ parts: [{ kind: 'file' }] }) }, -32602, 'bytes or uri'],
      [
        '0.3',
        'message/send',
        { message: legacy(), configuration: { pushNotificationConfig: {} } },
        -32003,
        'Push',
      ],
      ['0.3', 'tasks/pushNotificationConfig/set', {}, -32003, 'Push'],
    ];
    for (const [version, method, params, code, cause] of cases) {
      const answer = await plainClient(turn, version).call(method, params);
      expect(answer, `${method} ${cause}`).toMatchObject({
        id: 7,
        error: { code, message: expect.stringContaining(cause) },
      });
    }
    const deep = JSON.stringify({
      jsonrpc: '2.0',
      method: 'SendMessage',
      params: send({ metadata: { a: 'HERE' } }),
    });
    for (const [body, code] of [
      ['{"jsonrpc":', -32700],
      ['null', -32600],
      ['[]', -32600],
      ['{"jsonrpc":"1.0","method":"GetTask"}', -32600],
      ['{"jsonrpc":"2.0","id":{},"method":"GetTask"}', -32600],
      [deep.replace('"HERE"', nested(20_000)), -32602],
    ] as const)
      expect(await (await plainClient(turn).post(body)).json()).toMatchObject({ id: null, error: { code } });
    expect((await turn.listDeliveries({ sessionId })).items).toEqual([]);
  });

  it('in any field of a message is accepted or named, and never a fault', async () => {
    const { turn } = await talking();
    const field = fc.constantFrom('contextId', 'metadata', 'extensions', 'referenceTaskIds', 'parts');
    const partField = fc.constantFrom('text', 'raw', 'url', 'data', 'file', 'metadata', 'mediaType');
    const odd = fc.jsonValue({ maxDepth: 2 });
    const fields = fc.oneof(
      fc.dictionary(field, odd, { maxKeys: 1 }),
      fc
        .tuple(fc.constantFrom('text', 'data', 'file'), fc.dictionary(partField, odd, { maxKeys: 2 }))
        .map(([kind, part]) => ({ parts: [{ kind, ...part }] })),
    );
    const isAnswered = async (given: object) => {
      const answers = [
        await plainClient(turn).call('SendMessage', { message: message(given), configuration: AT_ONCE }),
        await plainClient(turn, '0.3').call('message/send', {
          message: legacy(given),
          configuration: { blocking: false },
        }),
      ];
      for (const { error } of answers) expect([undefined, -32602]).toContain(error?.code);
    };
    await fc.assert(fc.asyncProperty(fields, isAnswered), { seed: 17, numRuns: 60 });
  });

  it('is recorded once, and a dead credential hears only that it is dead', async () => {
    stopClock();
    const { w, turn } = await talking();
    await plainClient(turn).call('Nothing', {});
    const events = await eventsOf(stubOf(env.AGENT, w.id, 'alice'));
    expect(events.filter(({ outcome }) => outcome === 'refused')).toMatchObject([
      { type: 'a2a.request', code: 'invalid_request' },
    ]);
    await turn.closeTurn({ id: turn.id });
    for (const caller of [turn, {}, { token: 'made-up' }])
      for (const method of ['Nothing', 'ListTasks'])
        expect((await plainClient(caller).request(method, {})).status).toBe(401);
    expect(refusalIn(await plainClient(w).call('ListTasks', {}))).toBe('wrong_credential');
  });
});

it('shows a task only to its sender, at its own agent, in its own workspace', async () => {
  const { w, alice } = await talking();
  const { id } = await plainClient(alice).start();
  await w.agent('dave');
  const others = [
    plainClient(await w.agent('carol', sendTo('bob'))),
    plainClient(alice, '1.0', 'dave'),
    plainClient((await talking()).alice),
  ];
  for (const other of others)
    for (const method of ['GetTask', 'CancelTask'])
      expect((await other.call(method, { id })).error?.code).toBe(-32001);
  expect((await plainClient(alice).call('GetTask', { id })).result.status.state).toBe('TASK_STATE_SUBMITTED');
  expect(
    (await plainClient(alice).call('SendMessage', { message: message({ taskId: id }) })).error.code,
  ).toBe(-32004);
});

it('keeps the digits of a long integer in data, both ways', async () => {
  const { turn, answer } = await talking();
  const part = '{"kind":"data","data":{"n":9007199254740993},"metadata":{"n":9007199254740993}}';
  const params = `{"message":{"messageId":"m","role":"user","parts":[${part}]},"configuration":{}}`;
  const [response, got] = await Promise.all([
    plainClient(turn, '0.3').post(`{"jsonrpc":"2.0","id":1,"method":"message/send","params":${params}}`),
    answer({ n: (JSON as any).rawJSON('9007199254740995') }),
  ]);
  expect(JSON.stringify(got.payload)).toContain('"data":{"n":9007199254740993}');
  expect(await response.text()).toContain('"data":{"n":9007199254740995}');
});
