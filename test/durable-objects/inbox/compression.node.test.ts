import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Miniflare } from 'miniflare';
import { expect, onTestFinished, test } from 'vitest';
import { WebSocket } from 'ws';
import { DECLARED } from '../../../src/cli/local-server.ts';
import { createClient } from '../../../src/client/index.ts';
import { SECRETS } from '../../support/server.ts';

test('a socket declines the compression that a client offers', async () => {
  const contents = readFileSync(new URL('../../../dist/worker.js', import.meta.url), 'utf8');
  // Directly, since Miniflare's own Worker in front would negotiate for itself.
  const miniflare = new Miniflare({
    ...DECLARED,
    modules: [{ type: 'ESModule', path: 'worker.js', contents }],
    bindings: SECRETS,
    host: '127.0.0.1',
    unsafeDirectSockets: [{ host: '127.0.0.1' }],
    cf: false,
  });
  onTestFinished(() => miniflare.dispose());
  const url = (await miniflare.unsafeGetDirectURL()).origin;
  const as = (credential: string) => createClient({ url, credential });
  const owner = as((await as(SECRETS.ADMIN_KEY).createWorkspace({ name: 'test' })).ownerKey);
  const { key } = await owner.createAgent({ id: 'reviewer' });

  const socket = new WebSocket(`${url.replace('http', 'ws')}/v1/inbox/socket`, ['leasehold', key], {
    perMessageDeflate: true,
  });
  onTestFinished(() => socket.terminate());
  await once(socket, 'open');
  expect(socket.extensions).toBe('');
});
