import { AjvJsonSchemaValidator as NewValidator } from '@modelcontextprotocol/client/validators/ajv';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { AjvJsonSchemaValidator as OldValidator } from '@modelcontextprotocol/sdk/validation/ajv';
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { fitPromptResult, fitResult, fitTool } from '../../src/upstream/fit.ts';
import { compilable } from '../../src/upstream/output-schema.ts';
import { listenWith } from '../mcp/listen.mjs';
import { schemas } from './schemas.ts';

const OLD = '2025-11-25';

test.each<[object, unknown, unknown]>([
  [
    { type: 'array', items: { $ref: '#/$defs/a' }, $defs: { a: { type: 'string' } } },
    ['tea'],
    { result: ['tea'] },
  ],
  [{ anyOf: [{ type: 'object' }, { type: 'null' }] }, { a: 1 }, { result: { a: 1 } }],
  [{ type: 'object', properties: { a: true } }, { a: 1 }, { a: 1 }],
  [{ properties: { a: { $ref: '#/nowhere' } } }, { a: 1 }, { a: 1 }],
])('the old client takes a tool with the output schema %j', async (outputSchema, structuredContent, got) => {
  const tool: any = {
    name: 'run',
    inputSchema: { type: 'object', properties: { a: true, b: false } },
    outputSchema,
  };
  const handler = createMcpHandler(() => {
    const mcp = new McpServer({ name: 'gateway', version: '1' }, { capabilities: { tools: {} } });
    mcp.server.setRequestHandler('tools/list', () => ({ tools: [fitTool(tool, OLD)] }));
    mcp.server.setRequestHandler('tools/call', () =>
      fitResult({ content: [], structuredContent }, OLD, tool),
    );
    return mcp;
  });
  const { url, stop } = await listenWith((request: Request) => handler.fetch(request));
  onTestFinished(stop);
  const client = new Client({ name: 'old', version: '1' });
  await client.connect(new StreamableHTTPClientTransport(new URL(url)));
  expect((await client.listTools()).tools).toHaveLength(1);
  expect((await client.callTool({ name: 'run' })).structuredContent).toEqual(got);
  await client.close();
});

test('a link is text for a revision that has none', () => {
  const link = { type: 'resource_link', uri: 'a://b', name: 'b' };
  const asText = { type: 'text', text: JSON.stringify(link) };
  expect(fitResult({ content: [link] }, '2025-06-18').content).toEqual([link]);
  expect(fitResult({ content: [link] }, '2025-03-26').content).toEqual([asText]);
  expect(fitPromptResult({ messages: [{ role: 'user', content: link }] }, '2025-03-26').messages).toEqual([
    { role: 'user', content: asText },
  ]);
});

test('an output schema that is kept compiles in both official clients', () => {
  const validators = [new OldValidator(), new NewValidator()];
  let kept = 0;
  fc.assert(
    fc.property(schemas(true), schemas(true), (a, other) => {
      const schema = compilable({ $defs: { a: {} }, properties: { a }, ...other });
      if (!schema) return;
      kept++;
      for (const validator of validators) validator.getValidator(schema as any);
    }),
    { seed: 1, numRuns: 600 },
  );
  expect(kept).toBeGreaterThan(100);
});
