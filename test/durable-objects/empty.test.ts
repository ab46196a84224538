// A call may reach an object that has been deleted, or was never written to. It has no tables then.
import { runInDurableObject } from 'cloudflare:test';
import { DurableObject } from 'cloudflare:workers';
import { expect, test } from 'vitest';
import { stubOf } from '../support/faults.ts';
import { env } from '../support/world.ts';

const BINDINGS = ['AGENT', 'AUTHORITY', 'DIRECTORY', 'FILES', 'INBOX', 'LEDGER', 'LOGIN', 'SESSION'] as const;

function callsOf(instance: object): string[] {
  const prototype = Object.getPrototypeOf(instance);
  if (prototype === DurableObject.prototype) return [];
  const own = Object.entries(Object.getOwnPropertyDescriptors(prototype)).filter(([, { value }]) => value);
  return [...own.map(([name]) => name), ...callsOf(prototype)];
}

/** These are the object's own, and run only once it has tables. */
const INTERNAL = ['constructor', 'alarmJobs', 'hasOpenWork'];

test.for(BINDINGS)('no call reads a table of a deleted %s', async (binding) => {
  const stub: any = stubOf(env[binding], `ws_${crypto.randomUUID().replaceAll('-', '')}`, 'gone');
  await stub.deleteForGood();
  const faults = await runInDurableObject(stub, async (instance: any) => {
    const found: string[] = [];
    for (const name of callsOf(instance).filter((each) => !INTERNAL.includes(each)))
      // Most calls turn these away in some other way, which is not at issue here.
      for (const argument of ['x', {}, ['x']])
        await Promise.try(() => instance[name](...Array(4).fill(argument))).catch((fault) => {
          if (String(fault).includes('no such table')) found.push(name);
        });
    return [...new Set(found)];
  });
  expect(faults).toEqual([]);
});
