import type { Hono } from 'hono';
import { SOCKET } from '../contract/inbox.ts';
import { refuseField } from '../contract/operation.ts';
import { OPERATIONS } from '../contract/operations.ts';
import { fromTicket } from '../crypto/tickets.ts';
import { perform } from '../kernel/perform.ts';
import { refusalAnswer } from '../web/answers.ts';
import { type HttpEnv, incomingOf } from '../web/incoming.ts';
import { readQuery } from './request.ts';

export function routeSocket(app: Hono<HttpEnv>): void {
  app.get(OPERATIONS.openSocket.path, async (c) => {
    // A browser cannot set headers on a socket, so it offers a ticket as a second subprotocol. A token works too.
    const offered = (c.req.header('sec-websocket-protocol') ?? '').split(',').map((name) => name.trim());
    const incoming = incomingOf(c);
    const token = incoming.token ?? fromTicket(offered.find((name) => name !== SOCKET.subprotocol) ?? '');
    const result = await perform('openSocket', { ...incoming, token }, () => {
      if (c.req.header('upgrade')?.toLowerCase() !== 'websocket')
        refuseField('Upgrade', 'must be "websocket"');
      return readQuery(c, OPERATIONS.openSocket);
    });
    if (!result.ok) return refusalAnswer(result.error);
    const headers = offered.includes(SOCKET.subprotocol)
      ? { 'sec-websocket-protocol': SOCKET.subprotocol }
      : undefined;
    return new Response(null, { status: 101, webSocket: result.value as WebSocket, headers });
  });
}
