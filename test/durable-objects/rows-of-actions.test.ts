// The rows that Cloudflare bills for what an agent does besides messaging on an open session. See rows.test.ts for that.
import { runInDurableObject } from 'cloudflare:test';
import { expect, test, vi } from 'vitest';
import { mayCall, result } from '../mcp/caller.ts';
import { mcp, upstreamOf } from '../mcp/setting.ts';
import { ring, stubOf } from '../support/faults.ts';
import { ack, can, deviceOf, env, sendTo, take, turnOf, workspace } from '../support/world.ts';
import { DAY } from '../transport/support.ts';

async function stage() {
  const w = await workspace();
  await upstreamOf(w, 'up');
  const alice = await w.agent('alice', sendTo('bob'), can('agents', 'spawn'), mayCall('up'));
  const device = await deviceOf(await w.agent('bob'));
  const turn = await turnOf(alice);
  // An upstream's first call also stores its list of tools.
  result(await mcp(turn).call('up__wipe'));
  const ofAgent = (agent: string) =>
    [env.AGENT, env.INBOX].map((namespace) => stubOf(namespace, w.id, agent));
  const objects = [
    ...['alice', 'bob', 'alice.scout'].flatMap(ofAgent),
    ...[env.AUTHORITY, env.DIRECTORY, env.FILES, env.LEDGER].map((namespace) => stubOf(namespace, w.id)),
  ];
  return { w, alice, device, turn, objects };
}

type Action = (world: Awaited<ReturnType<typeof stage>>) => Promise<unknown>;

/** The rows written from an action, alone in its second, until all its events are in the audit log. */
async function rowsOf(action: Action) {
  // The clock stands still, ahead of real time, so that alarms ring only when they are told to.
  let nowMs = Date.now() + DAY;
  vi.spyOn(Date, 'now').mockImplementation(() => nowMs);
  const world = await stage();
  async function settle() {
    for (const _ of [1, 2, 3]) {
      nowMs += 2000;
      for (const object of world.objects) await ring(object);
    }
  }
  await settle();
  const { alarms, queries } = await runInDurableObject(world.objects[0]!, (_, { storage }) => ({
    alarms: vi.spyOn(Object.getPrototypeOf(storage), 'setAlarm'),
    queries: vi.spyOn(Object.getPrototypeOf(storage.sql), 'exec'),
  }));
  await action(world);
  await settle();
  return queries.mock.results.reduce((sum, { value }) => sum + value.rowsWritten, alarms.mock.calls.length);
}

const ACTIONS: Record<string, [rows: number, Action]> = {
  nothing: [0, async () => {}],
  'a turn, opened and closed': [
    11,
    ({ alice }) => turnOf(alice).then((turn) => turn.closeTurn({ id: turn.id })),
  ],
  "a pair's first message": [
    55,
    async ({ w, turn, device, objects }) => {
      const { sessionId } = await turn.send({ to: 'bob', payload: 'hello' });
      objects.unshift(stubOf(env.SESSION, w.id, sessionId));
      await ack(device, await take(device, 1), 'done');
    },
  ],
  'a spawn': [34, ({ turn }) => turn.createAgent({ id: 'scout' })],
  'a tool call': [8, async ({ turn }) => result(await mcp(turn).call('up__wipe'))],
};

test.for(Object.keys(ACTIONS))('the billed rows of %s are as published', async (name) => {
  const [rows, action] = ACTIONS[name]!;
  expect(await rowsOf(action)).toBe(rows);
});
