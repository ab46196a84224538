// Clocks and faults for the real objects, which share the test's isolate.
import { runDurableObjectAlarm, runInDurableObject } from 'cloudflare:test';
import { vi } from 'vitest';
import { StoredObject } from '../../durable-objects/storage/stored-object.ts';

/** An object by its name: a workspace's id, followed for an agent, inbox or session by that one's id. */
export const stubOf = (namespace: DurableObjectNamespace, ...name: string[]) =>
  namespace.getByName(name.join('/'));

const realNow = Date.now.bind(Date);
let aheadMs = 0;

/** Moves every object's clock forward for the rest of the test. Alarms keep to real time, so `ring` them. */
export function skip(ms: number) {
  if (!vi.isMockFunction(Date.now)) {
    aheadMs = 0;
    vi.spyOn(Date, 'now').mockImplementation(() => realNow() + aheadMs);
  }
  aheadMs += ms;
}

export const alarmOf = (stub: DurableObjectStub) =>
  runInDurableObject(stub, (_, state) => state.storage.getAlarm());

// While an alarm is running, storage says that there is none, so those under way are tracked here.
const ringing = new WeakMap<object, Promise<unknown>>();
const { alarm } = StoredObject.prototype;
StoredObject.prototype.alarm = function () {
  // A slow job outlasts the alarm that began it.
  const { ctx } = this as any;
  const { waitUntil } = ctx;
  const work: unknown[] = [ringing.get(this)];
  ctx.waitUntil = (job: Promise<unknown>) => (work.push(job), waitUntil.call(ctx, job));
  const handled = alarm.call(this);
  ctx.waitUntil = waitUntil;
  ringing.set(this, Promise.allSettled([handled, ...work]));
  return handled;
};

/** A job that cannot say when it is due gets an alarm too. */
function hasWork(instance: any): boolean {
  if (!instance.db?.exists) return false;
  try {
    return [...instance.alarmJobs(), instance.journal].some((job) => job.dueMs() !== null);
  } catch {
    return true;
  }
}

/** The alarm's time, once none is under way. One may have been taken from storage and not have reached its handler yet. */
async function settledAlarm(instance: any, { storage }: DurableObjectState) {
  for (let waits = 0; ;) {
    const awaited = ringing.get(instance);
    await awaited;
    const dueMs = await storage.getAlarm();
    if (ringing.get(instance) !== awaited) continue;
    if (dueMs !== null || !hasWork(instance) || ++waits > 100) return dueMs;
    await scheduler.wait(10);
  }
}

/** Runs an object's alarm for as long as it is due, after any run that real time has begun. */
export async function ring(stub: DurableObjectStub) {
  for (let rings = 0; rings < 1000; rings++) {
    const dueMs = await runInDurableObject(stub, settledAlarm);
    if ((dueMs ?? Infinity) > Date.now()) return;
    await runDurableObjectAlarm(stub);
  }
  throw new Error('the alarm never stops coming due');
}

/** Reads or writes an object's database from outside, through the object's own handle so that it sees the change. */
export const sql = (stub: DurableObjectStub, query: string, ...bindings: SqlStorageValue[]) =>
  runInDurableObject(stub, (instance: any): any[] => instance.db.all(query, ...bindings));

export const hasStorage = async (stub: DurableObjectStub) =>
  (await sql(stub, "SELECT name FROM sqlite_master WHERE name NOT LIKE '\\_cf\\_%' ESCAPE '\\'")).length > 0;

type Method = (...args: never[]) => unknown;

/** Puts `around` in the place of a method of every object of a class, until the test ends or it is restored. */
export function intercept<Instance extends object, Name extends keyof Instance & string>(
  Class: { prototype: Instance },
  name: Name,
  around: (
    proceed: () => unknown,
    instance: Instance,
    args: Instance[Name] extends Method ? Parameters<Instance[Name]> : never,
  ) => unknown,
) {
  const prototype = Class.prototype as Record<string, Method>;
  const original = prototype[name]!;
  return vi.spyOn(prototype, name as string).mockImplementation(function (this: Instance, ...args: never[]) {
    return around(() => original.apply(this, args), this, args as never);
  });
}
