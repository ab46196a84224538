import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Agent } from '../../../durable-objects/agent/agent.ts';
import { intercept } from '../../support/faults.ts';
import { type As, deviceOf, env, refused, turnOf, workspace } from '../../support/world.ts';
import { SECOND, stopClock, upTo } from '../../transport/support.ts';
import { spawner } from './support.ts';

// An object reads the limit when it is made. One agent's burst is then 30, and its family's 60.
const { AGENT_RATE_LIMIT } = env;
beforeEach(() => void ((env.AGENT_RATE_LIMIT = 6), stopClock()));
afterEach(() => void (env.AGENT_RATE_LIMIT = AGENT_RATE_LIMIT));

async function family(size: number) {
  const w = await workspace();
  const boss = await spawner(w);
  const children = [];
  for (const n of upTo(size)) children.push(await boss.spawn(`c${n}`));
  return { w, boss, children };
}

/** Has each call until it is refused. */
async function exhaust(callers: As[], call: (caller: As) => Promise<unknown>) {
  const served = [];
  for (const caller of callers) {
    let count = 0;
    while (
      await call(caller).then(
        () => true,
        ({ code }) => void expect(code).toBe('rate_limited'),
      )
    )
      count++;
    served.push(count);
  }
  return served;
}

test('spawned agents share one rate, which leaves their founder and other families alone', async () => {
  const { w, boss, children } = await family(4);
  const stranger = await (await spawner(w, 'other')).spawn('c');
  const served = await exhaust(children, (child) => child.getReach());
  expect(served[0]).toBe(30);
  expect(served[3]).toBeLessThan(10);

  const { message, details } = await refused(children[3]!.getReach(), 'rate_limited');
  expect(message).toContain('spawned under boss are together past 12 requests a second');
  await refused(boss.spawn('fresh'), 'rate_limited');
  await stranger.getReach();
  await boss.haltAgent({ id: children[0]!.id });

  vi.mocked(Date.now).mockReturnValue(Date.now() + Number(details.retryAfterMs));
  await children[3]!.getReach();
  vi.mocked(Date.now).mockReturnValue(Date.now() + 5 * SECOND);
  await boss.spawn('fresh');
});

test('they share one rate for receiving too', async () => {
  const { children } = await family(4);
  const devices = await Promise.all(children.map((child) => deviceOf(child)));
  const served = await exhaust(devices, (device) => device.receive({}));
  expect([served[0], served[3]! < 10]).toEqual([30, true]);
});

test("no request waits for the founder's object", async () => {
  const { w, children } = await family(1);
  await w.agent('bob');
  let [isAsked, isOver] = [false, false];
  intercept(Agent, 'chargeFamily', async (proceed) => {
    isAsked = true;
    while (!isOver) await scheduler.wait(10);
    return proceed();
  });
  const faults = vi.spyOn(console, 'error');
  await (await turnOf(children[0]!)).send({ to: 'bob', payload: 1 });
  expect([isAsked, faults.mock.calls]).toEqual([true, []]);
  isOver = true;
});
