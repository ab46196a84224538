import type { RequestListener } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { boundedFetch } from '../../src/upstream/bounded-fetch.ts';
import { listen } from '../mcp/listen.mjs';

const LOCAL = { ALLOW_LOOPBACK_UPSTREAMS: 'true' };
const BOUNDS = { seconds: 60, mostBytes: 10 };

async function serving(handler: RequestListener) {
  const { url, stop } = await listen(handler);
  onTestFinished(stop);
  return url;
}

test('a body is read up to its limit, or not at all', async () => {
  const url = await serving((request, response) =>
    response.end('x'.repeat(Number(request.url!.split('?')[1]))),
  );
  expect(await (await boundedFetch(LOCAL, `${url}?10`, BOUNDS)).text()).toHaveLength(10);
  await expect(boundedFetch(LOCAL, `${url}?11`, BOUNDS)).rejects.toMatchObject({ reason: 'too_large' });
  expect(await (await boundedFetch(LOCAL, `${url}?11`, { seconds: 60 })).text()).toBe('');
});

test('a body that stalls runs out of time, and a dropped connection is told apart', async () => {
  const stalling = await serving((_, response) => response.write('x'));
  await expect(boundedFetch(LOCAL, stalling, { ...BOUNDS, seconds: 0.05 })).rejects.toMatchObject({
    reason: 'timeout',
  });
  const dropping = await serving((_, response) => response.destroy());
  await expect(boundedFetch(LOCAL, dropping, BOUNDS)).rejects.toMatchObject({ reason: 'connection' });
});

test('neither a redirect nor an address that no upstream may have is visited', async () => {
  const heard: unknown[] = [];
  const url = await serving(
    (request, response) => (heard.push(request.url), response.writeHead(307, { location: '/next' }).end()),
  );
  expect((await boundedFetch(LOCAL, url, BOUNDS)).status).toBe(307);
  await expect(boundedFetch({}, url, BOUNDS)).rejects.toMatchObject({ reason: 'address' });
  expect(heard).toEqual(['/mcp']);
});
