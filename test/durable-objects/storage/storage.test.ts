import { runInDurableObject } from 'cloudflare:test';
import fc from 'fast-check';
import { beforeEach, describe, expect, test, vi } from 'vitest';
import { BATCH, eachRow } from '../../../durable-objects/storage/batches.ts';
import { Cell } from '../../../durable-objects/storage/cell.ts';
import { Database } from '../../../durable-objects/storage/database.ts';
import { type Deliver, MOST_AT_ONCE } from '../../../durable-objects/storage/outbox.ts';
import { awaitObject } from '../../../durable-objects/remote.ts';
import type { AlarmJob } from '../../../durable-objects/storage/schedule.ts';
import { StoredObject } from '../../../durable-objects/storage/stored-object.ts';
import { TAIL_CHARS, Unshipped } from '../../../durable-objects/storage/unshipped.ts';
import type { JournalEntry } from '../../../src/contract/events.ts';
import { refusal, refuse } from '../../../src/contract/refusals.ts';
import { sql, stubOf } from '../../support/faults.ts';
import { env, refused, workspace } from '../../support/world.ts';
import { DAY, HOUR, pass, restart, SECOND, sessionStub, stopClock, upTo } from '../../transport/support.ts';

beforeEach(stopClock);

/** Runs a test on the real storage of an object that has none of its own. */
const withStorage = (run: (state: DurableObjectState) => unknown) => () =>
  runInDurableObject(
    stubOf(env.SESSION, 'storage', crypto.randomUUID()),
    async (_, state) => void (await run(state)),
  );

const fail = (): never => {
  throw new Error('injected');
};

/** The least that an object can be, with its insides showing. A second one on the same storage is a restart. */
class Probe extends StoredObject {
  deliver: Deliver<number> = () => Promise.resolve();
  extra: AlarmJob[] = [];
  readonly outbox = this.openOutbox<number>((effect) => this.deliver(effect));
  readonly database = this.db;
  readonly write = (work: () => unknown) => this.transaction({ evenIfEmpty: true }, work);
  readonly patiently = (work: () => unknown, alarmSlackMs: number) =>
    this.transaction({ alarmSlackMs }, work);

  constructor(state: DurableObjectState) {
    super(state, env, { name: 'probe', schema: [], whenAbsent: refusal('not_found', 'Absent.') });
  }

  queue(count: number, prefix = 'key/') {
    this.write(() => upTo(count).forEach((n) => this.outbox.add(prefix + n, n)));
  }

  /** Lets time run to the alarm and rings it as the runtime does. Says how long that took, or null if none was set. */
  async nextRing() {
    const dueMs = await this.ctx.storage.getAlarm();
    if (dueMs === null) return null;
    const waitMs = Math.max(0, dueMs - Date.now());
    await pass(waitMs);
    await this.ctx.storage.deleteAlarm();
    await this.alarm();
    return waitMs;
  }

  async rings(count: number) {
    const waits = [];
    for (const _ of upTo(count)) waits.push(await this.nextRing());
    return waits;
  }

  protected alarmJobs() {
    return [this.outbox, ...this.extra];
  }
}

describe('a schema', () => {
  const V1 = ['CREATE TABLE notes (text TEXT)'];
  const V2 = [...V1, 'ALTER TABLE notes ADD COLUMN pinned INTEGER DEFAULT 0'];

  function created({ storage }: DurableObjectState) {
    const db = new Database(storage, { notes: V1 });
    db.transaction(() => db.create());
    db.run("INSERT INTO notes VALUES ('kept')");
    return db;
  }

  test(
    'is made by the first write that is not refused',
    withStorage((state) => {
      const probe = new Probe(state);
      expect(probe.write(() => refuse('conflict', 'No.'))).toMatchObject({ ok: false });
      expect([probe.database.exists, new Probe(state).database.exists]).toEqual([false, false]);
      probe.write(() => undefined);
      expect([probe.database.exists, new Probe(state).database.exists]).toEqual([true, true]);
    }),
  );

  test(
    'is brought forward once, keeping its rows',
    withStorage((state) => {
      created(state);
      for (const _ of upTo(2))
        expect(new Database(state.storage, { notes: V2 }).all('SELECT * FROM notes')).toEqual([
          { text: 'kept', pinned: 0 },
        ]);
    }),
  );

  test(
    'is left as it was if a step fails',
    withStorage((state) => {
      created(state);
      expect(() => new Database(state.storage, { notes: [...V2, 'NOT SQL'] })).toThrow('syntax error');
      expect(new Database(state.storage, { notes: V1 }).all('SELECT * FROM notes')).toEqual([
        { text: 'kept' },
      ]);
    }),
  );

  test(
    'from a newer release is refused by name',
    withStorage((state) => {
      created(state);
      new Database(state.storage, { notes: V2 });
      expect(() => new Database(state.storage, { notes: V1 })).toThrow('the notes schema is at version 2');
    }),
  );

  test('from a newer release makes its object unavailable', async () => {
    const w = await workspace();
    const { turn, sessionId } = await w.pair();
    await sql(sessionStub(w, sessionId), 'UPDATE schema_versions SET version = version + 1');
    await restart(sessionStub(w, sessionId));
    await refused(turn.send({ sessionId, payload: 1 }), 'unavailable');
  });
});

