import type { Env } from '../../durable-objects/env.ts';
import { DEADLINES_MS, Objects } from '../../durable-objects/objects.ts';
import { type Definition, validate } from '../contract/operation.ts';
import { ALL_OPERATIONS, type Operations, type Output } from '../contract/operations.ts';
import { asFailure, failure, type Failure, ok, REFUSALS, type Result, unwrap } from '../contract/refusals.ts';
import { sharedTimer, type Wait } from '../upstream/waiting.ts';
import { admit, callerKindOf, recognise, requireRole } from './admit.ts';
import { assumingIfRepeated } from './assumption.ts';
import type { Call, Channel, McpClient, Unadmitted } from './call.ts';
import { misconfiguration } from './configuration.ts';
import { copyWantedBy } from './copies.ts';
import { failureOf, live } from './failures.ts';
import { changedJurisdiction, requireJurisdiction } from './jurisdiction.ts';
import { HANDLERS } from './handlers.ts';
import { type Method, plainClaims, signReceipt } from './tools/receipts.ts';

/** What a face knows of a request before the kernel has looked at it. */
export interface Incoming {
  env: Env;
  token: string | undefined;
  url?: string;
  /** For a bare agent key. */
  purpose?: string;
  signal?: AbortSignal;
  client?: McpClient;
  /** The URL of a request to an MCP endpoint, where alone an access token works. */
  mcpUrl?: string;
  /** For a face that has checks of its own to make once a request is admitted, or assumed to be. The request waits for it. */
  whenReady?: () => Promise<Channel>;
  /** For a face that must know of the admission before it sends any of its answer. */
  onAdmitted?: () => void;
  /** Set where a refusal comes with a receipt. */
  receiptFor?: Method;
}

/**
 * The one way in, for every face: it admits a request, checks its input, runs it, and sees that a refusal is recorded
 * exactly once. It never throws. `readInput` may throw `Refused`, and is not called for a made-up credential.
 */
export async function perform<Name extends keyof Operations>(
  name: Name,
  incoming: Incoming,
  readInput: (wait: Wait) => unknown,
): Promise<Result<Output<Name>>> {
  const { env, token, purpose, signal, client } = incoming;
  const unconfigured = misconfiguration(env);
  if (unconfigured) return failure(unconfigured);
  const definition: Definition = ALL_OPERATIONS[name];
  const { who, event: type, input: schema } = definition;
  const handle = HANDLERS[name] as (call: Call, input: unknown) => Promise<Output<Name>>;
  let call: Unadmitted | undefined;
  const { wait, end } = sharedTimer();
  try {
    const credential = recognise(env, token, incoming.mcpUrl);
    const objects = new Objects(env, credential.workspace, DEADLINES_MS.fromWorker, { wait });
    call = {
      env,
      objects,
      credential,
      url: incoming.url,
      signal,
      client,
      audit: { type, agent: credential.agent || undefined },
    };
    if (credential.kind === 'admin') await requireJurisdiction(env, name === 'createWorkspace');
    const kind = callerKindOf(credential, who);
    // The input is read first: a body that trickles in must not keep an admission alive past a revocation.
    const input = await Promise.resolve(wait).then(readInput).then(ok, asFailure);
    const wanted = input.ok ? copyWantedBy(name, input.value) : undefined;
    const serve = async (asking: Unadmitted): Promise<Output<Name>> => {
      call = asking;
      const admitted = (call = await admit(asking, kind, purpose, wanted));
      const channel = await channelFor(admitted, incoming);
      const checked = validate(schema, unwrap(input));
      // A key that may not call is told so, and not first sent to correct its input.
      requireRole(admitted, definition, unwrap(checked.ok ? checked : input));
      return handle({ ...admitted, ...channel }, unwrap(checked));
    };
    return ok(await assumingIfRepeated(call, wanted, serve, incoming.onAdmitted));
  } catch (thrown) {
    const refused = failureOf(type, thrown);
    return call?.objects.workspace
      ? await conclude(call, refused, incoming.receiptFor)
      : failure(refused.error);
  } finally {
    end();
  }
}

function channelFor({ assumption }: Call, { whenReady, onAdmitted }: Incoming): Promise<Channel> | undefined {
  if (assumption) return whenReady && assumption.waitFor(whenReady());
  onAdmitted?.();
  return whenReady?.();
}

/** An agent's refusals are kept by its own object, and an owner's by the authority. The refusal stands either way. */
async function conclude(call: Unadmitted, refused: Failure, method: Method | undefined): Promise<Failure> {
  const { env, objects } = call;
  const { error, audit = call.audit } = refused;
  // An empty object knows no credential, so only this answer can hide a changed setting, and no other pays for the look.
  const changed = REFUSALS[error.code].status === 401 && (await changedJurisdiction(env));
  if (changed) return failure(changed);
  const keeper = audit.agent ? live(objects).agent(audit.agent) : live(objects).authority;
  if (!refused.recorded) await keeper.recordRefusal(audit, error).catch(asFailure);
  if (!method) return failure(error);
  const { receipt = await signReceipt(env, plainClaims(objects.workspace, audit, method, error)) } = refused;
  return { ...failure(error), receipt };
}
