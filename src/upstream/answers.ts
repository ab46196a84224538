// What is taken from an upstream's answer. Only the fields that MCP defines go on to the agent.
import * as z from 'zod';
import { LIMITS } from '../contract/limits.ts';
import { asFailure } from '../contract/refusals.ts';
import { type TaskOutcome, TaskStatus } from '../contract/tools.ts';
import { requestCancel } from './cancel.ts';
import { type Connection, type RpcAnswer, type RpcError, unavailable } from './connection.ts';
import { isObject, type JsonObject, member, pick } from './json.ts';

export interface TaskNews {
  status: TaskStatus;
  ttlMs: number | null;
  /** The members to relay as they are. */
  shown: JsonObject;
}

export type Answer =
  | { kind: 'error'; error: RpcError }
  | { kind: 'result'; shown: JsonObject }
  | { kind: 'round'; handle: string | null; shown: JsonObject }
  | ({ kind: 'task'; handle: string } & TaskNews)
  | ({ kind: 'poll'; outcome?: TaskOutcome } & TaskNews);

/** These speak of the hop between Leasehold and the upstream, so they would mislead the agent's client. */
const TRANSPORT_ERRORS = [-32700, -32600, -32020, -32022];
const RESERVED_KEY = /^(leasehold|io\.modelcontextprotocol)\//;

const Fields = z.record(z.string(), z.unknown());
const InputRequests = z.record(
  z.string(),
  z.object({
    method: z.enum(['elicitation/create', 'sampling/createMessage', 'roots/list']),
    params: Fields.optional(),
  }),
);
const Round = z
  .object({
    inputRequests: InputRequests.optional(),
    requestState: z.string().max(LIMITS.upstreamHandleChars.round).optional(),
  })
  .refine((round) => round.requestState !== undefined || Object.keys(round.inputRequests ?? {}).length > 0);
const TaskFields = z.object({
  taskId: z.string().min(1).max(LIMITS.upstreamHandleChars.task),
  status: TaskStatus,
  statusMessage: z.string().optional(),
  ttlMs: z.number().min(0).transform(Math.ceil).nullable().default(null),
  pollIntervalMs: z.int().min(0).optional(),
  inputRequests: InputRequests.optional(),
  error: z.object({ code: z.int(), message: z.string(), data: z.unknown().optional() }).optional(),
});

/** An upstream must not speak in Leasehold's name, or in that of the protocol. */
const unreserved = (fields: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([key]) => !RESERVED_KEY.test(key)));

export function foreignMeta(holder: unknown): { _meta?: JsonObject } {
  const meta = member(holder, '_meta');
  const _meta = isObject(meta) ? unreserved(meta) : {};
  return Object.keys(_meta).length > 0 ? { _meta } : {};
}

const malformed = ({ name }: Connection): never =>
  unavailable(name, 'gave an answer that MCP does not allow');

function readError({ name }: Connection, { code, message, data }: RpcError): Answer {
  if (TRANSPORT_ERRORS.includes(code)) unavailable(name, `rejected the request with error ${code}`);
  const fields = isObject(data) ? unreserved(data) : { upstream: data };
  return { kind: 'error', error: { code, message, data: fields } };
}

function toolResult(connection: Connection, result: unknown): JsonObject {
  const shown = {
    content: [],
    ...pick(result, 'content', 'structuredContent', 'isError'),
    ...foreignMeta(result),
  };
  return isObject(result) && connection.sdk.isSpecType.CallToolResult(shown) ? shown : malformed(connection);
}

/** Nobody could follow such a task, and no revocation would find it. */
async function cancelMalformed(connection: Connection, { taskId }: JsonObject): Promise<never> {
  if (typeof taskId === 'string') await requestCancel(connection, taskId).catch(asFailure);
  return malformed(connection);
}

export async function readCallAnswer(connection: Connection, { result, error }: RpcAnswer): Promise<Answer> {
  if (error) return readError(connection, error);
  const { resultType = 'complete' } = result;
  if (resultType === 'complete') return { kind: 'result', shown: toolResult(connection, result) };
  if (resultType === 'input_required') {
    const { requestState = null, ...shown } = Round.safeParse(result).data ?? malformed(connection);
    return { kind: 'round', handle: requestState, shown: { ...shown, ...foreignMeta(result) } };
  }
  if (resultType !== 'task') return malformed(connection);
  const task = TaskFields.safeParse(result).data ?? (await cancelMalformed(connection, result));
  const shown = { ...pick(task, 'statusMessage', 'pollIntervalMs'), ...foreignMeta(result) };
  return { kind: 'task', handle: task.taskId, status: task.status, ttlMs: task.ttlMs, shown };
}

export function readPollAnswer(connection: Connection, { result, error }: RpcAnswer): Answer {
  if (error) return readError(connection, error);
  const task = TaskFields.safeParse(result).data ?? malformed(connection);
  const { status, ttlMs } = task;
  const shown = { ...pick(task, 'statusMessage', 'pollIntervalMs'), ...foreignMeta(result) };
  const news = (more: JsonObject, isFinal: boolean): Answer => ({
    kind: 'poll',
    status,
    ttlMs,
    shown: { ...shown, ...more },
    ...(isFinal && { outcome: { status, ...more } }),
  });
  switch (status) {
    case 'working':
      return news({}, false);
    case 'input_required':
      return news({ inputRequests: task.inputRequests ?? {} }, false);
    case 'completed':
      return news({ result: { resultType: 'complete', ...toolResult(connection, result.result) } }, true);
    case 'failed':
      return news({ error: task.error ?? malformed(connection) }, true);
    case 'cancelled':
      return news({}, true);
  }
}

/** For `tasks/update` and `tasks/cancel`, whose results are empty. */
export const readAcknowledgement = (connection: Connection, { error }: RpcAnswer): Answer =>
  error ? readError(connection, error) : { kind: 'result', shown: {} };
