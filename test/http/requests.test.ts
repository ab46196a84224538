import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { OPERATIONS } from '../../src/contract/operations.ts';
import { http, take, workspace } from '../support/world.ts';

async function sender() {
  const w = await workspace();
  const pair = await w.pair();
  const post = async (body: BodyInit, headers = {}) => {
    const response = await http('/v1/messages', { method: 'POST', token: pair.turn.token, body, headers });
    return { status: response.status, body: await response.json<any>() };
  };
  return { w, ...pair, post, withPayload: (payload: string) => post(`{"to":"bob","payload":${payload}}`) };
}

const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

describe('bodies', () => {
  test("JSON is read with a byte-order mark, and under curl's default content type", async () => {
    const { post, device } = await sender();
    expect((await post('\ufeff{"to":"bob","payload":"é"}')).status).toBe(202);
    expect(
      (await post('{"to":"BOB","payload":null}\r\n', { 'content-type': 'application/x-www-form-urlencoded' }))
        .status,
    ).toBe(202);
    expect(await take(device, 2)).toMatchObject([{ payload: 'é' }, { payload: null }]);
  });

  test('a bad one is refused with its cause, and nothing is sent', async () => {
    const { w, post, sessionId } = await sender();
    const cases: [BodyInit, string][] = [
      ['{"to":"bob",', 'body: is not valid JSON'],
      ['[]', 'body: must be a JSON object'],
      [new Uint8Array([0xff, 0xfe, 0x7b, 0, 0x7d, 0]), 'body: is not UTF-8'],
      ['', 'payload:'],
      ['{"payload":1}', 'to: is required'],
      [`{"to":"bob","sessionId":"${sessionId}","payload":1}`, 'to: must not be given with sessionId'],
      ['{"to":7,"payload":1,"colour":"red"}', 'colour: is not a known field'],
      ['{"to":"bob","payload":1,"__proto__":{}}', '__proto__: is not a known field'],
      ['{"to":"bob","payload":1e999}', 'payload: must hold only JSON values'],
      ['{"to":"bob","payload":1,"id":"a\\ud800"}', 'id: must not hold control characters'],
      ['{"to":"bob","payload":1,"ttlSeconds":1209601}', 'ttlSeconds:'],
    ];
    for (const [body, cause] of cases) {
      expect(await post(body)).toMatchObject({
        status: 400,
        body: {
          status: 'denied',
          error: { code: 'invalid_request', message: expect.stringContaining(cause) },
        },
      });
    }
    expect((await w.listDeliveries({ sessionId })).items).toEqual([]);
  });

  test('a payload is taken up to its limits exactly, measured in UTF-8 in its compact form', async () => {
    const { withPayload } = await sender();
    const fits = 'é'.repeat((LIMITS.payloadBytes - 2) / 2);
    const statuses = [];
    for (const payload of [`  "${fits}"  `, `"${fits}x"`, nested(64), nested(65), nested(500_000)])
      statuses.push((await withPayload(payload)).status);
    expect(statuses).toEqual([202, 413, 202, 413, 413]);
  });

  test('a payload arrives as it was sent: long integers, odd keys and lone surrogates too', async () => {
    const { withPayload, device } = await sender();
    const payload =
      '{"id":9007199254740993123,"__proto__":{"a":1},"half":"\\ud800","nul":"\\u0000","ratio":0.1}';
    expect((await withPayload(payload)).status).toBe(202);
    const response = await http('/v1/inbox/receive', {
      method: 'POST',
      token: device.token,
      body: '{"waitSeconds":30}',
    });
    expect(await response.text()).toContain(`"payload":${payload}`);
  });

  test('a body far past the limit is refused without being read to its end', async () => {
    const { post } = await sender();
    let pulledBytes = 0;
    const endless = () =>
      new ReadableStream(
        { pull: (controller) => controller.enqueue(new Uint8Array(((pulledBytes += 65_536), 65_536))) },
        { highWaterMark: 0 },
      );
    expect((await post(endless(), { 'content-length': String(2 ** 32) })).body.error.code).toBe('too_large');
    expect(pulledBytes).toBeLessThanOrEqual(65_536);
    expect((await post(endless())).body.error.code).toBe('too_large');
    expect(pulledBytes).toBeLessThan(6 * LIMITS.bodyBytes);
  });

  test('one that trickles in is judged when it has all come, so it cannot outlast a take-back', async () => {
    const { w, turn, post } = await sender();
    const { readable, writable } = new TransformStream();
    const writer = writable.getWriter();
    const answer = post(readable);
    await writer.write(new TextEncoder().encode('{"to":"bob",'));
    await w.closeTurn({ id: turn.id });
    await writer.write(new TextEncoder().encode('"payload":1}'));
    await writer.close();
    expect((await answer).body.error.code).toBe('turn_ended');
  });
});