describe('cells', () => {
  /** Two cells of a new object, and a count of the rows written since. */
  function twoCells(state: DurableObjectState) {
    const { database: db, write } = new Probe(state);
    write(() => undefined);
    const exec = vi.spyOn(state.storage.sql, 'exec');
    const written = () => exec.mock.results.reduce((rows, { value }) => rows + value.rowsWritten, 0);
    const stored = () => ['a', 'b'].map((name) => new Cell(new Probe(state).database, name).get());
    return { db, a: new Cell<number>(db, 'a'), b: new Cell<number>(db, 'b'), written, stored };
  }

  test(
    'bill one row for a transaction, and none if it changes nothing',
    withStorage((state) => {
      const { db, a, b, written, stored } = twoCells(state);
      for (const _ of upTo(2)) db.transaction(() => [a.set(0), a.set(1), b.set(2)]);
      expect([written(), stored()]).toEqual([1, [1, 2]]);
    }),
  );

  test(
    'roll back with their transaction, in memory as in storage, at any depth',
    withStorage((state) => {
      const { db, a, b, stored } = twoCells(state);
      db.transaction(() => {
        a.set(1);
        expect(() => db.transaction(() => [b.set(1), fail()])).toThrow('injected');
      });
      expect(() => db.transaction(() => [db.transaction(() => a.set(2)), fail()])).toThrow('injected');
      expect([a.get(), b.get()]).toEqual([1, undefined]);
      expect(stored()).toEqual([1, undefined]);
    }),
  );

  test(
    'store a note with the next write, even if a rollback comes between',
    withStorage((state) => {
      const { db, a, b, stored } = twoCells(state);
      a.note(1);
      expect(() => db.transaction(fail)).toThrow('injected');
      expect([a.get(), stored()]).toEqual([1, [undefined, undefined]]);
      b.set(2);
      expect(stored()).toEqual([1, 2]);
    }),
  );
});

test('unshipped events reach the ledger once and in order, through restarts, rollbacks and lost answers', () => {
  const move = fc.oneof(
    fc.record({ add: fc.integer({ min: 1, max: 7 }), rollsBack: fc.boolean() }),
    fc.constantFrom('ship', 'hear the answer', 'restart'),
  );
  const holds = (moves: (typeof move extends fc.Arbitrary<infer Move> ? Move : never)[]) =>
    withStorage((state) => {
      new Probe(state).write(() => undefined);
      const open = (db = new Probe(state).database) => ({
        db,
        queue: new Unshipped(db),
        sent: [] as JournalEntry[],
      });
      let source = open();
      let committed = 0;
      const ledger = { cursor: 0, taken: [] as number[] };
      for (const each of [...moves, 'ship', 'hear the answer'] as const) {
        if (each === 'restart') source = open();
        else if (each === 'hear the answer') source.queue.removeThrough(source.sent.at(-1)?.cursor ?? 0);
        else if (each === 'ship') {
          for (const { cursor, events } of (source.sent = source.queue.read())) {
            if (cursor > ledger.cursor) ledger.taken.push(...JSON.parse(events).map(({ atMs }: any) => atMs));
            ledger.cursor = Math.max(ledger.cursor, cursor);
          }
        } else {
          const events = upTo(each.add).map(
            (n) => ({ type: 'x'.repeat(TAIL_CHARS / 8), outcome: 'allowed', atMs: committed + n }) as const,
          );
          const add = () => source.db.transaction(() => [source.queue.add(events), each.rollsBack && fail()]);
          if (each.rollsBack) expect(add).toThrow('injected');
          else committed += (add(), each.add);
        }
      }
      expect([ledger.taken, source.queue.oldestMs()]).toEqual([upTo(committed), null]);
    })();
  return fc.assert(fc.asyncProperty(fc.array(move, { maxLength: 40, size: 'max' }), holds), {
    seed: 1,
    numRuns: 60,
  });
});

