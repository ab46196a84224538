import type { Context, Hono } from 'hono';
import { LIMITS } from '../contract/limits.ts';
import { OPERATIONS } from '../contract/operations.ts';
import { asFailure, ok, REFUSALS, refuse, type Result, unwrap } from '../contract/refusals.ts';
import { readCredential } from '../crypto/credentials.ts';
import { refusalAnswer } from '../http/answers.ts';
import { readJson } from '../http/body.ts';
import { arrivalOf, type HttpEnv } from '../http/request.ts';
import { misconfiguration } from '../kernel/configuration.ts';
import { serve } from '../kernel/perform.ts';
import { isDeeperThan, member } from '../upstream/json.ts';
import { checkOrigin } from './origin.ts';
import { ownTool, roleOf, TASKS_GET } from './own-tools.ts';

/** Room above a tool's arguments for the message that carries them. */
const MESSAGE_DEPTH = LIMITS.jsonDepth + 8;

/** The methods whose refusals are for a model to read, and so travel inside MCP. */
const CALLS = new Map<unknown, string>([
  ['tools/call', 'tool.call'],
  ['tasks/get', 'task.get'],
  ['tasks/update', 'task.update'],
  ['tasks/cancel', 'task.cancel'],
]);

async function readMessage(request: Request): Promise<Result<unknown>> {
  try {
    if (request.method !== 'POST') return ok(undefined);
    const message = await readJson(request);
    // One request is one admission, and a batch would be many calls for the price of one.
    if (Array.isArray(message)) refuse('invalid_request', 'body: must be one JSON-RPC message, not a batch');
    if (isDeeperThan(message, MESSAGE_DEPTH))
      refuse('too_large', `body: is nested more than ${LIMITS.jsonDepth} deep`);
    return ok(message);
  } catch (thrown) {
    return asFailure(thrown);
  }
}

/** A request is admitted once, as the operation that its message stands for. */
function admissionOf(
  message: unknown,
  only: string | undefined,
): { who: ['turn' | 'device']; event: string } {
  const method = member(message, 'method');
  const mayBeOwn = method === 'tools/call' && only === undefined;
  const name = mayBeOwn ? member(member(message, 'params'), 'name') : undefined;
  const tool = ownTool(name);
  if (tool) return { who: [roleOf(tool)], event: OPERATIONS[tool.operation].event };
  return { who: ['turn'], event: CALLS.get(name === TASKS_GET ? 'tasks/get' : method) ?? 'mcp.request' };
}

async function serveMcp(c: Context<HttpEnv>): Promise<Response> {
  const arrival = arrivalOf(c);
  const { env, token = '' } = arrival;
  const only = c.req.param('upstream')?.toLowerCase();
  const credential = misconfiguration(env) ? undefined : readCredential(env, token);
  const body = credential?.agent ? await readMessage(c.req.raw) : ok(undefined);
  const message = body.ok ? body.value : undefined;
  const admitted = await serve(
    arrival,
    admissionOf(message, only),
    () => unwrap(body),
    (call) => Promise.resolve(call),
  );

  // A credential that is no good is HTTP's business. A turn token at an inbox tool is good, and its model should hear.
  const isCall = CALLS.has(member(message, 'method'));
  if (!admitted.ok && (!isCall || REFUSALS[admitted.error.code].status === 401))
    return refusalAnswer(admitted.error);
  // Loaded on first use: the SDK is large, and an isolate that serves only objects or the HTTP API never needs it.
  const { answerMcp } = await import('./server.ts');
  const { workspace = '', agent = '' } = credential ?? {};
  return answerMcp(c.req.raw, { env, workspace, agent, only, message, admitted });
}

export function routeMcp(app: Hono<HttpEnv>): void {
  for (const path of ['/mcp', '/mcp/:upstream']) app.all(path, checkOrigin, serveMcp);
}
