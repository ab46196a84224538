// Cloudflare bills each row written, index entries, deletes and alarms included. This counts them as it does.
import { runInDurableObject } from 'cloudflare:test';
import { expect, test, vi } from 'vitest';
import { ring, stubOf } from '../support/faults.ts';
import { ack, env, take, workspace } from '../support/world.ts';

const DAY_MS = 86_400_000;

/** The rows billed for each message, from its send until its delivery and its audit events have been removed. */
async function rowsPerMessage(perSecond: number, { batched = false } = {}) {
  // The clock stands still, ahead of real time, so that alarms ring only when they are told to.
  let nowMs = Date.now() + DAY_MS;
  vi.spyOn(Date, 'now').mockImplementation(() => nowMs);
  const w = await workspace();
  const { turn, device, sessionId } = await w.pair();
  const objects = [
    stubOf(env.SESSION, w.id, sessionId),
    stubOf(env.INBOX, w.id, 'bob'),
    ...['alice', 'bob'].map((agent) => stubOf(env.AGENT, w.id, agent)),
    ...[env.AUTHORITY, env.DIRECTORY, env.LEDGER].map((namespace) => stubOf(namespace, w.id)),
  ];
  async function pass(ms: number, among = objects) {
    nowMs += ms;
    for (const object of among) await ring(object);
  }
  await w.renewSession({ id: sessionId, expiresAt: new Date(nowMs + 300 * DAY_MS).toISOString() });
  await pass(2000);
  await pass(10_000);
  const [session, ledger] = [objects[0]!, objects.at(-1)!];

  const storage = await runInDurableObject(objects[0]!, (_, { storage }) => ({
    alarms: vi.spyOn(Object.getPrototypeOf(storage), 'setAlarm'),
    queries: vi.spyOn(Object.getPrototypeOf(storage.sql), 'exec'),
  }));
  for (let sent = 0; sent < perSecond; sent += batched ? perSecond : 1) {
    const messages = Array.from({ length: batched ? perSecond : 1 }, () => ({ payload: 'x'.repeat(1022) }));
    await turn.sendBatch({ sessionId, messages });
    await ack(device, await take(device, messages.length), 'done');
    nowMs += (1000 * messages.length) / perSecond;
  }
  await pass(2000);
  await pass(8 * DAY_MS, [session]);
  await pass(90 * DAY_MS, [ledger]);

  const rows = storage.queries.mock.results.reduce((sum, { value }) => sum + value.rowsWritten, 0);
  const billed = rows + storage.alarms.mock.calls.length;
  expect((await w.listDeliveries({ sessionId })).items).toEqual([]);
  expect((await w.listAudit({ sessionId })).items).toEqual([]);
  return billed / perSecond;
}

// Audit events are shipped once a second, so a message that has its second to itself bears that cost alone.
test.for([
  { traffic: '100 a second in batches', perSecond: 100, batched: true, rows: 9.3 },
  { traffic: '100 a second, one at a time', perSecond: 100, batched: false, rows: 13.9 },
  { traffic: '10 a second, one at a time', perSecond: 10, batched: false, rows: 14.6 },
  { traffic: 'a single message', perSecond: 1, batched: false, rows: 22 },
])('a delivered message bills $rows rows: $traffic', async ({ perSecond, batched, rows }) => {
  // To within half a row: the search index of the log varies a little with the random ids.
  expect(await rowsPerMessage(perSecond, { batched })).toBeCloseTo(rows, 0);
});