test('a query is read by its schema, and what does not belong is refused by name', async () => {
  const w = await workspace();
  await w.pair();
  const get = async (path: string, method = 'GET') =>
    (await http(path, { method, token: w.token })).json<any>();
  expect(await get('/v1/agents?limit=1&after=')).toMatchObject({ items: [{ id: 'alice' }], next: 'alice' });
  expect(await get('/v1/sessions?approved=false')).toEqual({ items: [], next: null });
  for (const [query, field] of [
    ['limit=0', 'limit'],
    ['limit=1001', 'limit'],
    ['limit=1&limit=2', 'limit'],
    ['after=x', 'after'],
    ['colour=red', 'colour'],
  ]) {
    expect((await get(`/v1/grants?${query}`)).error).toMatchObject({
      code: 'invalid_request',
      details: { fields: [{ field }] },
    });
  }
  // Ignoring it would leave turns open that the caller believes closed.
  expect((await get('/v1/grants/any/revoke?closeTurns=true', 'POST')).error.message).toContain(
    'closeTurns: belongs in the body',
  );
});

test('a page on another origin may call the API, and an unknown route is a refusal like any other', async () => {
  const headers = { origin: 'http://localhost:3000' };
  const preflight = await http('/v1/messages', { method: 'OPTIONS', headers });
  expect(preflight.headers.get('access-control-allow-headers')).toContain('authorization');
  const missing = await http('/v1/nothing', { headers });
  expect([missing.status, missing.headers.get('access-control-allow-origin')]).toEqual([404, '*']);
  expect(await missing.json()).toMatchObject({
    error: { code: 'not_found', kind: 'request', retryable: false },
  });
});

test.each([
  ['DELETE', '/v1/grants', 'GET HEAD POST'],
  ['GET', '/v1/grants/any/revoke', 'POST'],
  ['POST', '/v1/files/a/b.txt', 'DELETE GET HEAD PUT'],
  ['POST', '/health', 'GET HEAD'],
])('%s %s is 405, and names the methods that it takes', async (method, path, allowed) => {
  const response = await http(path, { method, headers: { origin: 'http://localhost:3000' } });
  expect([response.status, response.headers.get('access-control-allow-origin')]).toEqual([405, '*']);
  expect(response.headers.get('allow')!.split(', ').sort().join(' ')).toBe(allowed);
  expect(await response.json()).toMatchObject({ error: { code: 'method_not_allowed', kind: 'request' } });
});

test('a page on another origin may open a socket', async () => {
  const { device } = await sender();
  const headers = { origin: 'http://localhost:3000', upgrade: 'websocket' };
  const { status, webSocket } = await http('/v1/inbox/socket', { token: device.token, headers });
  expect([status, webSocket]).toEqual([101, expect.any(WebSocket)]);
  webSocket!.accept();
  webSocket!.close();
});

test('a time may have a small "t" and "z"', async () => {
  const { w } = await sender();
  const { constraints } = await w.createGrant({
    subject: 'alice',
    capabilities: [{ resource: 'files', actions: ['read'] }],
    constraints: { notBefore: '2020-01-31t09:00:00+01:00', expiresAt: '2090-01-31t09:00:00z' },
  });
  expect(constraints).toEqual({
    notBefore: '2020-01-31T08:00:00.000Z',
    expiresAt: '2090-01-31T09:00:00.000Z',
  });
});

test('the OpenAPI document names its server, the bodies that are required, and times as times', async () => {
  const { servers, paths, components } = await (await http('/openapi.json')).json<any>();
  expect(servers).toEqual([{ url: expect.stringMatching(/^https?:\/\/[^/]+$/) }]);
  const bodies = [paths['/v1/grants'].post, paths['/v1/files/{path}'].put, paths['/v1/turns'].post];
  expect(bodies.map(({ requestBody }) => requestBody.required)).toEqual([true, true, false]);
  expect(components.schemas.Constraints.properties.expiresAt).toMatchObject({ format: 'date-time' });
});

test('the OpenAPI document has every operation, and no reference that leads nowhere', async () => {
  const text = await (await http('/openapi.json')).text();
  const { paths, components } = JSON.parse(text);
  const described = Object.values<any>(paths).flatMap((methods) =>
    Object.values<any>(methods).map(({ operationId }) => operationId),
  );
  expect(described.sort()).toEqual(Object.keys(OPERATIONS).sort());
  const referenced = Array.from(text.matchAll(/#\/components\/schemas\/(\w+)/g), ([, name]) => name!);
  expect(referenced).toContain('Refusal');
  expect(referenced.filter((name) => !components.schemas[name])).toEqual([]);
  expect(paths['/v1/messages'].post.requestBody.content['application/json'].schema).toMatchObject({
    required: ['payload'],
    additionalProperties: false,
  });
});
