import { vi } from 'vitest';
import { env } from './world.ts';

/** The call that is being made, whether or not it asks for its answer as text. */
export const methodOf = (called: string, [first]: unknown[]) =>
  called === 'answerAsText' ? (first as string) : called;

/** Records each call that the Worker or an object makes from now on, with the name that its method has on the wire. */
export function recordCalls() {
  const calls: { binding: string; name: string; method: string }[] = [];
  const namespaces = Object.getPrototypeOf(env.AGENT) as DurableObjectNamespace;
  const { getByName } = namespaces;
  const spy = vi.spyOn(namespaces, 'getByName').mockImplementation(function (this: unknown, name) {
    const [binding] = Object.entries(env).find(([, each]) => each === this)!;
    const stub: any = getByName.call(this, name);
    const get =
      (_: unknown, called: string) =>
      (...args: unknown[]) => {
        const method = methodOf(called, args);
        // On a busy machine any tool call may last long enough to be watched.
        if (method !== 'watchRequest') calls.push({ binding, name, method });
        return stub[called](...args);
      };
    return new Proxy({}, { get }) as DurableObjectStub;
  });
  return { calls, stop: () => spy.mockRestore() };
}