test(
  'a large event moves to the table at once, and so never swells the row of cells',
  withStorage((state) => {
    const { database: db, write } = new Probe(state);
    const queue = new Unshipped(db);
    for (const type of ['small', 'x'.repeat(100_000)])
      write(() => queue.add([{ type, outcome: 'allowed', atMs: 1 }]));
    expect(db.number('SELECT length(json) FROM cells')).toBeLessThan(TAIL_CHARS);
    expect(queue.read().flatMap(({ events }) => JSON.parse(events))).toHaveLength(2);
  }),
);

describe('a batch', () => {
  test(
    'stops at its bytes, but always takes one row',
    withStorage(({ storage }) => {
      const sizes = (most: number) =>
        new Database(storage, {}).batch<{ value: number }>(
          most,
          (row) => row.value,
          "SELECT value FROM json_each('[5, 5, 5]')",
        );
      expect([1, 10, 14, 15].map((most) => sizes(most).length)).toEqual([1, 2, 2, 3]);
    }),
  );

  test(
    'reads its query to the end, so that no cursor holds the write-ahead log',
    withStorage(({ storage }) => {
      const exec = vi.spyOn(storage.sql, 'exec');
      new Database(storage, {}).batch(1, () => 5, "SELECT value FROM json_each('[1, 2, 3, 4]')");
      expect(exec.mock.results.at(-1)!.value.next().done).toBe(true);
    }),
  );

  test(
    'rolls back one bad row, sets it aside and goes on',
    withStorage(({ storage }) => {
      const db = new Database(storage, {});
      db.run('CREATE TABLE handled (n INTEGER)');
      const setAside = vi.fn();
      const handle = (n: number) => {
        db.run('INSERT INTO handled VALUES (?)', n);
        if (n === 1) fail();
      };
      db.transaction(() => eachRow(db, upTo(3), handle, setAside));
      expect(db.column('SELECT n FROM handled')).toEqual([0, 2]);
      expect(setAside.mock.calls).toEqual([[1, Date.now() + HOUR]]);
    }),
  );
});

