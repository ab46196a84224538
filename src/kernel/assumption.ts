// A repeated tool call saves an object call. The Worker assumes that it would be admitted exactly as the last one was,
// judges it on that, and has the agent's object admit it and put it on record in one step. Until then it can do nothing.
import { isDeepStrictEqual } from 'node:util';
import { LRUCache } from 'lru-cache';
import type {
  AdmissionCall,
  AgentProtocol,
  Copied,
  CopyWanted,
} from '../../durable-objects/agent/protocol.ts';
import type { Interceptor } from '../../durable-objects/remote.ts';
import { refuse, type Result, unwrap } from '../contract/refusals.ts';
import { waitAtMost } from '../upstream/waiting.ts';
import type { Assumed, Unadmitted } from './call.ts';

/** By then the agent's copies have run out, and its answer would differ. */
const KEPT_MS = 10_000;
/** A face that has not let the request go ahead by then has refused it, and the admission is still owed. */
const FACE_MS = 50;

interface Remembered {
  answer: Copied;
  text: string;
  untilMs: number;
}

type Checked = ReturnType<AgentProtocol['admitAndBeginCall']>;

const remembered = new LRUCache<string, Remembered>({ max: 5000, maxSize: 4 * 1024 * 1024 });

const startOver = (): never => refuse('unavailable', 'The request has not been admitted yet.');

/** One try at a request whose admission is assumed. */
class Assumption implements Assumed {
  /** `unknown` means that the check's answer was lost. */
  state: 'unchecked' | 'held' | 'unknown' | 'dropped' = 'unchecked';
  readonly #assumed: Remembered;
  readonly #onHeld: () => void;
  #admission: AdmissionCall | undefined;
  #actual: Result<unknown> | undefined;

  constructor(assumed: Remembered, onHeld: () => void) {
    this.#assumed = assumed;
    this.#onHeld = onHeld;
  }

  requireHeld(): void {
    if (this.state === 'held') return;
    if (this.state === 'unchecked') this.state = 'dropped';
    startOver();
  }

  /** What the agent's object answered instead. An admission depends on the snapshot that was known, and a refusal does not. */
  actualFor(method: string, args: unknown[]): Result<unknown> | undefined {
    const stands = !this.#actual?.ok || isDeepStrictEqual(this.#admission, [method, args]);
    return stands ? this.#actual : undefined;
  }

  waitFor<T>(face: Promise<T>): Promise<T> {
    return waitAtMost(FACE_MS, face, startOver);
  }

  readonly intercept: Interceptor = async (method, args, send) => {
    if (!this.#admission) {
      this.#admission = [method, args] as AdmissionCall;
      return this.#assumed.answer;
    }
    if (this.state === 'unchecked' && method === 'beginCall') {
      this.state = 'unknown';
      return this.#take(
        (await send('admitAndBeginCall', [this.#admission, this.#assumed.text, ...args])) as Checked,
      );
    }
    // A call that may be on record has to come off it.
    // guard: assumed-call-reaches-no-object
    if (this.state !== 'unknown' || method !== 'refuseCall') this.requireHeld();
    return send(method, args);
  };

  #take(checked: Checked): unknown {
    if ('actual' in checked) {
      [this.state, this.#actual] = ['dropped', checked.actual];
      return startOver();
    }
    this.state = 'held';
    this.#onHeld();
    return unwrap(checked.begun);
  }
}

/** Remembers an admission if its request needed nothing else before it left. */
function remembering(name: string, dropped?: Assumption): Interceptor {
  let calls = 0;
  let answer: Copied | undefined;
  return async (method, args, send) => {
    if (++calls === 1) {
      // Asking again would count twice against the agent's rate, and log a refusal twice.
      // guard: wrong-assumption-is-admitted-once
      const actual = dropped?.actualFor(method, args);
      return (answer = (actual ? unwrap(actual) : await send(method, args)) as Copied | undefined);
    }
    if (calls === 2 && method === 'beginCall' && answer?.isAssumable) {
      const text = JSON.stringify(answer);
      remembered.set(name, { answer, text, untilMs: Date.now() + KEPT_MS }, { size: text.length });
    }
    return send(method, args);
  };
}

/** `serve` admits the request and runs it. If that fails before its assumption is checked, it starts over without one. */
export async function assumingIfRepeated<T>(
  call: Unadmitted,
  wanted: CopyWanted | undefined,
  serve: (call: Unadmitted) => Promise<T>,
  onAdmitted?: () => void,
): Promise<T> {
  const { credential, objects } = call;
  if (wanted?.upstream === undefined || credential.kind === 'admin') return serve(call);
  const name = `${credential.hash} ${wanted.upstream} ${wanted.tool}`;
  const last = remembered.get(name);
  if (!last || last.untilMs <= Date.now())
    return serve({ ...call, objects: objects.through(remembering(name)) });

  const assumption = new Assumption(last, () => {
    last.untilMs = Date.now() + KEPT_MS;
    onAdmitted?.();
  });
  try {
    return await serve({ ...call, assumption, objects: objects.through(assumption.intercept) });
  } catch (thrown) {
    if (assumption.state !== 'held') remembered.delete(name);
    // guard: assumed-call-never-starts-twice
    if (assumption.state === 'held' || assumption.state === 'unknown') throw thrown;
    return serve({ ...call, objects: objects.through(remembering(name, assumption)) });
  }
}
