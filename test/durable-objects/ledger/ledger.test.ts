import { runInDurableObject } from 'cloudflare:test';
import fc from 'fast-check';
import { afterEach, beforeAll, describe, expect, it, vi } from 'vitest';
import { Blocks } from '../../../durable-objects/ledger/blocks.ts';
import { Ledger } from '../../../durable-objects/ledger/ledger.ts';
import { PAGE } from '../../../durable-objects/ledger/search.ts';
import { Database } from '../../../durable-objects/storage/database.ts';
import { verifyAudit } from '../../../src/client/verify-audit.ts';
import type { AuditEvent } from '../../../src/contract/audit.ts';
import { timeText } from '../../../src/contract/fields.ts';
import { alarmOf, hasStorage, intercept, ring, skip, sql } from '../../support/faults.ts';
import { http, refused, workspace, type Workspace } from '../../support/world.ts';
import { DAY, eventsOf, exportOf, feed, jwks, ledgerOf, many, quietWorkspace } from './log.ts';

const MINUTE = 60_000;

// A fault or a clock must be gone before the next `beforeAll`.
afterEach(() => void vi.restoreAllMocks());

describe('an empty log', () => {
  it('answers empty lists, zeros and an export that verifies, and makes no storage but to log that export', async () => {
    intercept(Ledger, 'append', () => null);
    const w = await workspace();
    expect(await w.listAudit({ agent: 'alice' })).toEqual({ items: [], next: null });
    expect(await w.getStats()).toMatchObject({ total: 0, kinds: { route: 0 }, buckets: [] });
    await refused(w.listAudit({ after: 'x' }), 'invalid_request');
    expect(await hasStorage(ledgerOf(w))).toBe(false);
    const text = await exportOf(w);
    expect(await verifyAudit(text, await jwks())).toMatchObject({ ok: true, events: 0 });
    expect(await verifyAudit(text.split('\n')[0]!, await jwks())).toMatchObject({ ok: false, line: 2 });
  });
});

