// One JSON-RPC request, from its body to its answer. The SDK translates between the two versions' wires and one handler.
import { AgentCard } from '@a2a-js/sdk';
import { LegacyJsonRpcTransportHandler } from '@a2a-js/sdk/compat/v0_3/server';
import { type A2ARequestHandler, JsonRpcTransportHandler, ServerCallContext } from '@a2a-js/sdk/server';
import { asFailure, REFUSALS, refuse } from '../contract/refusals.ts';
import { readCredential } from '../crypto/credentials.ts';
import { misconfiguration } from '../kernel/configuration.ts';
import { faulted } from '../kernel/failures.ts';
import { type Incoming, perform } from '../kernel/perform.ts';
import { json, refusalAnswer } from '../web/answers.ts';
import { isUnparsable, readJson } from '../web/body.ts';
import type { Address } from './address.ts';
import { cardOf } from './card.ts';
import { reject, Rejected } from './errors.ts';
import { Handler } from './handler.ts';
import { checkRequest, RequestId } from './requests.ts';
import { eventStream } from './stream.ts';

/** The body of anyone but an agent is not read. Its credential is refused in any case. */
async function readBody(request: Request, { env, token = '' }: Incoming): Promise<unknown> {
  if (misconfiguration(env) || !readCredential(env, token)?.agent) return undefined;
  return readJson(request).catch((thrown: unknown) => {
    const { error } = asFailure(thrown);
    return reject(isUnparsable(error) ? 'PARSE_ERROR' : 'INVALID_REQUEST', error);
  });
}

/** The answer, or its events. The SDK would send on the text of whatever is thrown, so that is thrown again here. */
async function handle(
  request: Record<string, unknown>,
  incoming: Incoming,
  address: Address,
): Promise<object> {
  const handler = new Handler(incoming, address);
  let fault: unknown = new Error('the A2A SDK turned down a request that had been checked');
  const keep = (thrown: unknown): never => {
    throw (fault = thrown);
  };
  // A request about push notifications never gets this far.
  const methods: Omit<A2ARequestHandler, `${string}Push${string}`> = {
    getAgentCard: () => Promise.resolve(AgentCard.fromJSON(cardOf(address))),
    getAuthenticatedExtendedAgentCard: () => handler.describe().catch(keep),
    sendMessage: (params) => handler.send(params).catch(keep),
    getTask: ({ id }) => handler.get(id).catch(keep),
    cancelTask: ({ id }) => handler.cancel(id).catch(keep),
    listTasks: (params) => handler.list(params).catch(keep),
    sendMessageStream: (params) => handler.stream(params),
    resubscribe: ({ id }) => handler.subscribe(id),
  };
  const Transport = address.version === '1.0' ? JsonRpcTransportHandler : LegacyJsonRpcTransportHandler;
  const context = new ServerCallContext({ requestedVersion: address.version });
  const answer = await new Transport(methods as A2ARequestHandler).handle(request, context);
  if ('error' in answer) throw fault;
  return answer;
}

const asRejected = (thrown: unknown): Rejected =>
  thrown instanceof Rejected
    ? thrown
    : new Rejected({ ...faulted('an A2A request', thrown), recorded: true });

/** What the face has turned down still goes through the kernel, so a dead credential hears only that it is dead. */
async function admitted(incoming: Incoming, rejected: Rejected): Promise<Rejected> {
  const { error, recorded } = rejected.failure;
  if (recorded) return rejected;
  const result = await perform('a2aReject', incoming, () => refuse(error));
  return result.ok || result.error === error ? rejected : new Rejected(result);
}

export async function answerA2a(request: Request, given: Incoming, address: Address): Promise<Response> {
  const gone = new AbortController();
  const incoming = { ...given, signal: AbortSignal.any([request.signal, gone.signal]) };
  let id: unknown = null;
  const errorMessage = (thrown: unknown): object => ({ jsonrpc: '2.0', id, error: asRejected(thrown) });
  try {
    const body = await readBody(request, incoming);
    id = RequestId.safeParse((body as { id?: unknown } | null | undefined)?.id).data ?? null;
    const answer = await handle(checkRequest(body, address.version), incoming, address);
    if (!(Symbol.asyncIterator in answer)) return json(answer);
    return await eventStream(answer as AsyncGenerator, errorMessage, () => gone.abort());
  } catch (thrown) {
    const rejected = await admitted(incoming, asRejected(thrown));
    const { error } = rejected.failure;
    return REFUSALS[error.code].status === 401 ? refusalAnswer(error) : json(errorMessage(rejected));
  }
}
