import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Webhook } from 'standardwebhooks';
import { expect, it, onTestFinished, vi } from 'vitest';
import { folder } from '../cli/processes.ts';
import { serve, sharedServer } from '../support/server.ts';
import { runExample } from '../examples/run.ts';

it('tells an endpoint that was down', async () => {
  const lines = await runExample('14-webhook.mjs', await sharedServer());
  expect(lines.map((line) => line.replace(/_[0-9a-f]{32}/g, ''))).toEqual([
    'The endpoint was down for the first event, which is tried again after 5 seconds.',
    'The agent `intern` was refused `file.read` on `files/Payroll/salaries`: `no_matching_grant`.',
    'The owner key `key` revoked the grant `grant` of `intern`, with the reason `Too curious`.',
  ]);
});

it('goes on unasked after a restart, with the event whose answer never came', async () => {
  const heard: any[] = [];
  const endpoint = createServer(async (request, response) => {
    heard.push(new Webhook(secret).verify(await text(request), request.headers as Record<string, string>));
    if (heard.length !== 2) response.end();
  });
  await once(endpoint.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void endpoint.close().closeAllConnections());
  const hears = (...subjects: string[]) =>
    vi.waitFor(() => expect(heard.map(({ data }) => data.details.subject)).toEqual(subjects), {
      timeout: 90_000,
    });

  const data = folder();
  let server = await serve({ data });
  onTestFinished(() => server.stop());
  const owner = await server.workspace();
  const url = `http://127.0.0.1:${(endpoint.address() as AddressInfo).port}/`;
  const { secret } = await owner.createWebhook({ url, types: ['agent.create'] });
  for (const id of ['a', 'b', 'c']) await owner.createAgent({ id });
  await hears('a', 'b');
  await server.stop();
  server = await serve({ data });
  await hears('a', 'b', 'b', 'c');
});
