import { expect, test } from 'vitest';
import { listPrompts, listResources, listResourceTemplates, listTools } from '../../src/upstream/lists.ts';
import { rpc, serve } from './server.ts';
import { refusalOf } from './talking.ts';

/** Without HTTP, which thousands of pages would make slow. */
function listing(page: (cursor: any) => object) {
  const request = async (_method: string, { cursor }: any) => ({ result: page(cursor) });
  return listTools({ name: 'up', request } as any, {});
}
const mirrored = (name: string, properties: object) => ({
  name,
  inputSchema: { type: 'object', properties },
});

test('a thousand pages are read, from an empty cursor on', async () => {
  const { tools } = await listing((cursor) => {
    const at = cursor === undefined ? 0 : Number(cursor) + 1;
    return { tools: [{ name: `t${at}` }], nextCursor: at === 999 ? null : String(at || '') };
  });
  expect(tools).toHaveLength(1000);
});

test('a repeated cursor ends a list, and one without end is refused', async () => {
  expect((await listing(() => ({ tools: [{ name: 'a' }], nextCursor: 'same' }))).tools).toHaveLength(1);
  const many = Array.from({ length: 1001 }, (_, at) => ({ name: `t${at}` }));
  for (const page of [
    (cursor = '') => ({ tools: [], nextCursor: `${Number(cursor) + 1}` }),
    () => ({ tools: many }),
  ])
    expect((await refusalOf(listing(page))).details.cause).toBe('long_list');
});

test('odd tools are repaired, and only those that must be are left out', async () => {
  const header = { type: 'string', 'x-mcp-header': 'Region' };
  const { tools, skipped } = await listing(() => ({
    tools: [
      {
        name: 'nulls',
        description: null,
        outputSchema: null,
        icons: [5],
        annotations: { title: 'T', readOnlyHint: 'yes' },
        _meta: { 'leasehold/x': 1 },
      },
      { name: 'loose', inputSchema: { properties: { a: null, b: true }, required: ['a', 5] } },
      { name: 'deep', inputSchema: { a: JSON.parse('['.repeat(200) + ']'.repeat(200)) } },
      mirrored('header', { a: header }),
      null,
      { name: '..' },
      mirrored('twice', { a: header, b: { ...header, 'x-mcp-header': 'region' } }),
      mirrored('number', { a: { ...header, type: 'number' } }),
      mirrored('spaced', { a: { ...header, 'x-mcp-header': 'a b' } }),
      mirrored('nested', { a: { items: header } }),
      { name: 'task', execution: { taskSupport: 'required' } },
    ],
  }));
  expect(tools).toStrictEqual([
    { name: 'deep', inputSchema: { type: 'object' } },
    mirrored('header', { a: header }),
    { name: 'loose', inputSchema: { type: 'object', properties: { a: {}, b: true }, required: ['a'] } },
    { name: 'nulls', inputSchema: { type: 'object' }, icons: [], annotations: { title: 'T' }, _meta: {} },
  ]);
  expect(skipped.map(({ name }) => name)).toEqual([
    null,
    '..',
    'twice',
    'number',
    'spaced',
    'nested',
    'task',
  ]);
});

test('the other lists keep their valid entries, and are empty where there is no such method', async () => {
  const up = await serve(({ id, method }, res) => {
    if (method === 'resources/list') return { resources: [{ uri: 'a://b', size: null }, { name: 'no uri' }] };
    if (method === 'prompts/list')
      return { prompts: [{ name: 'p', arguments: [{ name: 'a', required: null }, 1] }, {}] };
    return res.writeHead(404).end(rpc({ id, error: { code: -32601, message: '' } }));
  });
  expect(await up.talk(listResources)).toStrictEqual([{ uri: 'a://b', name: 'a://b' }]);
  expect(await up.talk(listPrompts)).toStrictEqual([{ name: 'p', arguments: [{ name: 'a' }] }]);
  expect(await up.talk(listResourceTemplates)).toEqual([]);
});