describe('the outbox', () => {
  test(
    'retries one effect by alarm, backing off to five minutes, while the rest arrive once',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const arrived: number[] = [];
      probe.deliver = async (n) => (n === 1 ? fail() : void arrived.push(n));
      probe.queue(3);
      expect(await probe.outbox.deliverUnder('key/')).toBe(false);
      expect(await probe.outbox.deliver(['key/0', 'key/2'])).toBe(true);
      expect(await probe.rings(11)).toEqual(
        [0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300].map((seconds) => seconds * SECOND),
      );

      probe.deliver = async (n) => void arrived.push(n);
      expect(await probe.rings(2)).toEqual([300 * SECOND, null]);
      expect(arrived).toEqual([0, 2, 1]);
    }),
  );

  test(
    'drops an effect whose time is up, without trying it again',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const failing = (probe.deliver = vi.fn(fail));
      probe.write(() => probe.outbox.add('key', { untilMs: Date.now() + 2 * SECOND } as any));
      expect(await probe.rings(4)).toEqual([0, SECOND, 2 * SECOND, null]);
      expect(failing).toHaveBeenCalledTimes(2);
    }),
  );

  test(
    'survives a row that cannot be read',
    withStorage(async (state) => {
      const probe = new Probe(state);
      probe.queue(3);
      probe.database.run("UPDATE outbox SET effect = '{' WHERE key = 'key/0'");
      expect(await probe.rings(3)).toEqual([0, SECOND, 2 * SECOND]);
      expect(probe.database.column('SELECT key FROM outbox')).toEqual(['key/0']);
    }),
  );

  test(
    'makes a bounded number of calls in a request and in each alarm',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const deliver = (probe.deliver = vi.fn(() => Promise.resolve()));
      probe.queue(MOST_AT_ONCE + BATCH.calls + 1);
      expect(await probe.outbox.deliverUnder('key/')).toBe(false);
      expect(deliver).toHaveBeenCalledTimes(MOST_AT_ONCE);
      expect(await probe.rings(3)).toEqual([0, 0, null]);
      expect(deliver).toHaveBeenCalledTimes(MOST_AT_ONCE + BATCH.calls + 1);
    }),
  );

  test(
    'tries each effect once in a request, whether or not it failed before, and none of another prefix',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const failing = (probe.deliver = vi.fn(fail));
      probe.queue(BATCH.calls + 1);
      probe.queue(1, 'other/');
      expect(await probe.outbox.deliverUnder('key/')).toBe(false);
      expect(failing).toHaveBeenCalledTimes(BATCH.calls + 1);
      probe.deliver = () => Promise.resolve();
      expect(await probe.outbox.deliverUnder('key/')).toBe(true);
      expect(probe.database.column('SELECT key FROM outbox')).toEqual(['other/0']);
    }),
  );

  test(
    'answers a request after one slow batch, and leaves the rest to the alarm',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const slow = (probe.deliver = vi.fn((n) => pass(n === 0 ? 10 * SECOND : 0)));
      probe.queue(2 * BATCH.calls);
      expect(await probe.outbox.deliverUnder('key/')).toBe(false);
      expect(slow).toHaveBeenCalledTimes(BATCH.calls);
    }),
  );

  test(
    'does not take the arrival of an effect for that of the one that replaced it',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const arrived: number[] = [];
      probe.deliver = async (n) => {
        if (n === 0) probe.write(() => probe.outbox.add('key/0', 1));
        arrived.push(n);
      };
      probe.queue(1);
      expect(await probe.outbox.deliver(['key/0'])).toBe(true);
      expect(arrived).toEqual([0, 1]);
    }),
  );

  test(
    'shares one call between those that want the same effect',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const deliver = (probe.deliver = vi.fn(() => scheduler.wait(1)));
      probe.queue(1);
      expect(await Promise.all([probe.outbox.deliver(['key/0']), probe.outbox.deliverUnder('key/')])).toEqual(
        [true, true],
      );
      expect(deliver).toHaveBeenCalledOnce();
    }),
  );
});

test('an alarm that is due again within the millisecond still rings', async () => {
  const stub = stubOf(env.AUTHORITY, (await workspace()).id);
  let left = 300;
  const quick: AlarmJob = { name: 'quick', dueMs: () => (left > 0 ? 0 : null), run: () => void left-- };
  await runInDurableObject(stub, (instance: any) => {
    instance.alarmJobs = () => [quick];
    instance.transaction(() => undefined);
  });
  await vi.waitFor(() => expect(left).toBe(0), 60_000);
});

