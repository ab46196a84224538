import type { Env } from '../../durable-objects/env.ts';
import { DEADLINES_MS, Objects } from '../../durable-objects/objects.ts';
import type { AuditContext } from '../contract/events.ts';
import { type Operation, type Role, validate } from '../contract/operation.ts';
import { type OperationName, OPERATIONS, type Output } from '../contract/operations.ts';
import { asFailure, failure, ok, type Result, unwrap } from '../contract/refusals.ts';
import { admit, type Presented, recognise, roleOf } from './admit.ts';
import type { Call } from './call.ts';
import { misconfiguration } from './configuration.ts';
import { failureOf, recordOnce } from './failures.ts';
import { HANDLERS } from './handlers.ts';

/** What a face knows of a request before the kernel has looked at it. */
export interface Arrival {
  env: Env;
  token: string | undefined;
  /** For a bare agent key. */
  purpose?: string;
  signal?: AbortSignal;
}

/** The one way in, for every face. `readInput` may throw `Refused`, and is not called for a made-up credential. */
export function perform<Name extends OperationName>(
  name: Name,
  arrival: Arrival,
  readInput: () => unknown,
): Promise<Result<Output<Name>>> {
  const operation: Operation = OPERATIONS[name];
  const handle = HANDLERS[name] as (call: Call, input: unknown) => Promise<Output<Name>>;
  return serve(arrival, operation, readInput, (call, input) =>
    handle(call, unwrap(validate(operation.input, input))),
  );
}

/** Admits a request, runs it, and sees that a refusal is recorded exactly once. It never throws. */
export async function serve<Who extends Role, Value, Raw>(
  { env, token, purpose, signal }: Arrival,
  { who, event }: { who: readonly Who[]; event: string },
  readInput: () => Raw | Promise<Raw>,
  run: (call: Call<Who>, input: Raw) => Promise<Value>,
): Promise<Result<Value>> {
  const unconfigured = misconfiguration(env);
  if (unconfigured) return failure(unconfigured);
  const audit: AuditContext = { type: event };
  let credential: Presented | undefined;
  try {
    credential = recognise(env, token);
    if (credential.agent) audit.agent = credential.agent;
    const role = roleOf(credential, who);
    // The input is read first: a body that trickles in must not keep an admission alive past a revocation.
    const input = await settle(readInput);
    const objects = new Objects(env, credential.workspace, DEADLINES_MS.fromWorker);
    const caller = (await admit(objects, credential, role, purpose, audit)) as Call<Who>['caller'];
    return ok(await run({ env, objects, caller, audit, signal }, unwrap(input)));
  } catch (thrown) {
    const refused = failureOf(event, thrown);
    if (credential?.workspace)
      await recordOnce(new Objects(env, credential.workspace, DEADLINES_MS.fromWorker), audit, refused);
    return failure(refused.error);
  }
}

async function settle<Raw>(read: () => Raw | Promise<Raw>): Promise<Result<Raw>> {
  try {
    return ok(await read());
  } catch (thrown) {
    return asFailure(thrown);
  }
}
