import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { sharedTimer } from '../../src/upstream/waiting.ts';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const never = new Promise<never>(() => undefined);

test('quick waits share one timer, and leave none behind', async () => {
  const { wait, end } = sharedTimer();
  const waits = [wait(5000, Promise.resolve(1)), wait(25_000, Promise.resolve(undefined))];
  expect(vi.getTimerCount()).toBe(1);
  expect(await Promise.all(waits)).toEqual([1, undefined]);
  await expect(wait(5000, Promise.reject(new Error('failed')))).rejects.toThrow('failed');
  end();
  expect(vi.getTimerCount()).toBe(0);
});

test.for([
  { beginsMs: 0, ms: 50 },
  { beginsMs: 400, ms: 1000 },
  { beginsMs: 400, ms: 5000 },
  { beginsMs: 3000, ms: 5000 },
  { beginsMs: 0, ms: 5000, ends: true },
])('each wait keeps its own deadline: %j', async ({ beginsMs, ms, ends }) => {
  const { wait, end } = sharedTimer();
  await vi.advanceTimersByTimeAsync(beginsMs);
  const late = vi.fn(() => 'late');
  const waiting = wait(ms, never, late);
  if (ends) end();
  await vi.advanceTimersByTimeAsync(ms - 1);
  expect(late).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1);
  expect(await waiting).toBe('late');
});
