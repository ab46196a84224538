import type { Env } from '../../durable-objects/env.ts';
import { DEADLINES_MS, Objects } from '../../durable-objects/objects.ts';
import { logFault } from '../../durable-objects/storage/faults.ts';
import type { AuditContext } from '../contract/events.ts';
import { type Operation, type Role, validate } from '../contract/operation.ts';
import { type OperationName, OPERATIONS, type Output } from '../contract/operations.ts';
import {
  asFailure,
  type Failure,
  failure,
  ok,
  refusal,
  Refused,
  type Result,
  unwrap,
} from '../contract/refusals.ts';
import { admit, type Presented, recognise, roleOf } from './admit.ts';
import type { Call } from './call.ts';
import { misconfiguration } from './configuration.ts';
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
    const refused = thrown instanceof Refused ? thrown.failure : faulted(event, thrown);
    if (credential && !refused.recorded) await record(env, credential, audit, refused);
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

function faulted(during: string, fault: unknown): Failure {
  logFault(during, fault);
  return failure(refusal('unavailable', 'The request met a fault inside the service.'));
}

/** An agent's refusals are kept by its own object, and an owner's by the authority. The refusal stands either way. */
async function record(
  env: Env,
  { workspace, agent }: Presented,
  audit: AuditContext,
  { error }: Failure,
): Promise<void> {
  if (!workspace) return;
  const objects = new Objects(env, workspace, DEADLINES_MS.liveCheck);
  await (agent ? objects.agent(agent) : objects.authority).recordRefusal(audit, error).catch(asFailure);
}
