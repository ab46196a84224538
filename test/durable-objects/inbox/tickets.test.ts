import { expect, test } from 'vitest';
import { LIMITS } from '../../../src/contract/limits.ts';
import { skip, sql } from '../../support/faults.ts';
import { as, http, refused, workspace } from '../../support/world.ts';
import { eventually, inboxStub } from '../../transport/support.ts';

/** A handshake as a browser makes it. */
async function offer(secret: string) {
  const headers = { upgrade: 'websocket', 'sec-websocket-protocol': `leasehold, ${secret}` };
  const { status, webSocket } = await http('/v1/inbox/socket', { headers });
  const heard: (string | number)[] = [];
  webSocket?.addEventListener('message', ({ data }) => void heard.push(JSON.parse(data).message.payload));
  webSocket?.addEventListener('close', ({ code }) => void heard.push(code));
  webSocket?.accept();
  return { status, heard };
}

test.for(['device', 'bob'] as const)(
  'a ticket of the %s opens a socket, which ends with that credential',
  async (who) => {
    const w = await workspace();
    const pair = await w.pair();
    const [used, kept] = [await pair[who].createSocketTicket(), await pair[who].createSocketTicket()];
    const { heard } = await offer(used.ticket);
    await pair.turn.send({ to: 'bob', payload: 'hello' });
    await eventually(() => expect(heard).toEqual(['hello']));
    await w.revokeKey({ id: pair.bob.keyId });
    await eventually(() => expect(heard).toEqual(['hello', 4401]));
    expect((await offer(kept.ticket)).status).toBe(401);
  },
);

test('a ticket works once, for 30 seconds, and for nothing else', async () => {
  const { device } = await (await workspace()).pair();
  const [{ ticket }, late] = [await device.createSocketTicket(), await device.createSocketTicket()];
  for (const each of [ticket, ticket.replace('lh_ticket_', 'lh_device_')]) {
    await refused(as(each).receive(), 'invalid_credential');
    await refused(as(each).createSocketTicket(), 'invalid_credential');
  }
  const race = await Promise.all([offer(ticket), offer(ticket)]);
  expect(race.map(({ status }) => status).sort()).toEqual([101, 401]);
  skip(30_000);
  expect((await offer(late.ticket)).status).toBe(401);
  expect((await offer(device.token)).status).toBe(101);
});

test('unused tickets do not pile up', async () => {
  const w = await workspace();
  const { device } = await w.pair();
  for (let count = 0; count <= LIMITS.socketsPerAgent; count++) await device.createSocketTicket();
  expect(await sql(inboxStub(w), 'SELECT hash FROM tickets')).toHaveLength(LIMITS.socketsPerAgent);
});
