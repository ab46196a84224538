// What is taken from an upstream's answer. Only the fields that MCP defines go on to the agent.
import * as z from 'zod';
import { LIMITS } from '../contract/limits.ts';
import { asFailure } from '../contract/refusals.ts';
import { type TaskOutcome, TaskStatus } from '../contract/tools.ts';
import { requestCancel } from './cancel.ts';
import type { Connection } from './connection.ts';
import { blocksOf, ResourceContents } from './content.ts';
import { fail } from './failures.ts';
import { isObject, type JsonObject, member, pick } from './json.ts';
import { ENVELOPE_ERRORS, errorOf, type RpcAnswer, type RpcError } from './rpc.ts';
import {
  Fields,
  flag,
  foreignMeta,
  listOf,
  maybe,
  Role,
  shape,
  text,
  unreserved,
  validOf,
} from './shapes.ts';

export interface TaskState {
  status: TaskStatus;
  ttlMs: number | null;
  /** The members to relay as they are. */
  shown: JsonObject;
}

export type Answer =
  | { kind: 'error'; error: RpcError }
  | { kind: 'result'; shown: JsonObject }
  | { kind: 'round'; handle: string | null; shown: JsonObject }
  | ({ kind: 'task'; handle: string } & TaskState)
  | ({ kind: 'poll'; outcome?: TaskOutcome } & TaskState);

const MOST_COMPLETIONS = 100;

const InputRequests = z.record(
  z.string(),
  shape({
    method: z.enum(['elicitation/create', 'sampling/createMessage', 'roots/list']),
    params: maybe(Fields),
  }),
);
/** Null is how some languages write a field that is absent. */
const orAbsent = <T>(schema: z.ZodType<T>): z.ZodType<T | undefined> =>
  schema.nullish().transform((value) => value ?? undefined);
const Round = shape({
  inputRequests: orAbsent(InputRequests),
  requestState: orAbsent(z.string().max(LIMITS.upstreamHandleChars.round)),
}).refine((round) => round.requestState !== undefined || Object.keys(round.inputRequests ?? {}).length > 0);
const TaskFields = shape({
  taskId: z.string().min(1).max(LIMITS.upstreamHandleChars.task),
  status: TaskStatus,
  statusMessage: text,
  ttlMs: z.number().min(0).transform(Math.ceil).nullable().catch(null),
  pollIntervalMs: maybe(z.int().min(0)),
  inputRequests: orAbsent(InputRequests),
});
const Completion = shape({ values: listOf(z.string()).catch([]), total: maybe(z.int()), hasMore: flag });

const malformed = ({ name }: Connection): never => fail(name, 'malformed');

function readError({ name }: Connection, { code, message, data }: RpcError): Answer {
  // These speak of the hop between Leasehold and the upstream, so they would mislead the agent's client.
  if (ENVELOPE_ERRORS.includes(code)) fail(name, 'rejected', { rpcCode: code, notRun: true });
  const fields = isObject(data) ? unreserved(data) : { upstream: data };
  return { kind: 'error', error: { code, message, data: fields } };
}

function toolResult(connection: Connection, result: unknown): JsonObject {
  if (!isObject(result)) return malformed(connection);
  const { content = null, structuredContent, isError } = result;
  // Only since 2026 is null a value that a tool can give.
  const isStructured = structuredContent !== undefined && !(structuredContent === null && connection.session);
  if (typeof content !== 'object' && !isStructured) return malformed(connection);
  return {
    content: blocksOf(content),
    ...(isStructured && { structuredContent }),
    ...(isError !== undefined && isError !== null && { isError: Boolean(isError) && isError !== 'false' }),
    ...foreignMeta(result),
  };
}

