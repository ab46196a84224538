import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/contract/limits.ts';
import { DeliveryState } from '../../src/contract/messages.ts';
import { advance, elapse, isReady, type Progress, type Step, tallyOf } from '../../src/transport/delivery.ts';
import {
  asOf,
  type SessionTerms,
  type Lease,
  letsMailOut,
  statusOf,
  withTerms,
  withRoute,
} from '../../src/transport/lease.ts';

const SEEDED = { seed: 20260503, numRuns: 400 };

describe('a delivery', () => {
  const FINAL = ['runtime_acked', 'failed', 'revoked'];
  const QUEUED: Progress = {
    state: 'queued',
    attempts: 0,
    strikes: 0,
    retries: 0,
    dueMs: null,
    ackMs: 0,
    holder: null,
    expiresMs: 5_000_000,
    firstDispatchedMs: null,
    finishedMs: null,
    reason: null,
  };
  const DISPATCH: Step = { type: 'dispatch', ackMs: 1000, holder: 'socket' };

  const often = (weight: number, ...steps: Step[]) => ({ weight, arbitrary: fc.constantFrom(...steps) });
  const step = fc.oneof(
    often(30, DISPATCH),
    often(
      40,
      { type: 'received' },
      { type: 'started' },
      { type: 'unavailable' },
      { type: 'release' },
      { type: 'busy', delayMs: 500 },
    ),
    often(1, { type: 'done' }, { type: 'failed', reason: 'no' }, { type: 'revoke', reason: 'route_moved' }),
  );
  const life = fc.array(
    fc.record({ step, waitMs: fc.constantFrom(0, 0, 999, 1000, 300_000), held: fc.boolean() }),
    { maxLength: 80, size: 'max' },
  );

  /** Every change in some life, whether a step or time made it. */
  function forEachChange(
    check: (
      before: Progress,
      after: Progress,
      nowMs: number,
      cause: Step | { type: 'time'; held: boolean },
    ) => void,
  ) {
    fc.assert(
      fc.property(life, (events) => {
        let [progress, nowMs] = [QUEUED, 0];
        for (const { step, waitMs, held } of events) {
          const aged = elapse(progress, held, (nowMs += waitMs));
          check(progress, aged, nowMs, { type: 'time', held });
          progress = advance(aged, step, nowMs) ?? aged;
          check(aged, progress, nowMs, step);
        }
      }),
      SEEDED,
    );
  }

  test('reaches all nine states and every way of failing', () => {
    const reached = new Set<string | null>();
    forEachChange((_, after) => void reached.add(after.state).add(after.reason));
    expect([...reached]).toEqual(
      expect.arrayContaining([...DeliveryState.options, 'attempt_limit', 'expired']),
    );
  });

  test('never changes once final, and can be revoked from every other state', () => {
    forEachChange((before, after, nowMs) => {
      if (FINAL.includes(before.state) && after !== before) expect(after).toEqual(before);
      const revoked = advance(after, { type: 'revoke', reason: 'route_moved' }, nowMs);
      if (revoked?.state !== (FINAL.includes(after.state) ? undefined : 'revoked')) expect.fail(after.state);
    });
  });

  test('is never stuck: it is final, ready, or has a time ahead of it', () => {
    forEachChange((_, after, nowMs) => {
      const isFinal = FINAL.includes(after.state);
      const ways = [
        isFinal && after.finishedMs !== null,
        isReady(after),
        after.dueMs !== null && after.dueMs > nowMs,
      ];
      if (ways.filter(Boolean).length !== 1 || (!isFinal && after.expiresMs <= nowMs))
        expect.fail(JSON.stringify(after));
    });
  });

  test('is dispatched only while waiting, and from then on is never counted as stopped', () => {
    forEachChange((before, after, _, cause) => {
      if (after === before) return;
      expect(after.attempts - before.attempts).toBe(Number(cause.type === 'dispatch'));
      if (cause.type === 'dispatch')
        expect(before.state).toMatch(/^(queued|queued_busy|runtime_unavailable)$/);
      if (after.attempts > 0)
        expect(tallyOf(after)).toBe(FINAL.includes(after.state) ? 'delivered' : 'exposed');
      else expect(tallyOf(after)).toBe(FINAL.includes(after.state) ? undefined : 'stopped');
    });
  });

  test('nears the attempt limit only when a device took it and let it down', () => {
    forEachChange((before, after, _, cause) => {
      if (after === before) return;
      const hadAnswered = before.state === 'device_acked' || before.state === 'runtime_pending';
      const missedDeadline =
        cause.type === 'time' && !cause.held && hadAnswered && after.reason !== 'expired';
      expect(after.strikes - before.strikes).toBe(Number(cause.type === 'unavailable' || missedDeadline));
      expect(after.reason === 'attempt_limit').toBe(after.strikes === LIMITS.attempts);
    });
  });
});

