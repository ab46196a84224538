import type { Page } from '../contract/operation.ts';
import type { Input, OperationName, Output } from '../contract/operations.ts';
import { errorOf } from './errors.ts';
import type { Arguments, OperationMethods } from './operations.ts';
import type { CallOptions } from './options.ts';
import { backoffMs, sleep } from './time.ts';

type Answering<Shape> = { [Name in OperationName]: Output<Name> extends Shape ? Name : never }[OperationName];

export type ListName = Answering<Page<unknown>>;
export type ItemOf<Name extends ListName> = Output<Name> extends Page<infer Item> ? Item : never;
export type TakeBackName = Answering<{ complete: boolean }>;

export interface CompletionOptions extends CallOptions {
  /** When to stop asking, and throw `unavailable` with the last answer in `details.answer`. The default is 60. */
  waitSeconds?: number;
}

/** Methods that call an operation in a loop. */
export interface LoopMethods {
  /** Every item of a list, fetched a page at a time as the loop asks for it. */
  paginate: <Name extends ListName>(
    name: Name,
    ...call: Arguments<Input<Name>>
  ) => AsyncGenerator<ItemOf<Name>, void>;
  /** Repeats a call that takes something back until every object concerned has committed. A dry run is asked once. */
  untilComplete: <Name extends TakeBackName>(
    name: Name,
    input: Input<Name>,
    options?: CompletionOptions,
  ) => Promise<Output<Name>>;
}

type Method<Answer> = (input: object, options?: CallOptions) => Promise<Answer>;

const COMPLETION_SECONDS = 60;
/** Keeps the pause between two tries to a second or two. */
const MOST_DOUBLINGS = 3;

async function* paginate(list: Method<Page<unknown>>, input: object, options?: CallOptions): AsyncGenerator {
  let page = await list(input, options);
  yield* page.items;
  while (page.next !== null) {
    page = await list({ ...input, after: page.next }, options);
    yield* page.items;
  }
}

async function untilComplete(
  takeBack: Method<{ complete: boolean }>,
  input: object,
  { waitSeconds = COMPLETION_SECONDS, ...options }: CompletionOptions = {},
): Promise<unknown> {
  const untilMs = Date.now() + 1000 * waitSeconds;
  for (let tries = 0; ; tries++) {
    const answer = await takeBack(input, options);
    // Only an explicit false asks for another call, in case this is an operation that has no `complete`.
    if ((answer.complete as boolean | undefined) !== false) return answer;
    // A dry run begins nothing, so one that is too large to be complete stays so.
    if ('dryRun' in input && input.dryRun) return answer;
    const leftMs = untilMs - Date.now();
    if (!(leftMs > 0)) {
      const message = `It has begun, and was not complete after ${waitSeconds} s. The service will finish it.`;
      throw Object.assign(errorOf('unavailable', message, { answer }), { inDoubt: true });
    }
    await sleep(Math.min(leftMs, backoffMs(Math.min(tries, MOST_DOUBLINGS))), options.signal);
  }
}

/** Each restart begins another run, so what is repeated is the stop of the old one. */
function restartOnce(
  methods: Pick<OperationMethods, 'restartKey' | 'stopRun'>,
): Method<{ complete: boolean }> {
  let key: Output<'restartKey'> | undefined;
  return async (input, options) => {
    if (!key) return (key = await methods.restartKey(input as Input<'restartKey'>, options));
    return { ...key, complete: (await methods.stopRun({ id: key.stoppedRunId }, options)).complete };
  };
}

export const loopMethods = (methods: Pick<OperationMethods, ListName | TakeBackName>): LoopMethods =>
  ({
    paginate: (name: ListName, input: object = {}, options?: CallOptions) =>
      paginate(methods[name] as Method<Page<unknown>>, input, options),
    untilComplete: (name: TakeBackName, input: object, options?: CompletionOptions) =>
      untilComplete(
        name === 'restartKey' ? restartOnce(methods) : (methods[name] as Method<{ complete: boolean }>),
        input,
        options,
      ),
  }) as LoopMethods;
