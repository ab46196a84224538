import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { skip } from '../support/faults.ts';
import { http, workspace } from '../support/world.ts';

const PACE_MS = 300;

beforeEach(() => {
  const { seconds } = LIMITS.bodyPace;
  Object.assign(LIMITS.bodyPace, { seconds: PACE_MS / 1000 });
  onTestFinished(() => void Object.assign(LIMITS.bodyPace, { seconds }));
});

/** A body of so many pieces, with a pause before each. Unless it ends, it then falls silent. */
function pieces(count: number, bytes: number, pauseMs: number, ends = false) {
  let left = count;
  return new ReadableStream({
    async pull(controller) {
      if (left-- <= 0) return ends ? controller.close() : undefined;
      await scheduler.wait(pauseMs);
      controller.enqueue(new Uint8Array(bytes).fill(32));
    },
  });
}

/** Only a hang takes this long. */
const answered = (response: Promise<Response>) =>
  Promise.race([response, scheduler.wait(20_000)]) as Promise<Response>;

test.for([
  ['of a stated size', () => pieces(1, 10, 0), { 'content-length': '100' }],
  ['of no stated size', () => pieces(1, 10, 0), {}],
  ['but for a byte now and then', () => pieces(100, 1, PACE_MS / 10, true), {}],
] as const)('a body that stalls, %s, is refused and stores nothing', async ([, body, headers]) => {
  const w = await workspace();
  const response = await answered(
    http('/v1/files/a.txt', { method: 'PUT', token: w.token, body: body(), headers }),
  );
  expect(await response?.json()).toMatchObject({
    error: { code: 'invalid_request', message: expect.stringContaining('stalled') },
  });
  expect((await w.listFiles()).items).toEqual([]);
});

test('a body that stalls does not hold back the refusal of its credential', async () => {
  const response = await answered(
    http('/v1/messages', { method: 'POST', token: 'made-up', body: pieces(1, 10, 0) }),
  );
  expect(response?.status).toBe(401);
});

test('a slow body that keeps coming may take longer than any one wait', async () => {
  Object.assign(LIMITS.bodyPace, { seconds: 30 });
  const { token } = await workspace();
  let left = 3;
  const slow = {
    async pull(controller: ReadableStreamDefaultController) {
      await scheduler.wait(5);
      skip(20_000);
      return left-- > 0 ? controller.enqueue(new Uint8Array(LIMITS.bodyPace.bytes)) : controller.close();
    },
  };
  const body = new ReadableStream(slow, { highWaterMark: 0 });
  expect((await http('/v1/files/a.bin', { method: 'PUT', token, body })).status).toBe(201);
});