/** For the requests that may ask for input first. `read` takes the fields of a complete result. */
function readOrRound(
  connection: Connection,
  { result, error }: RpcAnswer,
  read: (result: JsonObject) => JsonObject,
): Answer {
  if (error) return readError(connection, error);
  const resultType = result.resultType ?? 'complete';
  if (resultType === 'complete')
    return { kind: 'result', shown: { ...read(result), ...foreignMeta(result) } };
  if (resultType !== 'input_required') return malformed(connection);
  const { requestState = null, ...shown } = Round.safeParse(result).data ?? malformed(connection);
  return { kind: 'round', handle: requestState, shown: { ...shown, ...foreignMeta(result) } };
}

/** Nobody could follow such a task, and no revocation would find it. */
async function cancelMalformed(connection: Connection, { taskId }: JsonObject): Promise<never> {
  if (typeof taskId === 'string') await requestCancel(connection, taskId).catch(asFailure);
  return malformed(connection);
}

export async function readCallAnswer(connection: Connection, answer: RpcAnswer): Promise<Answer> {
  const { result } = answer;
  if (result?.resultType !== 'task')
    return readOrRound(connection, answer, (complete) => toolResult(connection, complete));
  const task = TaskFields.safeParse(result).data ?? (await cancelMalformed(connection, result));
  const shown = { ...pick(task, 'statusMessage', 'pollIntervalMs'), ...foreignMeta(result) };
  return { kind: 'task', handle: task.taskId, status: task.status, ttlMs: task.ttlMs, shown };
}

export function readPollAnswer(connection: Connection, { result, error }: RpcAnswer): Answer {
  if (error) return readError(connection, error);
  const task = TaskFields.safeParse(result).data ?? malformed(connection);
  const { status, ttlMs } = task;
  const shown = { ...pick(task, 'statusMessage', 'pollIntervalMs'), ...foreignMeta(result) };
  const polled = (more: JsonObject, isFinal: boolean): Answer => ({
    kind: 'poll',
    status,
    ttlMs,
    shown: { ...shown, ...more },
    ...(isFinal && { outcome: { status, ...more } }),
  });
  switch (status) {
    case 'working':
      return polled({}, false);
    case 'input_required':
      return polled({ inputRequests: task.inputRequests ?? {} }, false);
    case 'completed':
      return polled({ result: { resultType: 'complete', ...toolResult(connection, result.result) } }, true);
    case 'failed':
      return polled({ error: errorOf(result.error) }, true);
    case 'cancelled':
      return polled({}, true);
  }
}

/** For `tasks/update` and `tasks/cancel`, whose results are empty. */
export const readAcknowledgement = (connection: Connection, { error }: RpcAnswer): Answer =>
  error ? readError(connection, error) : { kind: 'result', shown: {} };

export const readResourceAnswer = (connection: Connection, answer: RpcAnswer): Answer =>
  readOrRound(connection, answer, ({ contents }) => {
    const given = Array.isArray(contents) ? contents : malformed(connection);
    const valid = validOf(ResourceContents, given);
    // An empty list would say that the resource is empty.
    return valid.length > 0 || given.length === 0 ? { contents: valid } : malformed(connection);
  });

/** A message has one block, so one that came with several becomes several. */
function messagesOf(message: unknown): JsonObject[] {
  const role = Role.catch('user').parse(member(message, 'role'));
  return blocksOf(member(message, 'content')).map((content) => ({ role, content }));
}

export const readPromptAnswer = (connection: Connection, answer: RpcAnswer): Answer =>
  readOrRound(connection, answer, ({ description, messages }) => ({
    ...(typeof description === 'string' && { description }),
    messages: Array.isArray(messages) ? messages.flatMap(messagesOf) : malformed(connection),
  }));

export function readCompletionAnswer(connection: Connection, { result, error }: RpcAnswer): Answer {
  if (error) return readError(connection, error);
  const given = Completion.safeParse(result.completion).data ?? malformed(connection);
  const cut = given.values.length > MOST_COMPLETIONS && {
    values: given.values.slice(0, MOST_COMPLETIONS),
    hasMore: true,
  };
  return { kind: 'result', shown: { completion: { ...given, ...cut }, ...foreignMeta(result) } };
}
