// What depends on workerd: integers that are kept as digits, and streams. The upstream stands behind a fake `fetch`.
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import { expect, test, vi } from 'vitest';
import { parseJson } from '../../src/contract/json.ts';
import { readCallAnswer } from '../../src/upstream/answers.ts';
import { flawInArguments } from '../../src/upstream/arguments.ts';
import { fitResult, fitTool } from '../../src/upstream/fit.ts';
import { mirroredArguments } from '../../src/upstream/headers.ts';
import { listTools } from '../../src/upstream/lists.ts';
import { envelopeOf } from '../../src/upstream/requests.ts';
import { calling, talkAt } from './talking.ts';

const BIG = '9007199254740993';
const talk = talkAt('http://127.0.0.1/mcp');
const answering = (result: string) =>
  vi
    .spyOn(globalThis, 'fetch')
    .mockImplementation(
      async (_, init) => new Response(`{"id":"${JSON.parse(init!.body as string).id}","result":${result}}`),
    );

test.each(['2025-11-25', '2026-07-28'])(
  'a big integer gets through the server SDK whole under %s',
  async (version) => {
    const schema = `{"type":"object","properties":{"id":{"maximum":${BIG}}}}`;
    answering(
      `{"structuredContent":${BIG},"tools":[{"name":"run","inputSchema":${schema},"outputSchema":{"maximum":${BIG}}}]}`,
    );
    const { tools } = await talk((connection) => listTools(connection, {}));
    const answer: any = await talk(async (connection) =>
      readCallAnswer(connection, await calling()(connection)),
    );
    const handler = createMcpHandler(() => {
      const mcp = new McpServer({ name: 'gateway', version: '1' }, { capabilities: { tools: {} } });
      mcp.server.setRequestHandler('tools/list', () => ({
        tools: tools.map((tool) => fitTool(tool, version)),
      }));
      mcp.server.setRequestHandler('tools/call', () => fitResult(answer.shown, version, tools[0]));
      return mcp;
    });
    for (const method of ['tools/list', 'tools/call']) {
      const params = { name: 'run', ...(version > '2026' && { _meta: envelopeOf({}) }) };
      const headers = {
        accept: 'application/json, text/event-stream',
        'content-type': 'application/json',
        'mcp-protocol-version': version,
        'mcp-method': method,
        'mcp-name': 'run',
      };
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params });
      const text = await (
        await handler.fetch(new Request('http://127.0.0.1/mcp', { method: 'POST', headers, body }))
      ).text();
      expect(text).toContain(`:${BIG}`);
      expect(text).not.toContain('rawJSON');
    }
  },
);

test('a big integer is an integer in arguments, and is never refused for its rounding', () => {
  const args: any = parseJson(`{"id":${BIG}}`);
  const flawUnder = (id: string) =>
    flawInArguments(parseJson(`{"inputSchema":{"properties":{"id":${id}}}}`) as any, args);
  for (const schema of [
    '{"type":"integer"}',
    '{"exclusiveMinimum":9007199254740992}',
    `{"const":${BIG}}`,
    '{"not":{"const":9007199254740992}}',
    '{"multipleOf":3}',
  ])
    expect(flawUnder(schema)).toBeUndefined();
  expect(flawUnder('{"maximum":5}')).toBe('id must be at most 5');
  expect(flawUnder('{"type":"object"}')).toBe('id must be an object, not a number');
  expect(mirroredArguments({ properties: { id: { 'x-mcp-header': 'Id' } } }, args)).toEqual([
    ['Mcp-Param-Id', BIG],
  ]);
});

test('a hundred large answers are read in turn', async () => {
  const piece = new Uint8Array(32 * 1024).fill(0x78);
  const encode = (text: string) => new TextEncoder().encode(text);
  const held = { now: 0, most: 0 };
  function* pieces() {
    yield encode('{"id":1,"result":{"text":"');
    for (let count = 0; count < 32; count++) {
      held.most = Math.max(held.most, (held.now += piece.length));
      yield piece;
    }
    yield encode('"}}');
  }
  vi.spyOn(globalThis, 'fetch').mockImplementation(async () => {
    const source = pieces();
    const pull = async (controller: ReadableStreamDefaultController) => {
      await scheduler.wait(1);
      const { done, value } = source.next();
      return done ? controller.close() : controller.enqueue(value);
    };
    return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }));
  });
  const read = async () => {
    const length = await talk(
      async (connection) => String((await calling({ id: 1 })(connection)).result!.text).length,
    );
    held.now -= length;
    return length;
  };
  expect(await Promise.all(Array.from({ length: 100 }, read))).toEqual(Array(100).fill(2 ** 20));
  expect(held.most).toBeLessThan(24 * 2 ** 20);
});
