import { REFUSALS, Refused, refuse, type Result, unwrap } from '../../src/contract/refusals.ts';
import { logFault } from './faults.ts';

/** An object's methods as its callers see them: each gives its value, or throws `Refused`. */
export type Remote<Class> = {
  [
    Name in keyof Class as Class[Name] extends (
      ...args: never[]
    ) => Result<unknown> | Promise<Result<unknown>>
      ? Name
      : never
  ]: Class[Name] extends (...args: infer Args) => Result<infer Value> | Promise<Result<infer Value>>
    ? (...args: Args) => Promise<Value>
    : never;
};

type Stub = Record<string, (...args: unknown[]) => Promise<unknown>>;

function isResult(answer: unknown): answer is Result<unknown> {
  const { ok, error } = (answer ?? {}) as { ok?: unknown; error?: { code?: unknown } };
  return (
    ok === true || (ok === false && typeof error?.code === 'string' && Object.hasOwn(REFUSALS, error.code))
  );
}

/** Fails with `unavailable` if the call throws or is late. The object may have committed all the same. */
export async function awaitObject<T>(what: string, deadlineMs: number, call: () => Promise<T>): Promise<T> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  try {
    return await new Promise<T>((resolve, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${deadlineMs} ms`)), deadlineMs);
      call().then(resolve, reject);
    });
  } catch (fault) {
    logFault(what, fault);
    return refuse('unavailable', 'A part of the service did not answer.');
  } finally {
    clearTimeout(timer);
  }
}

/** Each call takes a fresh stub, since one that has thrown stays broken. */
export function remote<Class>(
  namespace: DurableObjectNamespace,
  name: string,
  deadlineMs: number,
): Remote<Class> {
  const call = async (method: string, args: unknown[]): Promise<Result<unknown>> => {
    const stub = namespace.getByName(name) as unknown as Stub;
    const answer = await stub[method]?.(...args);
    if (!isResult(answer)) throw new Error('the answer is not a result');
    return answer;
  };
  return new Proxy({} as Remote<Class>, {
    get:
      (_target, method: string) =>
      async (...args: unknown[]) =>
        unwrap(await awaitObject(`${method} on ${name}`, deadlineMs, () => call(method, args))),
  });
}

export const isUnavailable = (thrown: unknown): boolean =>
  thrown instanceof Refused && thrown.failure.error.kind === 'unavailable';
