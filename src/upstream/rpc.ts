// JSON-RPC, read as loosely as servers write it.
import { isObject, type JsonObject, member } from './json.ts';

export type RpcId = string | number;

export interface RpcError {
  code: number;
  message: string;
  data?: unknown;
}

export type RpcAnswer = { result: JsonObject; error?: never } | { result?: never; error: RpcError };

export const METHOD_NOT_FOUND = -32601;
export const INVALID_PARAMS = -32602;
export const INTERNAL_ERROR = -32603;
/** A header that is missing or wrong, and a revision that is not spoken. MCP checks both before anything runs. */
export const ENVELOPE_ERRORS = [-32020, -32022];
/** With those, a body that is not JSON or not a request. */
export const TRANSPORT_ERRORS = [-32700, -32600, ...ENVELOPE_ERRORS];

export const isId = (id: unknown): id is RpcId => typeof id === 'string' || typeof id === 'number';

/** Some servers send a number back as a string. */
export const isSameId = (heard: unknown, id: RpcId): boolean => isId(heard) && String(heard) === String(id);

export function errorOf(error: unknown): RpcError {
  const [code, data] = [member(error, 'code'), member(error, 'data')];
  const message = member(error, 'message') ?? error;
  return {
    code: Number.isSafeInteger(code) ? Number(code) : INTERNAL_ERROR,
    message: typeof message === 'string' ? message : 'The server gave no reason.',
    ...(data !== undefined && data !== null && { data }),
  };
}

/** The answer to this request, if the message is that. Some servers write the unused member as null. */
export function answerIn(message: JsonObject, id: RpcId): RpcAnswer | undefined {
  if (!isSameId(message.id, id)) return undefined;
  if (message.error) return { error: errorOf(message.error) };
  if (message.result === null) return { result: {} };
  return isObject(message.result) ? { result: message.result } : undefined;
}
