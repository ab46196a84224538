import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { diagnose, mayHaveRun } from '../../src/upstream/failures.ts';
import { probe } from '../../src/upstream/probe.ts';
import { forever, rpc, serve, SSE } from './server.ts';
import { refusalOf } from './talking.ts';

const MODERN = {
  supportedVersions: ['2026-07-28'],
  capabilities: { prompts: {} },
  instructions: 'Be brief.',
};
const status = (code: number) => (res: any) => res.writeHead(code).end('No.');
const probing = (up: Awaited<ReturnType<typeof serve>>) => up.talk((connection) => probe(connection, {}));

/** It shakes hands, whatever it does with `server/discover`. */
const serving = (discover: (res: any, id: unknown) => unknown) =>
  serve(({ method, id }, res) => {
    if (method === 'server/discover') return discover(res, id);
    res.setHeader('mcp-session-id', 'fresh');
    return { protocolVersion: '2025-06-18', capabilities: { tools: {} } };
  });

test('a 2026 server is asked once', async () => {
  const up = await serving(() => MODERN);
  const offers = { tools: false, resources: false, prompts: true, completions: false };
  expect(await probing(up)).toEqual({
    info: { isModern: true, hasTasks: false, offers, instructions: 'Be brief.' },
  });
  expect(up.said()).toEqual(['server/discover']);
});

test.each<[unknown, (res: any, id: unknown) => unknown]>([
  ...[400, 404, 405, 406, 422, 500, 501, 202, 200].map((code): [number, any] => [code, status(code)]),
  ['an error', (res, id) => res.end(rpc({ id, error: { code: -32601, message: '' } }))],
  ['an error with no id', (res) => res.end(rpc({ id: null, error: { code: -32600, message: '' } }))],
  ['an empty result', () => ({})],
  ['a closed stream', (res) => res.writeHead(200, SSE).end()],
  ['a silent stream', (res) => res.writeHead(200, SSE).flushHeaders()],
  ['silence', forever],
])('a 2025 server may turn discovery away with %s', async (_how, discover) => {
  const up = await serving(discover);
  expect(await probing(up)).toMatchObject({
    info: { isModern: false },
    session: { id: 'fresh', version: '2025-06-18' },
  });
  expect(up.log.find(({ method }) => method === 'notifications/initialized')!.headers['mcp-session-id']).toBe(
    'fresh',
  );
});

test.each([401, 403, 429, 502, 503, 504, 307, 'lost'])('%s downgrades nothing', async (code) => {
  const up = await serving(typeof code === 'number' ? status(code) : (res) => res.destroy());
  expect([mayHaveRun(await refusalOf(probing(up))), up.said()]).toEqual([false, ['server/discover']]);
});

test.each([
  ['one 500', status(500)],
  ['a slow start', () => sleep(1300, MODERN)],
])('a server of both revisions stays at 2026 after %s', async (_how, first) => {
  const answers = [first];
  const up = await serving((res) => answers.pop()?.(res) ?? MODERN);
  await up.talk(async (connection) => {
    expect([(await probe(connection, {})).info.isModern, connection.session]).toEqual([true, undefined]);
  });
  expect(up.said().at(-1)).toBe('DELETE');
});

test('an owner is told of a wrong path, the old transport and a dead port', async () => {
  const lost = await serve((_, res) => status(404)(res));
  const old = await serve(({ verb }, res) =>
    verb === 'GET' ? res.writeHead(200, SSE).write('event: endpoint\ndata: /messages\n\n') : status(405)(res),
  );
  const problemOf = async (up: typeof old) => diagnose(await refusalOf(probing(up))).problem;
  expect(await problemOf(lost)).toContain('no MCP endpoint');
  expect(await problemOf(old)).toContain('HTTP+SSE');
  lost.stop();
  expect(await problemOf(lost)).toContain('host and port');
});
