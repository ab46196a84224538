import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import type { ToolJob } from '../../src/tasks/job.ts';
import { advance, followUpRefusal, type Step, withReceipt } from '../../src/tasks/life.ts';

const origin = {
  upstream: 'up',
  upstreamId: 'u',
  tool: 't',
  resource: 'tools/up/t',
  grantId: 'g',
  purpose: 'p',
  argumentsSha256: '',
};
const ending = { receiptId: 'closing', outcomeSha256: '' };
const stepOf = (kind: Step['kind'], ttlMs: number | null = null) =>
  ({ kind, id: kind, origin, handle: 'theirs', status: 'working', issued: [], ttlMs, ending }) as Step;
const after = (...kinds: Step['kind'][]) =>
  kinds.reduce<ToolJob | undefined>((job, kind) => advance(job, stepOf(kind), 0), undefined);

test('a call goes through rounds, becomes a task and closes, and takes a follow-up only where it waits for one', () => {
  const life = ['round', 'retry', 'round', 'retry', 'task', 'progress', 'close'] as const;
  const jobs = life.map((_, index) => after(...life.slice(0, index + 1))!);
  expect(jobs.map((job) => [job.stage, followUpRefusal(job, 0)?.code])).toEqual([
    ['round', undefined],
    ['retry', 'task_unknown'],
    ['round', undefined],
    ['retry', 'task_unknown'],
    ['task', undefined],
    ['task', undefined],
    ['closed', 'task_closed'],
  ]);
  expect([
    after('round', 'retry', 'retry'),
    after('round', 'task'),
    after('task', 'close', 'progress'),
  ]).toEqual([undefined, undefined, undefined]);
});

test('whatever an upstream answers, a closed job stays closed, none outlives its limit, and the meter is the sum of the chain', () => {
  const kind = fc.constantFrom<Step['kind']>('round', 'retry', 'task', 'progress', 'close');
  const move = fc.record({ kind, ttlMs: fc.option(fc.maxSafeNat()), cost: fc.nat(9), waitMs: fc.nat() });
  const holds = (moves: (typeof move extends fc.Arbitrary<infer Move> ? Move : never)[]) => {
    let [job, nowMs, sum, last] = [undefined as ToolJob | undefined, 0, 0, null as string | null];
    for (const [index, { kind, ttlMs, cost, waitMs }] of moves.entries()) {
      const next = advance(job, stepOf(kind, ttlMs), (nowMs += waitMs));
      if (job?.stage === 'closed') expect(next).toBeUndefined();
      if (!next) continue;
      const [linked, claims] = withReceipt(next, { id: String(index), cost, bytes: 0, ms: 0 } as any, nowMs);
      expect([claims.continues, linked.meter.cost]).toEqual([last, (sum += cost)]);
      if (linked.stage === 'task')
        expect(followUpRefusal(linked, linked.createdMs + LIMITS.taskSeconds.open * 1000)?.code).toBe(
          'task_closed',
        );
      [job, last] = [linked, claims.id];
    }
  };
  fc.assert(fc.property(fc.array(move, { maxLength: 30 }), holds), { seed: 1, numRuns: 300 });
});