describe('the alarm', () => {
  /** A job that is due from a stored time until it has run. */
  function job(probe: Probe, name: string, run: () => void = () => undefined) {
    const due = new Cell<number | null>(probe.database, name);
    probe.extra.push({ name, dueMs: () => due.get() ?? null, run: () => (run(), due.set(null)) });
    return (inMs: number) => probe.write(() => due.set(Date.now() + inMs));
  }

  test(
    'is set for the earliest job, is not moved for a later one, and stops with the last',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const setAlarm = vi.spyOn(state.storage, 'setAlarm');
      job(probe, 'second')(20 * SECOND);
      job(probe, 'first')(10 * SECOND);
      job(probe, 'third')(HOUR);
      expect(setAlarm).toHaveBeenCalledTimes(2);
      expect(await probe.rings(4)).toEqual([10 * SECOND, 10 * SECOND, HOUR - 20 * SECOND, null]);
    }),
  );

  test(
    'runs other jobs on time while a slow one goes on, and stays set in case that one is lost',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const [slow, quick] = [Promise.withResolvers<void>(), vi.fn()];
      const deliver = (probe.deliver = vi.fn(() => slow.promise));
      probe.queue(1);
      job(probe, 'quick', quick)(SECOND);
      expect(await probe.rings(3)).toEqual([0, SECOND, 30 * SECOND]);
      expect([deliver.mock.calls.length, quick.mock.calls.length]).toEqual([1, 1]);

      slow.reject(new Error('injected'));
      await scheduler.wait(1);
      expect(await state.storage.getAlarm()).toBe(Date.now() + SECOND);
    }),
  );

  test(
    'is left alone by a write that can wait for it, and moved by one that cannot',
    withStorage(async (state) => {
      const probe = new Probe(state);
      job(probe, 'first')(10 * SECOND);
      const armedAfter = async (patienceMs: number) => {
        probe.patiently(() => probe.outbox.add('key', 0), patienceMs);
        return (await state.storage.getAlarm())! - Date.now();
      };
      expect([await armedAfter(10 * SECOND), await armedAfter(9 * SECOND)]).toEqual([10 * SECOND, 0]);
    }),
  );

  test(
    'is set again after an error, with a backoff that holds up no other job and outlives a restart',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const sound = vi.fn();
      job(probe, 'broken', fail)(0);
      job(probe, 'sound', sound)(2 * SECOND);
      expect(await probe.rings(4)).toEqual([0, SECOND, SECOND, SECOND]);
      expect(sound).toHaveBeenCalledOnce();

      const restarted = new Probe(state);
      const run = vi.fn().mockImplementationOnce(fail);
      const schedule = job(restarted, 'broken', run);
      expect(await restarted.rings(3)).toEqual([4 * SECOND, 8 * SECOND, null]);
      run.mockImplementationOnce(fail);
      schedule(0);
      expect(await restarted.rings(3)).toEqual([0, SECOND, null]);
    }),
  );

  test(
    'backs off from a job that cannot say when it is due, and commits go on',
    withStorage(async (state) => {
      const probe = new Probe(state);
      probe.extra.push({ name: 'broken', dueMs: fail, run: fail });
      expect(probe.write(() => 'written')).toEqual({ ok: true, value: 'written' });
      expect(await probe.rings(3)).toEqual([0, SECOND, 2 * SECOND]);
    }),
  );

  test(
    'for the year 9999 rings once a year, and still moves for something sooner',
    withStorage(async (state) => {
      const probe = new Probe(state);
      job(probe, 'distant')(Date.UTC(9999, 0) - Date.now());
      expect(await probe.rings(2)).toEqual([366 * DAY, 366 * DAY]);
      job(probe, 'sooner')(HOUR);
      expect(await probe.nextRing()).toBe(HOUR);
    }),
  );

  test(
    'is set for work that was committed while it rang',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const later = job(probe, 'later');
      probe.deliver = () => scheduler.wait(1).then(() => void later(HOUR));
      probe.queue(1);
      expect(await probe.rings(3)).toEqual([0, HOUR, null]);
    }),
  );

  test(
    'that storage refuses, as it does once the object is reset, is logged and not taken as set',
    withStorage(async (state) => {
      const probe = new Probe(state);
      const log = vi.spyOn(console, 'error').mockImplementation(() => undefined);
      vi.spyOn(state.storage, 'setAlarm').mockRejectedValueOnce(new Error('injected'));
      job(probe, 'first')(SECOND);
      expect(await state.storage.getAlarm()).toBeNull();
      job(probe, 'second')(HOUR);
      expect(await probe.nextRing()).toBe(SECOND);
      expect(log).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('injected'));
    }),
  );

  test(
    'rolls back with its write, and is set by the next one',
    withStorage(async (state) => {
      const probe = new Probe(state);
      probe.write(() => undefined);
      probe.write(() => {
        probe.queue(1);
        refuse('conflict', 'No.');
      });
      expect([await state.storage.getAlarm(), probe.outbox.dueMs()]).toEqual([null, null]);
      probe.queue(1);
      expect(await state.storage.getAlarm()).toBe(Date.now());
    }),
  );
});

test(
  'an object is deleted for good once it owes nothing, and a late call does not make it again',
  withStorage(async (state) => {
    const probe = new Probe(state);
    probe.queue(1);
    expect(await probe.deleteForGood()).toEqual({ ok: true, value: false });
    await probe.nextRing();
    expect(await probe.deleteForGood()).toEqual({ ok: true, value: true });
    for (const late of [probe, new Probe(state)]) {
      expect(late.write(() => 'written')).toMatchObject({ ok: false, error: { code: 'not_found' } });
      expect(late.database.exists).toBe(false);
    }
    expect(await probe.rings(2)).toEqual([DAY, null]);
    expect(
      state.storage.sql.exec("SELECT name FROM sqlite_master WHERE name != '_cf_METADATA'").toArray(),
    ).toEqual([]);
  }),
);

test('an object that throws or is late is unavailable', async () => {
  for (const call of [fail, () => scheduler.wait(1000)])
    await expect(awaitObject('a call', { deadlineMs: 5 }, call)).rejects.toMatchObject({
      failure: { error: { code: 'unavailable' } },
    });
});
