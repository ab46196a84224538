import { REFUSALS, refuse, Refused, type Result, unwrap } from '../src/contract/refusals.ts';
import { type Wait, waitAtMost } from '../src/upstream/waiting.ts';
import { logFault } from './faults.ts';

/** Every object answers this, besides the calls of its own protocol. */
interface Deletable {
  /** False, with nothing deleted, while the object still has an event to ship, an effect to deliver or work to stop. */
  deleteForGood(): boolean;
}

/** A protocol as callers see it: each method gives its value, or throws `Refused`. */
export type Remote<Protocol> = {
  [Name in keyof (Protocol & Deletable)]: (Protocol & Deletable)[Name] extends (
    ...args: infer Args
  ) => infer Value
    ? (...args: Args) => Promise<Value>
    : never;
};

/** A protocol as its object serves it: refusals cross as values. */
export type Served<Protocol> = {
  [Name in keyof Protocol]: Protocol[Name] extends (...args: infer Args) => infer Value
    ? (...args: Args) => Result<Value> | Promise<Result<Value>>
    : never;
};

export interface CallRules<Protocol> {
  /** The calls that do and answer the same if they arrive twice. So does any `getX`, `listX` or `findX`. */
  repeatable: (keyof Protocol)[];
  /** Old and new code run side by side during a deploy, so a call keeps on the wire the name that it was released with. */
  releasedNames?: Partial<Record<keyof Protocol, string>>;
  /**
   * The busiest calls, whose answers must be plain JSON. The runtime gives each object that a call returns a disposer
   * and a pipeline, which is a twentieth of a send's time. Text gets neither.
   */
  answeredAsText?: (keyof Protocol)[];
}

type Send = (method: string, args: unknown[]) => Promise<unknown>;

/** Stands between a request and the objects that it calls. `send` goes to the object that was called. */
export type Interceptor = (method: string, args: unknown[], send: Send) => Promise<unknown>;

/** How one caller makes its calls. */
export interface Calling {
  deadlineMs: number;
  wait?: Wait;
  intercept?: Interceptor;
}

type Stub = Record<string, (...args: unknown[]) => unknown>;

const RETRIES = { most: 2, firstMs: 50 };

function isResult(answer: unknown): answer is Result<unknown> {
  const { ok, error } = (answer ?? {}) as { ok?: unknown; error?: { code?: unknown } };
  return (
    ok === true || (ok === false && typeof error?.code === 'string' && Object.hasOwn(REFUSALS, error.code))
  );
}

/** Fails with `unavailable` if the call throws or is late. The object may have committed all the same. */
export async function awaitObject<T>(
  what: string,
  { deadlineMs, wait = waitAtMost }: Calling,
  call: () => Promise<T>,
  retries = 0,
): Promise<T> {
  const untilMs = Date.now() + deadlineMs;
  for (let retried = 0; ; retried++) {
    try {
      return await wait(untilMs - Date.now(), call(), () => {
        throw new Error(`no answer in ${deadlineMs} ms`);
      });
    } catch (fault) {
      logFault(what, fault);
      const { retryable, overloaded } = Object(fault) as { retryable?: boolean; overloaded?: boolean };
      if (retried === retries || !retryable || overloaded)
        return refuse('unavailable', 'A part of the service did not answer.');
      await scheduler.wait(Math.ceil(Math.random() * RETRIES.firstMs * 2 ** retried));
    }
  }
}

/** What the runtime says of a method that the object's release does not have. Nothing has run then. */
const isUnknownMethod = (fault: unknown): boolean =>
  fault instanceof TypeError && fault.message.startsWith('The RPC receiver does not implement');

/** Each call takes a fresh stub, since one that has thrown stays broken. */
export function remote<Protocol>(
  namespace: DurableObjectNamespace,
  { repeatable, releasedNames, answeredAsText }: CallRules<Protocol>,
  name: string,
  calling: Calling,
): Remote<Protocol> {
  const { intercept } = calling;
  const ask = (method: string, ...args: unknown[]): unknown =>
    (namespace.getByName(name) as unknown as Stub)[method]?.(...args);
  const call = async (method: keyof Protocol & string, args: unknown[]): Promise<unknown> => {
    const onWire = releasedNames?.[method] ?? method;
    const once = async (asText = answeredAsText?.includes(method)): Promise<Result<unknown>> => {
      try {
        const answer: unknown = asText
          ? JSON.parse((await ask('answerAsText', onWire, ...args)) as string)
          : await ask(onWire, ...args);
        if (!isResult(answer)) throw new Error('the answer is not a result');
        return answer;
      } catch (fault) {
        // guard: older-object-is-called-by-name
        if (asText && isUnknownMethod(fault)) return once(false);
        throw fault;
      }
    };
    const isRepeatable = repeatable.includes(method) || /^(get|list|find)[A-Z]/.test(method);
    return unwrap(await awaitObject(`${method} on ${name}`, calling, once, isRepeatable ? RETRIES.most : 0));
  };
  return new Proxy({} as Remote<Protocol>, {
    get:
      (_target, method: keyof Protocol & string) =>
      (...args: unknown[]) =>
        intercept ? intercept(method, args, call as Send) : call(method, args),
  });
}

/** Has a class answer to the names that its calls were released with. */
export function answerReleasedNames<Protocol>(prototype: Served<Protocol>, rules: CallRules<Protocol>): void {
  for (const [name, released] of Object.entries(rules.releasedNames ?? {})) {
    (prototype as Stub)[released as string] = function (...args) {
      return this[name]?.(...args);
    };
  }
}

export const isUnavailable = (thrown: unknown): boolean =>
  thrown instanceof Refused && thrown.failure.error.kind === 'unavailable';
