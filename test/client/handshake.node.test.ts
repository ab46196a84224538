// What a socket's handshake shows to whatever logs it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test, vi } from 'vitest';
import { WebSocket } from 'ws';
import { createClient } from '../../src/client/index.ts';
import { sharedServer } from '../support/server.ts';

const server = await sharedServer();
const { key } = await (await server.workspace()).createAgent({ id: 'worker' });

test('in Node the credential is in Authorization alone', async () => {
  const listener = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void listener.close());
  await once(listener, 'listening');
  const upgrade = once(listener, 'upgrade');
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  (await createClient({ url, credential: key }).openSocket()).addEventListener('error', () => undefined);
  const [{ headers, url: path }, socket] = await upgrade;
  socket.destroy();
  const { authorization, ...others } = headers;
  expect(authorization).toBe(`Bearer ${key}`);
  expect(JSON.stringify([path, others])).not.toContain('lh_');
});

test("with a browser's class, only a ticket is offered", async () => {
  const offered: unknown[] = [];
  class Standard extends WebSocket {
    constructor(url: string, protocols: string[]) {
      super(url, protocols);
      offered.push(...protocols);
    }
  }
  vi.stubGlobal('WebSocket', Standard).stubGlobal('navigator', { userAgent: 'Mozilla/5.0' });
  onTestFinished(() => void vi.unstubAllGlobals());
  const socket = (await server.as(key).openSocket()) as WebSocket;
  await once(socket, 'open');
  socket.close();
  expect(offered).toEqual(['leasehold', expect.stringMatching(/^lh_ticket_/)]);
});
