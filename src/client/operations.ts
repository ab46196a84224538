import { LIMITS } from '../contract/limits.ts';
import { nextMessageId } from '../contract/message-ids.ts';
import type { Operation } from '../contract/operation.ts';
import { type Input, type OperationName, OPERATIONS, type Output } from '../contract/operations.ts';
import { fetchWithRetry, readJson } from './fetch.ts';
import { LeaseholdError } from './errors.ts';
import type { CallOptions, ClientOptions } from './options.ts';
import { randomId, fillPath, toJson, urlWithQuery } from './wire.ts';

/** The input may be left out where no field is required. */
export type Arguments<Fields, Options = CallOptions> =
  Record<string, never> extends Fields
    ? [input?: Fields, options?: Options]
    : [input: Fields, options?: Options];

/** One method for each operation of the contract, under the operation's name. */
export type OperationMethods = {
  [Name in OperationName]: (...call: Arguments<Input<Name>>) => Promise<Output<Name>>;
};

type Fields = Record<string, unknown>;

const withId = (message: unknown): Fields => {
  const fields = message as Fields | null;
  return { ...fields, id: fields?.id ?? nextMessageId(randomId()) };
};

/** A send is repeatable once each message has an id. `ids` lets a caller left in doubt repeat it too. */
function withMessageIds(name: OperationName, input: Fields): { input: Fields; ids?: Fields } {
  if (name === 'send' || name === 'request') {
    const message = withId(input);
    return { input: message, ids: { messageId: message.id } };
  }
  if (name !== 'sendBatch' || !Array.isArray(input.messages)) return { input };
  const messages = input.messages.map(withId);
  return { input: { ...input, messages }, ids: { messageIds: messages.map(({ id }) => id) } };
}

async function callOperation(
  client: ClientOptions,
  name: OperationName,
  given: Fields,
  options?: CallOptions,
): Promise<unknown> {
  const operation: Operation = OPERATIONS[name];
  const { method, idempotent = method === 'GET' } = operation;
  const { input, ids } = withMessageIds(name, given);
  const request = {
    method,
    ...encode(client, operation, input),
    isRepeatable: idempotent || ids !== undefined || input.requestId !== undefined,
    waitSeconds: Number(input.waitSeconds ?? (name === 'request' && LIMITS.waitSeconds.request)) || 0,
    read: readJson,
  };
  try {
    return await fetchWithRetry(client, request, options);
  } catch (thrown) {
    if (thrown instanceof LeaseholdError && thrown.inDoubt) Object.assign(thrown.details, ids);
    throw thrown;
  }
}

function encode(
  client: ClientOptions,
  operation: Operation,
  input: Fields,
): { url: URL; body?: string; headers?: Record<string, string> } {
  if (operation.method === 'GET' || operation.method === 'DELETE')
    return { url: urlWithQuery(client, operation, input) };
  const { url, fields } = fillPath(client, operation, input);
  return { url, body: toJson(fields), headers: { 'content-type': 'application/json' } };
}

export function operationMethods(client: ClientOptions): OperationMethods {
  const methods = (Object.keys(OPERATIONS) as OperationName[]).map((name) => [
    name,
    (input: Fields = {}, options?: CallOptions) => callOperation(client, name, input, options),
  ]);
  return Object.fromEntries(methods) as OperationMethods;
}
