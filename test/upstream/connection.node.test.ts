import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { decodeJwt } from 'jose';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { sealHeaders } from '../../src/crypto/sealed-headers.ts';
import { tellToStop } from '../../src/upstream/cancel.ts';
import { isSessionGone } from '../../src/upstream/connection.ts';
import { diagnose, mayHaveRun } from '../../src/upstream/failures.ts';
import { event, forever, rpc, serve, SSE } from './server.ts';
import { CALLER, calling, env, refusalOf, SESSION, talkAt } from './talking.ts';

const result = { text: 'größe' };
const inSession = { session: SESSION };
const progress = (progressToken: unknown, more = {}) =>
  event({ method: 'notifications/progress', params: { progressToken, progress: 1, ...more } });

test('a request on a session is one round trip, and leaves the session open', async () => {
  const up = await serve(() => result);
  for (const _ of [1, 2]) expect(await up.talk(calling(), inSession)).toEqual({ result });
  expect(up.said()).toEqual(['tools/call', 'tools/call']);
  expect(up.log[0]!.id).not.toBe(up.log[1]!.id);
  expect(up.log[0]!.params).toEqual({ name: 'run' });
  expect(up.log[0]!.headers).toMatchObject({
    'mcp-session-id': SESSION.id,
    'mcp-protocol-version': SESSION.version,
    'user-agent': expect.stringMatching(/^leasehold\//),
    'x-key': 'stored',
  });
});

test('only an upstream that asks for it is told who calls', async () => {
  const up = await serve(() => result);
  for (const identify of [false, true]) await talkAt(up.url, identify)(calling());
  const [untold, told] = up.log.map(({ headers }) => headers['leasehold-caller']);
  const { iat, exp, ...claims } = decodeJwt(told!);
  expect([untold, claims, exp! - iat!]).toEqual([undefined, { ...CALLER, aud: up.url }, 60]);
});

test.each([
  [400, 'told'],
  [404, 'told'],
  [503, 'still owed'],
])('a cancel that is answered with %i is %s', async (status, expected) => {
  const { url } = await serve((_, res) => res.writeHead(status).end());
  const upstream = { name: 'up', url, sealedHeaders: await sealHeaders(env, url, {}) };
  const telling = tellToStop(env, upstream, CALLER, { session: SESSION, requestId: 'call' });
  expect(
    await telling.then(
      () => 'told',
      () => 'still owed',
    ),
  ).toBe(expected);
});

test('a 2026 request repeats its method and name in headers', async () => {
  const up = await serve(() => result);
  await up.talk((connection) => connection.request('resources/read', { uri: 'file:///ü' }));
  expect(up.log[0]!.headers).toMatchObject({
    'mcp-protocol-version': '2026-07-28',
    'mcp-method': 'resources/read',
    'mcp-name': '=?base64?ZmlsZTovLy/DvA==?=',
  });
});

describe.each([
  ['whole', Infinity],
  ['in pieces', 5],
])('an answer that comes %s is found', (_how, piece) => {
  const answer = rpc({ id: 7, result });
  test.each([
    ['among comments and junk', `: hi\n\nid: 1\ndata:\n\ndata: {no\n\ndata: 5\n\ndata: ${answer}\n\n`],
    ['with CRLF, over two lines', `data: {\r\ndata: ${answer.slice(1)}\r\n\r\n`],
    ['with CR', `event: message\rdata:${answer}\r\r`],
    ['after a BOM', `\ufeffdata: ${answer}\n\n`],
    ['with no last line break', `data: ${answer}`],
    ['under an odd event name', `event: result\ndata: ${answer}\n\n`],
    ['in a batch', `data: [null,${rpc({ id: 8, result: {} })},${answer}]\n\n`],
    ['after a stray error', event({ id: null, error: { code: -32700 } }) + event({ id: 7, result })],
    ['as JSON', `\ufeff\n [${answer}]`],
    ['with its id as a string, and a null error', JSON.stringify({ id: '7', result, error: null })],
  ])('%s', async (_what, body) => {
    for (const headers of [SSE, { 'content-type': 'application/json' }, {}]) {
      const up = await serve(async (_, res) => {
        res.writeHead(200, headers);
        const bytes = Buffer.from(body);
        for (let at = 0; at < bytes.length; at += piece)
          await sleep(1, res.write(bytes.subarray(at, at + piece)));
        res.end();
      });
      expect(await up.talk(calling({ id: 7 }))).toEqual({ result });
    }
  });
});

test('an answer on a stream that stays open is not waited on', async () => {
  const up = await serve(({ id }, res) => res.writeHead(200, SSE).write(`data: ${rpc({ id, result })}\r\r`));
  expect(await up.talk(calling())).toEqual({ result });
});

describe('before the answer', () => {
  const question = { message: 'Which?', requestedSchema: { type: 'object', properties: {} } };
  const asking = () =>
    serve(({ id, method }, res) => {
      if (!method) return;
      const frames = [
        progress(id, { total: null, message: 'x'.repeat(5000) }),
        progress('another'),
        event({ id: 0, method: 'elicitation/create', params: { ...question, extra: 1, _meta: { a: 1 } } }),
        event({ id: 1, method: 'ping' }),
        event({ id: 2, method: 'elicitation/create', params: {} }),
        event({ id: 3, method: 'constructor' }),
        event({ id, result }),
      ];
      res.writeHead(200, SSE).end(frames.join(''));
    });
  const replies = ({ log }: any) =>
    log.slice(1).map(({ body }: any) => [body.id, body.result ?? body.error.code]);

  test('progress and requests are handed over one at a time', async () => {
    const up = await asking();
    const heard: unknown[] = [];
    const onProgress = async (each: unknown) => void heard.push(await sleep(30, each));
    const onRequest = async (each: any) => (
      heard.push(each),
      each.method === 'ping' ? { result: {} } : undefined
    );
    await up.talk(calling({ onProgress, onRequest }), inSession);
    expect(heard).toStrictEqual([
      { progress: 1, message: 'x'.repeat(LIMITS.noteChars) },
      { id: 0, method: 'elicitation/create', params: question },
      { id: 1, method: 'ping', params: {} },
    ]);
    expect(replies(up)).toEqual([
      [1, {}],
      [2, -32602],
      [3, -32601],
    ]);
  });

  test('with nobody to ask, only a ping is answered', async () => {
    const up = await asking();
    await up.talk(calling(), inSession);
    expect(replies(up)).toEqual([
      [0, -32601],
      [1, {}],
      [2, -32601],
      [3, -32601],
    ]);
  });

  test('a listener that throws or hangs ends the request', async () => {
    const up = await asking();
    const fault = new Error('taken back');
    await expect(up.talk(calling({ onProgress: () => Promise.reject(fault) }))).rejects.toBe(fault);
    const error = await refusalOf(up.talk(calling({ onRequest: forever }), { seconds: 0.3 }));
    expect(error.details.cause).toBe('timeout');
  });

  test('progress and requests are bounded', async () => {
    const up = await serve(
      ({ id, method }, res) =>
        method &&
        res.writeHead(200, SSE).end(progress(id).repeat(2000) + event({ id: 1, method: 'ping' }).repeat(200)),
    );
    let count = 0;
    const error = await refusalOf(up.talk(calling({ onProgress: async () => void count++ })));
    expect([error.details.cause, count, up.log.length]).toEqual(['too_many_requests', 1000, 101]);
  });
});

describe('a stream that stops after an event id', () => {
  test.each(['end', 'destroy'])('by %s is resumed from the last whole event', async (stop) => {
    const up = await serve(async ({ verb }, res) => {
      if (verb === 'GET') return res.writeHead(200, SSE).end(event({ id: 7, result }));
      await sleep(50, res.writeHead(200, SSE).write('retry: 10\nid: a\ndata:\n\nid: b\ndata: {"cut'));
      res[stop]();
    });
    expect(await up.talk(calling({ id: 7 }), inSession)).toEqual({ result });
    expect(up.log[1]!.headers).toMatchObject({ 'last-event-id': 'a', 'mcp-session-id': SESSION.id });
  });

  test('may have run, even if the session is gone by then', async () => {
    const up = await serve(({ verb }, res) =>
      verb === 'GET' ? res.writeHead(404).end() : res.writeHead(200, SSE).end('retry: 1\nid: a\ndata:\n\n'),
    );
    await up.talk(async (connection) => {
      const error = await refusalOf(calling()(connection));
      expect([mayHaveRun(error), await isSessionGone(connection, error)]).toEqual([true, false]);
    }, inSession);
  });
});

describe('a failure', () => {
  const SECRET = 'its-own-secret';
  const status =
    (code: number, headers = {}) =>
    (res: any) =>
      res.writeHead(code, headers).end(SECRET);
  const body =
    (text: string, code = 200) =>
    (res: any) =>
      res.writeHead(code).end(text);
  const tooMuch = 'x'.repeat(LIMITS.upstreamResultBytes);

  test.each<[string, (res: any) => unknown, string, boolean]>([
    ['unauthorized', status(401), 'unauthorized', false],
    ['unauthorized', status(403), 'unauthorized', false],
    ['rate_limited', status(429), 'unreachable', false],
    ['wrong_path', status(404), 'invalid', false],
    ['redirect', status(308, { location: `/${SECRET}` }), 'invalid', false],
    ['rejected', body(rpc({ id: 7, error: { code: -32020, message: SECRET } }), 400), 'invalid', false],
    ['rejected', body(rpc({ id: null, error: { code: -32000, message: SECRET } })), 'invalid', true],
    ['outage', status(500), 'unreachable', true],
    ['connection', (res) => res.destroy(), 'unreachable', true],
    ['web_page', body(`<p>${SECRET}`), 'invalid', true],
    ['unanswered', body('', 202), 'invalid', true],
    ['unanswered', body('{"jsonrpc": "2'), 'invalid', true],
    ['too_large', body(rpc({ id: 7, result: { tooMuch } })), 'invalid', true],
    ['too_large', body(`data: ${tooMuch}`), 'invalid', true],
    ['too_much', body(`data: ${tooMuch.slice(1 << 20)}\n\n`.repeat(12)), 'invalid', true],
    ['too_deep', body(`{"id":7,"result":{"a":${'['.repeat(9000)}${']'.repeat(9000)}}}`), 'invalid', true],
  ])('%#: %s is told in our own words', async (cause, answer, diagnosis, hasMaybeRun) => {
    const up = await serve((_, res) => answer(res));
    const error = await refusalOf(up.talk(calling({ id: 7 })));
    expect(error.details).toMatchObject({ upstream: 'up', cause });
    expect(error.code).toBe(cause === 'unauthorized' ? 'upstream_unauthorized' : 'upstream_unavailable');
    expect([diagnose(error).status, mayHaveRun(error), up.log.length]).toEqual([diagnosis, hasMaybeRun, 1]);
    expect(JSON.stringify(error)).not.toContain(SECRET);
    expect(diagnose(error).problem.includes(SECRET)).toBe(cause === 'redirect');
  });

  test('says how long to wait', async () => {
    const up = await serve((_, res) => status(429, { 'retry-after': '7' })(res));
    expect((await refusalOf(up.talk(calling()))).details.retryAfterSeconds).toBe(7);
  });

  test("is the server's own error where a status only carries that", async () => {
    const error = { code: -32021, message: 'Declare it.' };
    const up = await serve(({ id }, res) => body(rpc({ id, error }), 400)(res));
    expect(await up.talk(calling())).toEqual({ error });
  });

  test('by an abort drops the HTTP request, or sends none', async () => {
    const caller = new AbortController();
    let closed: Promise<unknown> | undefined;
    const up = await serve((_, res) => ((closed = once(res, 'close')), caller.abort(), forever()));
    const attempt = () => refusalOf(up.talk(calling(), { signal: caller.signal }));
    expect([mayHaveRun(await attempt()), mayHaveRun(await attempt()), up.log.length]).toEqual([
      true,
      false,
      1,
    ]);
    await closed;
  });
});

test.each([
  [404, 200, true],
  [400, 400, true],
  [400, 404, true],
  [400, 200, false],
  [400, 503, false],
  [500, 400, false],
])('after a %i, and a %i for a ping, the session is gone: %s', async (forCall, forPing, isGone) => {
  const up = await serve(({ id, method }, res) =>
    res
      .writeHead(method === 'ping' ? forPing : forCall)
      .end(method === 'ping' ? rpc({ id, error: { code: -32000 } }) : ''),
  );
  await up.talk(
    async (connection) =>
      expect(await isSessionGone(connection, await refusalOf(calling()(connection)))).toBe(isGone),
    inSession,
  );
});

test('a session is ended once the server no longer has it, or will not say', async () => {
  const statuses = [200, 400, 404, 405, 503];
  const up = await serve((_, res) => res.writeHead(statuses.shift()).end());
  const end = () => up.talk((connection) => connection.endSession(), inSession);
  while (statuses.length > 1) await end();
  expect((await refusalOf(end())).details.status).toBe(503);
});
