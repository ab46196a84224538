// An object takes only so many calls a second, so these counts are what a workspace's capacity is estimated from.
import { expect, test, vi } from 'vitest';
import { Inbox } from '../../durable-objects/inbox/inbox.ts';
import { mayCall, result } from '../mcp/caller.ts';
import { mcp, setting } from '../mcp/setting.ts';
import { recordCalls } from '../support/calls.ts';
import { ack, can, deviceOf, sendTo, take, turnOf } from '../support/world.ts';
import { meter, pass, SECOND, sessionStub, stopClock, upTo } from '../transport/support.ts';

const TIMES = 10;

/** Counts the calls within a workspace, by the class called. */
function countCalls(workspaceId: string) {
  const { calls } = recordCalls();
  return (times = 1) => {
    const own = calls.filter(({ name }) => name.startsWith(workspaceId));
    const byClass = Object.entries(Object.groupBy(own, ({ binding }) => binding));
    return Object.fromEntries(byClass.map(([binding, each]) => [binding, each!.length / times]));
  };
}

async function scene() {
  stopClock();
  const { w } = await setting();
  const alice = await w.agent('alice', sendTo('bob'), mayCall('up'), can('files', 'read'));
  const limited = await w.agent('limited');
  await w.createGrant({
    subject: 'limited',
    capabilities: [sendTo('bob'), mayCall('up')],
    constraints: { maxUses: 1000 },
  });
  await w.putFile({ path: 'plan', content: 'Ship.' });
  const [turn, device] = [await turnOf(alice), await deviceOf(await w.agent('bob'))];
  const notices = meter(Inbox, 'notice');
  const deliver = async (sender: typeof turn | typeof alice) => {
    const before = notices.length;
    await sender.send({ to: 'bob', payload: 1 });
    // A poll that comes before the notice has to wait, which takes two calls more.
    await vi.waitUntil(() => notices.length > before, { timeout: 30_000, interval: 1 });
    await ack(device, (await device.receive({ waitSeconds: 30 })).items, 'done');
  };
  const call = async (caller: { token: string }) => result(await mcp(caller).call('up__echo'));
  return { w, alice, limited, turn, device, deliver, call };
}

type Work = (given: Awaited<ReturnType<typeof scene>>) => Promise<unknown>;
const MESSAGE = { AGENT: 1, SESSION: 3, INBOX: 3 };

test.for<[string, Work, object]>([
  ['a message under a turn', ({ deliver, turn }) => deliver(turn), MESSAGE],
  ['a message with a bare key', ({ deliver, alice }) => deliver(alice), MESSAGE],
  [
    'a message with a bare key and a use limit',
    ({ deliver, limited }) => deliver(limited),
    { ...MESSAGE, AUTHORITY: 2 },
  ],
  ['a tool call with a bare key', ({ call, alice }) => call(alice), { AGENT: 2 }],
  [
    'a tool call with a bare key and a use limit',
    ({ call, limited }) => call(limited),
    { AGENT: 3, AUTHORITY: 2 },
  ],
  ['a file read under a turn', ({ turn }) => turn.getFile({ path: 'plan' }), { AGENT: 1, FILES: 1 }],
  ['opening a turn', ({ alice }) => alice.openTurn(), { AGENT: 2, AUTHORITY: 2 }],
])('the calls for %s, once warm', async ([, work, expected]) => {
  const given = await scene();
  // A copy is read in the background, and that read may be held up until the runtime next looks at its timers.
  for (const _ of upTo(5)) await work(given).then(() => scheduler.wait(1));
  const counted = countCalls(given.w.id);
  for (const _ of upTo(TIMES)) await work(given);
  expect(counted(TIMES)).toEqual(expected);
});

test('in 20 busy seconds, a session ships its events 20 times and reports twice', async () => {
  const { w, turn, device, deliver } = await scene();
  const session = sessionStub(w, (await turn.send({ to: 'bob', payload: 0 })).sessionId);
  await ack(device, await take(device, 1), 'done');
  await pass(SECOND, session);
  const counted = countCalls(w.id);
  for (const _ of upTo(20)) {
    await deliver(turn);
    await pass(SECOND, session);
  }
  expect(counted()).toMatchObject({ LEDGER: 20, DIRECTORY: 2 });
});
