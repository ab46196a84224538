// In a file of its own, since an object that is still at work would wait for timers too.
import { expect, test, vi } from 'vitest';
import { http } from '../support/world.ts';

test('no more than four requests in a row begin without waiting for a timer', async () => {
  // After a lull, the first four do not wait.
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 60_000);
  const waits = vi.spyOn(scheduler, 'wait');
  for (let n = 0; n < 40; n++) await http('/health');
  expect(waits.mock.calls.filter(([ms]) => ms === 0)).toHaveLength(9);
});
