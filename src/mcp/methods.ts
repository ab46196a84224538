// Which operation each MCP message stands for.
import { validate } from '../contract/operation.ts';
import type { Operations } from '../contract/operations.ts';
import { unwrap } from '../contract/refusals.ts';
import type { Method } from '../kernel/tools/receipts.ts';
import { type JsonObject, member, pick } from '../upstream/json.ts';
import { CAPABILITIES_KEY } from '../upstream/requests.ts';
import { type OwnTool, ownTool, TASKS_GET, TasksGet } from './own-tools.ts';

export interface Asked {
  operation: keyof Operations;
  input: () => unknown;
  /** Set where a refusal is for a model to read. It then travels inside MCP, with a receipt. */
  receiptFor?: Method;
  /** The own tool that a `tools/call` names. */
  tool?: OwnTool;
}

export const TASK_METHODS = {
  'tasks/get': 'pollTask',
  'tasks/update': 'updateTask',
  'tasks/cancel': 'cancelTask',
} as const;

const isTaskMethod = (method: unknown): method is keyof typeof TASK_METHODS =>
  typeof method === 'string' && Object.hasOwn(TASK_METHODS, method);

/** The capabilities that a 2026 client declares with each request. A 2025 client's requests have none. */
export const declaredIn = (message: unknown): unknown =>
  member(member(member(message, 'params'), '_meta'), CAPABILITIES_KEY);

export function askedBy(message: unknown, { headers }: Request, only: string | undefined): Asked {
  const [method, params, declared] = [
    member(message, 'method'),
    member(message, 'params'),
    declaredIn(message),
  ];
  const fields = (...names: string[]): JsonObject => ({ only, declared, ...pick(params, ...names) });
  if (isTaskMethod(method)) {
    const input = fields('taskId', ...(method === 'tasks/update' ? ['inputResponses'] : []));
    return { operation: TASK_METHODS[method], input: () => input, receiptFor: method };
  }
  if (method !== 'tools/call')
    return { operation: method === 'tools/list' ? 'listTools' : 'greet', input: fields };

  const name = only === undefined ? member(params, 'name') : undefined;
  const args = member(params, 'arguments') ?? {};
  const tool = ownTool(name);
  if (tool)
    return {
      operation: tool.operation,
      input: () => (tool.input ? unwrap(validate(tool.input, args)) : args),
      receiptFor: method,
      tool,
    };
  if (name === TASKS_GET)
    return { operation: 'pollTask', input: () => unwrap(validate(TasksGet, args)), receiptFor: method };
  const mirrored =
    declared === undefined
      ? undefined
      : Object.fromEntries([...headers].filter(([name]) => name.startsWith('mcp-param-')));
  const input = { ...fields('name', 'arguments', 'inputResponses', 'requestState'), headers: mirrored };
  return { operation: 'callTool', input: () => input, receiptFor: method };
}