describe('a lease', () => {
  const BORN: Lease = {
    id: 'session',
    from: 'alice',
    to: 'bob',
    openedBy: 'agent',
    collaborationId: null,
    collaborationExpiresMs: null,
    createdMs: 0,
    expiresMs: 100,
    approved: false,
    held: false,
    sealed: false,
    ending: null,
    revision: 0,
    route: null,
  };

  /** What a directory might decide, in order: approval and the first ending stand. */
  const charters = fc
    .array(
      fc.constantFrom<Partial<SessionTerms>>(
        { approved: true },
        { approved: true },
        { held: true },
        { held: false },
        { expiresMs: 50 },
        { expiresMs: 500 },
        { ending: { way: 'revoked', atMs: 1 }, sealed: true },
      ),
      { minLength: 1 },
    )
    .map((changes) => {
      let charter: SessionTerms = BORN;
      return changes.map((change) => (charter = { ...charter, ...change, revision: charter.revision + 1 }));
    });
  const shuffled = <T>(items: T[]) => fc.shuffledSubarray(items, { minLength: items.length });
  const routeOf = (epoch: number) => ({ device: `device-${epoch}`, runtime: 'default', epoch });

  test('comes to the newest charter, in whatever order and however often they arrive', () => {
    fc.assert(
      fc.property(
        charters.chain((all) => fc.tuple(fc.constant(all.at(-1)!), shuffled([...all, ...all]))),
        ([newest, arrivals]) => {
          const { ending, sealed, revision } = newest;
          expect(arrivals.reduce(withTerms, BORN)).toMatchObject(
            ending ? { ending, sealed, revision } : newest,
          );
        },
      ),
      SEEDED,
    );
  });

  test('keeps its first ending and its first route, and lets mail out only to the newest device it has heard of', () => {
    const news = fc
      .tuple(charters, fc.array(fc.integer({ min: 1, max: 3 })))
      .chain(([all, epochs]) => shuffled<SessionTerms | number>([...all, ...epochs]));
    const statuses = new Set<string>();
    fc.assert(
      fc.property(news, (arrivals) => {
        let [lease, nowMs, highest] = [BORN, 0, 0];
        for (const arrival of arrivals) {
          const before = lease;
          lease = asOf(lease, (nowMs += 10));
          // Only an approved session registers with an inbox, so only that hears of routes.
          if (typeof arrival === 'number' && lease.approved) highest = Math.max(highest, arrival);
          lease =
            typeof arrival === 'number'
              ? withRoute(lease, routeOf(arrival), nowMs)
              : withTerms(lease, arrival);
          lease = asOf(lease, nowMs);

          statuses.add(statusOf(lease));
          if (before.ending) expect([lease.ending, lease.route]).toEqual([before.ending, before.route]);
          if (before.route) expect(lease.route).toEqual(before.route);
          const isOpen = lease.approved && !lease.held && !lease.ending && highest > 0;
          expect(letsMailOut(lease)).toBe(isOpen);
          if (isOpen) expect([lease.route?.epoch, nowMs < lease.expiresMs]).toEqual([highest, true]);
        }
      }),
      SEEDED,
    );
    expect([...statuses].sort()).toEqual(['active', 'expired', 'moved', 'pending', 'revoked']);
  });
});
