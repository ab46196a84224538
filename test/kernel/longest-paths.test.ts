import { expect, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { can, refused, workspace } from '../support/world.ts';

test.for([
  ['bytes', 'é'.repeat(LIMITS.pathBytes / 2), 'x'],
  ['segments', Array(LIMITS.pathSegments).fill('a').join('/'), '/a'],
] as const)('a path of the most %s can be granted, and a longer one cannot', async ([, path, more]) => {
  const w = await workspace();
  const resource = `files/${path}`;
  await w.putFile({ path, content: 'far down' });
  const reader = await w.agent('reader', can(resource, 'read', 'list', 'search'));
  expect(await reader.getFile({ path })).toMatchObject({ path });
  expect((await reader.listFiles()).items).toMatchObject([{ path }]);
  expect(JSON.stringify(await reader.search({ query: 'far' }))).toContain(path);
  expect(await w.explain({ agent: 'reader', resource, action: 'read' })).toMatchObject({ allowed: true });
  await refused(w.grant('reader', [can(resource + more, 'read')]), 'too_large');
});