describe('a log of many blocks', () => {
  const startMs = Math.floor(Date.now() / MINUTE) * MINUTE - 300 * MINUTE;
  const agents = ['a', 'a.b', 'a-b', 'ab'];
  const odd = ['" OR *', 'NEAR(a b)', '日本語', "'; --", '\\'];
  let w: Workspace;
  let all: AuditEvent[];

  beforeAll(async () => {
    w = await quietWorkspace();
    const events = many(2000, (n) => ({
      // Every so often one arrives hours late.
      atMs: startMs + (n % 97 === 0 ? 0 : n * 7000),
      agent: agents[Math.floor(n / 150) % 4],
      sessionId: `ses_${n % 7}`,
      messageId: n % 400 === 0 ? odd[n / 400] : `msg_${n}`,
      ...(n % 10 === 1 && ({ outcome: 'refused', kind: 'route', code: 'route_moved' } as const)),
      ...(n % 10 === 2 &&
        ({ outcome: 'ended', code: 'route_moved', details: { subject: 'ab', agent: 'a' } } as const)),
      ...(n === 3 &&
        ({ outcome: 'refused', kind: 'authority', code: 'no_matching_grant', count: 50 } as const)),
      ...(n === 4 && ({ outcome: 'refused', kind: 'unavailable', code: 'authority_unresolved' } as const)),
    }));
    for (let from = 0; from < events.length; from += 333) await feed(w, events.slice(from, from + 333));
    all = await eventsOf(w);
  });

  it('numbers its events from 1 without a gap', () => {
    expect(all.map(({ seq }) => seq)).toEqual(many(2001, (n) => n + 1));
  });

  it('answers any mix of filters as a scan of the whole would, in either order and across pages', async () => {
    const time = fc.integer({ min: -10, max: 310 }).map((minutes) => timeText(startMs + minutes * MINUTE));
    const filters = {
      agent: fc.constantFrom(...agents),
      sessionId: fc.constantFrom('ses_1', 'ses_2', 'ses_none'),
      outcome: fc.constantFrom('refused', 'ended'),
      code: fc.constant('route_moved' as const),
      since: time,
      until: time,
    };
    const property = fc.asyncProperty(
      fc.record(filters, { requiredKeys: [] }),
      fc.constantFrom('asc', 'desc'),
      fc.constantFrom(37, 200),
      async (query, order, limit) => {
        const { since = '0', until = '9', ...exact } = query;
        const expected = all
          .filter((event) => event.at >= since && event.at <= until)
          .filter((event) => Object.entries(exact).every(([name, value]) => event[name as 'agent'] === value))
          .map(({ seq }) => seq);
        const found = await eventsOf(w, { ...query, order, limit });
        expect(found.map(({ seq }) => seq)).toEqual(order === 'asc' ? expected : expected.reverse());
      },
    );
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });

  it.each(odd)('takes %s as text and not as syntax', async (messageId) => {
    expect(await eventsOf(w, { messageId })).toMatchObject([{ messageId }]);
  });

  it('tells the agent that was acted on from the one that acted', async () => {
    expect(await eventsOf(w, { subject: 'ab' })).toHaveLength(200);
    expect(await eventsOf(w, { subject: 'a' })).toEqual([]);
  });

  it('reads only the blocks that an index names, and the open one', async () => {
    expect((await sql(ledgerOf(w), 'SELECT 1 FROM blocks')).length).toBeGreaterThan(5);
    const reads = vi.spyOn(Blocks.prototype, 'linesOf');
    await w.listAudit({ messageId: 'msg_777' });
    expect(reads).toHaveBeenCalledTimes(2);
    await w.listAudit({ until: timeText(startMs - 1) });
    expect(reads).toHaveBeenCalledTimes(3);
  });

  it('answers a short page, and loses nothing, when a search would read too many blocks', async () => {
    const { blocks } = PAGE;
    Object.assign(PAGE, { blocks: 2 });
    try {
      expect((await w.listAudit({ limit: 1000 })).items.length).toBeLessThan(1000);
      expect(await eventsOf(w)).toEqual(all);
      expect(await eventsOf(w, { order: 'desc' })).toEqual(all.toReversed());
    } finally {
      Object.assign(PAGE, { blocks });
    }
  });

  it('counts route refusals, denials and outages apart, a flood by its count, and an ending as no refusal', async () => {
    expect(await w.getStats()).toMatchObject({
      total: 2050,
      outcomes: { allowed: 1599, refused: 251, ended: 200 },
      kinds: { route: 200, authority: 50, unavailable: 1, flow: 0 },
      codes: { route_moved: 200, no_matching_grant: 50 },
      types: { test: 2049, 'workspace.create': 1 },
      bucket: 'hour',
    });
  });

  it('counts by the minute, with the empty minutes too', async () => {
    const [since, until] = [timeText(startMs + 200 * MINUTE), timeText(startMs + 259 * MINUTE)];
    const { bucket, buckets } = await w.getStats({ since, until });
    const minutes = many(60, (n) => timeText(startMs + (200 + n) * MINUTE));
    const totalIn = (at: string) => all.filter((event) => event.at.startsWith(at.slice(0, 16))).length;
    expect(bucket).toBe('minute');
    expect(buckets).toMatchObject(minutes.map((at) => ({ at, total: totalIn(at) })));
    await refused(w.getStats({ since: '2001-01-01T00:00:00Z', bucket: 'minute' }), 'invalid_request');
  });

  it.each([
    [0, 0],
    [5, 5],
    [5, 6],
    [700, 1400],
    [1999, 2001],
  ])('exports the events after %i through %i by themselves', async (after, through) => {
    const verdict = await verifyAudit(await exportOf(w, `?after=${after}&through=${through}`), await jwks());
    expect(verdict).toMatchObject({ ok: true, after, through, events: through - after });
  });

  it.each(['after=2003', 'through=2003', 'after=9&through=8', 'after=-1', 'from=1'])(
    'refuses an export of %s',
    async (query) => {
      expect((await http(`/v1/audit/export?${query}`, { token: w.token })).status).toBe(400);
    },
  );
});

