// Many tests go on as soon as `ring` returns, so it must not return while an alarm's work is under way.
import { runInDurableObject } from 'cloudflare:test';
import { beforeEach, expect, test } from 'vitest';
import { stopClock } from '../transport/support.ts';
import { ring, stubOf } from './faults.ts';
import { env, workspace } from './world.ts';

beforeEach(stopClock);

test.each([
  { when: 'is on its way to its handler', handlerInMs: 50, jobMs: 0, isDamaged: false },
  { when: 'has left a slow job running', handlerInMs: 0, jobMs: 300, isDamaged: false },
  {
    when: 'is on its way, beside a job that cannot say when it is due',
    handlerInMs: 50,
    jobMs: 0,
    isDamaged: true,
  },
])('ring waits for an alarm that $when', async ({ handlerInMs, jobMs, isDamaged }) => {
  const stub = stubOf(env.AUTHORITY, (await workspace()).id);
  let runs = 0;
  const job = {
    name: 'test',
    dueMs: () => (runs > 0 ? null : 1),
    run: () => scheduler.wait(jobMs).then(() => void runs++),
  };
  const damaged = { name: 'damaged', dueMs: () => JSON.parse('damaged'), run: () => undefined };
  await runInDurableObject(stub, async (instance: any, state) => {
    instance.alarmJobs = () => (isDamaged ? [damaged, job] : [job]);
    // As the runtime does it: storage shows no alarm from the moment that one is taken.
    await state.storage.deleteAlarm();
    state.waitUntil(scheduler.wait(handlerInMs).then(() => instance.alarm()));
  });
  await ring(stub);
  expect(runs).toBe(1);
});
