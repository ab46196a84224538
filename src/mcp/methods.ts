// Which operation each MCP message stands for.
import { validate } from '../contract/operation.ts';
import type { Operations } from '../contract/operations.ts';
import { unwrap } from '../contract/refusals.ts';
import type { McpClient } from '../kernel/call.ts';
import type { Method } from '../kernel/tools/receipts.ts';
import { type JsonObject, member, pick } from '../upstream/json.ts';
import { type OwnTool, ownTool, TASKS_GET, TasksGet } from './own-tools.ts';

export interface Asked {
  operation: keyof Operations;
  input: () => unknown;
  /** Set where a refusal comes with a receipt. But for an answer's, it then travels inside MCP. */
  receiptFor?: Method;
  /** Set where the operation is done before any answer begins. */
  isImmediate?: boolean;
  /** The own tool that a `tools/call` names. */
  tool?: OwnTool;
}

const RETRY = ['inputResponses', 'requestState'];

/** The requests that go to an upstream as they are, each with its operation and the params that this takes. */
const RELAYED = {
  'tasks/get': ['pollTask', 'taskId'],
  'tasks/update': ['updateTask', 'taskId', 'inputResponses'],
  'tasks/cancel': ['cancelTask', 'taskId'],
  'resources/read': ['readResource', 'upstream', 'uri', ...RETRY],
  'prompts/get': ['getPrompt', 'upstream', 'name', 'arguments', ...RETRY],
  'completion/complete': ['complete', 'upstream', 'ref', 'argument', 'context'],
} satisfies Partial<Record<Method, [keyof Operations, ...string[]]>>;

export const TASK_METHODS = Object.keys(RELAYED).filter((method) => method.startsWith('tasks/'));

const isRelayed = (method: unknown): method is keyof typeof RELAYED =>
  typeof method === 'string' && Object.hasOwn(RELAYED, method);

const LISTS = new Map<unknown, [keyof Operations, JsonObject?]>([
  ['tools/list', ['listTools']],
  ['prompts/list', ['listPrompts']],
  ['resources/list', ['listResources', { only: 'resources' }]],
  ['resources/templates/list', ['listResources', { only: 'resourceTemplates' }]],
]);

const immediate = (operation: keyof Operations, input: JsonObject = {}): Asked => ({
  operation,
  input: () => input,
  isImmediate: true,
});

export function askedBy(
  message: unknown,
  request: Request,
  client: McpClient,
  upstream: string | undefined,
): Asked {
  const [id, method, params] = ['id', 'method', 'params'].map((name) => member(message, name));
  if (method === 'tools/call') return toolCall(params, request, client, upstream);
  if (isRelayed(method)) {
    const [operation, ...names] = RELAYED[method];
    return {
      operation,
      input: () => pick({ ...pick(params, ...names), upstream }, ...names),
      receiptFor: method,
    };
  }
  const [list, fields] = LISTS.get(method) ?? [];
  if (list) return { operation: list, input: () => ({ upstream, ...fields }) };
  if (method === 'initialize' || method === 'server/discover') return immediate('greet', { upstream });

  if (client.sessionId === undefined) return immediate('acknowledge');
  if (request.method === 'DELETE') return immediate('endMcpSession');
  if (method === 'notifications/cancelled')
    return immediate('cancelRequest', { requestId: member(params, 'requestId') });
  const reply = pick(message, 'result', 'error');
  const isAnswer = method === undefined && typeof id === 'string' && Object.keys(reply).length > 0;
  return isAnswer
    ? { ...immediate('answerQuestion', { id, reply }), receiptFor: 'answer' }
    : immediate('acknowledge');
}

function toolCall(
  params: unknown,
  { headers }: Request,
  { isModern }: McpClient,
  upstream: string | undefined,
): Asked {
  const receiptFor = 'tools/call';
  const name = upstream === undefined ? member(params, 'name') : undefined;
  const args = member(params, 'arguments') ?? {};
  const tool = ownTool(name);
  if (tool) {
    const retry = tool.operation === 'readResource' && pick(params, ...RETRY);
    const input = (): unknown => (tool.input ? { ...unwrap(validate(tool.input, args)), ...retry } : args);
    return { operation: tool.operation, input, receiptFor, tool };
  }
  if (name === TASKS_GET)
    return { operation: 'pollTask', input: () => unwrap(validate(TasksGet, args)), receiptFor };
  const mirrored = isModern
    ? Object.fromEntries([...headers].filter(([name]) => name.startsWith('mcp-param-')))
    : undefined;
  const input = { ...pick(params, 'name', 'arguments', ...RETRY), upstream, headers: mirrored };
  return { operation: 'callTool', input: () => input, receiptFor };
}