describe('cost', () => {
  async function rowsWritten(shipments: number, messagesEach: number) {
    const w = await quietWorkspace();
    return runInDurableObject(ledgerOf(w), (ledger, { storage }) => {
      const exec = vi.spyOn(storage.sql, 'exec');
      for (let cursor = 1; cursor <= shipments; cursor++) {
        const events = many(messagesEach, () => ({
          messageId: crypto.randomUUID(),
          traceId: crypto.randomUUID(),
        })).flatMap((ids) =>
          ['send', 'dispatch', 'ack'].map((type) => ({ ...ids, type, outcome: 'allowed', atMs: Date.now() })),
        );
        (ledger as Ledger).append('session/s', [{ cursor, events: JSON.stringify(events) }]);
      }
      return (
        exec.mock.results.reduce((rows, { value }) => rows + value.rowsWritten, 0) /
        (shipments * messagesEach)
      );
    });
  }

  it('is a fraction of a row for each message of a busy session', async () => {
    expect(await rowsWritten(10, 100)).toBeLessThan(0.25);
  });

  it('is under three rows for a message that is shipped by itself', async () => {
    expect(await rowsWritten(300, 1)).toBeLessThan(3);
  });
});

describe('pruning', () => {
  it('sleeps until the oldest events are due, drops them, and leaves the rest verifiable', async () => {
    const w = await quietWorkspace();
    await feed(
      w,
      many(700, () => ({ agent: 'old' })),
    );
    expect(await alarmOf(ledgerOf(w))).toBeGreaterThan(Date.now() + 89 * DAY);
    skip(60 * DAY);
    await feed(
      w,
      many(400, () => ({ agent: 'new' })),
    );
    const before = await verifyAudit(await exportOf(w), await jwks());
    skip(29 * DAY);
    await ring(ledgerOf(w));
    expect(await eventsOf(w)).toHaveLength(1102);

    skip(2 * DAY);
    await ring(ledgerOf(w));
    expect(await eventsOf(w, { agent: 'old' })).toEqual([]);
    expect(await eventsOf(w, { agent: 'new' })).toHaveLength(400);
    expect(await w.getStats()).toMatchObject({ total: 401 });
    const earlier = before.ok ? before.checkpoint : '';
    expect(await verifyAudit(await exportOf(w), await jwks(), { earlier })).toMatchObject({
      ok: true,
      after: 701,
      through: 1102,
    });
    expect(JSON.parse(await exportOf(w, '?after=3'))).toMatchObject({
      error: { details: { prunedThrough: 701 } },
    });
  });

  it('has no alarm and no rows once all is pruned, and then chains on from where it was', async () => {
    const w = await quietWorkspace();
    await feed(
      w,
      many(700, () => ({})),
    );
    skip(91 * DAY);
    await ring(ledgerOf(w));
    expect(await alarmOf(ledgerOf(w))).toBeNull();
    for (const table of ['blocks', 'block_terms', 'periods', 'sources'])
      expect(await sql(ledgerOf(w), `SELECT 1 FROM ${table}`)).toEqual([]);
    await feed(w, [{}]);
    expect(await verifyAudit(await exportOf(w), await jwks())).toMatchObject({
      ok: true,
      after: 701,
      events: 1,
    });
  });

  it('keeps events for AUDIT_DAYS', async () => {
    const w = await quietWorkspace();
    await runInDurableObject(
      ledgerOf(w),
      (ledger: any) => void (ledger.env = { ...ledger.env, AUDIT_DAYS: '2' }),
    );
    await feed(w, [{}]);
    skip(2 * DAY + 1000);
    await ring(ledgerOf(w));
    expect(await eventsOf(w)).toEqual([]);
  });

  it('drops young events, and no more than it must, when the log nears the size of an object', async () => {
    const w = await quietWorkspace();
    await feed(
      w,
      many(2000, () => ({})),
    );
    const real = Object.getOwnPropertyDescriptor(Database.prototype, 'bytes')!.get!;
    vi.spyOn(Database.prototype, 'bytes', 'get').mockImplementation(function (this: Database) {
      return real.call(this) + this.mostBytes - 500_000;
    });
    await feed(w, [{}]);
    await ring(ledgerOf(w));
    await vi.waitFor(
      async () => expect((await w.listAudit({ limit: 1 })).items[0]?.seq).toBeGreaterThan(1),
      60_000,
    );
    const verdict = await verifyAudit(await exportOf(w), await jwks());
    expect(verdict).toMatchObject({ ok: true, through: 2002 });
    expect(verdict.ok && verdict.events).toBeGreaterThan(500);
  });
});
