// The Workers pool wraps each object class, so that it can reload the source between calls. A run has no use for that,
// and it costs more than the objects do. This reaches into the pool, whose version is pinned.
import { DurableObject } from 'cloudflare:workers';
import * as worker from '../../src/index.ts';

const runner = (globalThis as any).__vitest_mocker__.moduleRunner;
const wrappers = await runner.evaluator.runExternalModule('/__VITEST_POOL_WORKERS_USER_OBJECT');

const CALLS_BETWEEN_WAITS = 20;
let calls = 0;

/** Replaces the step before each call, in which a wrapper asks the test runner's own object for the source again. */
function construct(Wrapper: any, instanceCtor: any) {
  const step = Object.getOwnPropertySymbols(Wrapper.prototype).find(
    ({ description }) => description === 'kEnsureInstance',
  );
  if (!step) throw new Error('The Workers pool no longer wraps objects as test/support/wrappers.ts expects.');
  const instances = new WeakMap<object, object>();
  let prototype: object | undefined;
  Wrapper.prototype[step] = async function () {
    // The pool adds a proxy to the prototype for each object that it makes, so every call would be slower than the last.
    Wrapper.prototype = prototype ??= Wrapper.prototype;
    if (!instances.has(this)) {
      instances.set(this, new instanceCtor(this.ctx, this.env));
      await this.ctx.blockConcurrencyWhile(async () => undefined);
    }
    // A run of calls that never waits would starve the runtime's timers, and with them every alarm.
    if (++calls % CALLS_BETWEEN_WAITS === 0) await scheduler.wait(0);
    return { instanceCtor, instance: instances.get(this) };
  };
}

for (const [name, Class] of Object.entries<any>(worker))
  if (Class.prototype instanceof DurableObject) construct(wrappers[name], Class);

// A call through the service binding still asks for the source, which would be two round trips to Vite.
const load = runner.import.bind(runner);
runner.import = async (path: string) => (path.endsWith('/src/index.ts') ? worker : load(path));
