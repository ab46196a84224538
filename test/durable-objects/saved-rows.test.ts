// Ways in which a message bills fewer rows, and what must hold in spite of them.
import { runInDurableObject } from 'cloudflare:test';
import { expect, test } from 'vitest';
import { Inbox } from '../../durable-objects/inbox/inbox.ts';
import { Session } from '../../durable-objects/session/session.ts';
import { ring, skip, sql } from '../support/faults.ts';
import { ack, sendTo, take, workspace } from '../support/world.ts';
import {
  eventually,
  inboxStub,
  meter,
  pass,
  payloads,
  restart,
  SECOND,
  sendMany,
  sessionStub,
  stopClock,
  upTo,
} from '../transport/support.ts';
import { DAY, eventsOf, feed, ledgerOf, many, quietWorkspace } from './ledger/log.ts';

test('mail goes out in the order accepted, and expires on time, whatever the order of its expiries', async () => {
  stopClock();
  const w = await workspace();
  const { turn, device, sessionId } = await w.pair();
  for (const [payload, ttlSeconds] of [600, 60, 900, 300, 900, 30, 1200].entries())
    await turn.send({ sessionId, payload, ttlSeconds });
  await pass(61 * SECOND, sessionStub(w, sessionId));
  expect(payloads([...(await take(device, 2)), ...(await take(device, 3))])).toEqual([0, 2, 3, 4, 6]);
});

test('a dispatch and an ack read the same rows whatever the backlog', async () => {
  stopClock();
  const w = await workspace();
  const { turn, device, sessionId } = await w.pair();
  const costs = [meter(Session, 'dispatch'), meter(Session, 'acknowledge')];
  async function readsAfter(count: number) {
    await sendMany(turn, sessionId, count);
    await ack(device, await take(device, 1), 'done');
    return costs.map((each) => each.at(-1)!.read);
  }
  await readsAfter(100);
  const withFew = await readsAfter(100);
  expect(await readsAfter(1000)).toEqual(withFew);
});

/** A session that has just been emptied several times in a row, so that the inbox leaves its stored flag up. */
async function busySession() {
  stopClock();
  const w = await workspace();
  const { turn, device, sessionId } = await w.pair();
  for (const payload of [1, 2, 3]) {
    await turn.send({ sessionId, payload });
    await ack(device, await take(device, 1), 'done');
  }
  return { w, device, send: (payload: string) => turn.send({ sessionId, payload }) };
}

test('a busy session is not asked while it is empty, and once if the inbox has forgotten that', async () => {
  const { w, device, send } = await busySession();
  const pulls = meter(Session, 'dispatch');
  await device.receive();
  expect(pulls).toHaveLength(0);
  await restart(inboxStub(w));
  for (const _ of [1, 2]) await device.receive();
  expect(pulls).toHaveLength(1);
  await send('later');
  expect(payloads(await take(device, 1))).toEqual(['later']);
});

test("a busy session's notice outlives the inbox's memory", async () => {
  const { w, device, send } = await busySession();
  const notices = meter(Inbox, 'notice');
  await send('kept');
  await eventually(() => expect(notices).toMatchObject([{ written: 1 }]));
  await restart(inboxStub(w));
  expect(payloads((await device.receive()).items)).toEqual(['kept']);
});

test('a busy session overtakes no other', async () => {
  const { w, device, send } = await busySession();
  const carol = await w.agent('carol', sendTo('bob'));
  const notices = meter(Inbox, 'notice');
  await carol.send({ to: 'bob', payload: 'first' });
  await eventually(() => expect(notices.length).toBeGreaterThan(0));
  const before = notices.length;
  await send('second');
  await eventually(() => expect(notices.length).toBeGreaterThan(before));
  expect(payloads([...(await take(device, 1)), ...(await take(device, 1))])).toEqual(['first', 'second']);
});

test('an inbox keeps its queue in order as it gains and loses its index', async () => {
  stopClock();
  const w = await workspace();
  const { turn, device, sessionId } = await w.pair();
  const open = async () => (await w.openSession({ from: 'alice', to: 'bob' })).id;
  const isIndexed = async () =>
    (await sql(inboxStub(w), "SELECT 1 FROM sqlite_master WHERE name = 'sessions_flagged'")).length > 0;
  const notices = meter(Inbox, 'notice');
  async function queue(ids: string[]) {
    for (const id of ids) {
      const before = notices.length;
      await turn.send({ sessionId: id, payload: id });
      await eventually(() => expect(notices.length).toBeGreaterThan(before));
    }
  }

  const ids = [await open(), sessionId, await open()];
  await queue(ids);
  expect(await isIndexed()).toBe(false);
  for (const _ of upTo(14)) ids.push(await open());
  await queue(ids.slice(3));
  expect(await isIndexed()).toBe(true);
  for (const id of ids.splice(4)) await w.revokeSession({ id });
  expect(await isIndexed()).toBe(false);
  for (const id of ids) expect(payloads(await take(device, 1))).toEqual([id]);
});

test.for(['open', 'sealed', 'dropped'])('a shipment is taken once, though its block is %s', async (fate) => {
  const w = await quietWorkspace();
  const ledger = ledgerOf(w);
  const events = JSON.stringify([{ type: 'test', outcome: 'allowed', atMs: Date.now(), agent: 'once' }]);
  const ship = () => Promise.resolve(ledger.append('session/one', [{ cursor: 7, events }]));
  await ship();
  await feed(
    w,
    many(fate === 'sealed' ? 700 : 1, () => ({})),
  );
  if (fate === 'dropped') {
    await runInDurableObject(ledger, (it: any) => void (it.env = { ...it.env, AUDIT_DAYS: '2' }));
    await feed(w, [{}]);
    skip(3 * DAY);
    await ring(ledger);
  }
  await ship();
  expect(await eventsOf(w, { agent: 'once' })).toHaveLength(fate === 'dropped' ? 0 : 1);
});
