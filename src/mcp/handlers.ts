import {
  type CallToolRequest,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  MissingRequiredClientCapabilityError,
  ProtocolError,
  ProtocolErrorCode,
  type ServerContext,
  type Tool,
} from '@modelcontextprotocol/server';
import * as z from 'zod';
import type { Env } from '../../durable-objects/env.ts';
import type { AuditContext } from '../contract/events.ts';
import { validate } from '../contract/operation.ts';
import { type Refusal, type Result, unwrap } from '../contract/refusals.ts';
import { META } from '../contract/tools.ts';
import { isAlteredState } from '../crypto/round-state.ts';
import type { Call } from '../kernel/call.ts';
import { attempt } from '../kernel/tools/attempt.ts';
import { callTool } from '../kernel/tools/call-tool.ts';
import { followUpTask, type TaskRequest } from '../kernel/tools/follow-up.ts';
import { type Method, plainClaims, signReceipt } from '../kernel/tools/receipts.ts';
import type { Progress } from '../upstream/connection.ts';
import { type JsonObject, member } from '../upstream/json.ts';
import { hasTasks, TASKS_CAPABILITY } from '../upstream/requests.ts';
import { listTools } from './listing.ts';
import { ownTool, runOwnTool, TASKS_GET, TasksGet } from './own-tools.ts';
import * as results from './results.ts';

/** One HTTP request to `/mcp`, after its admission. Only a call or a follow-up comes here refused. */
export interface Visit {
  env: Env;
  workspace: string;
  agent: string;
  /** The upstream at `/mcp/{upstream}`. */
  only: string | undefined;
  message: unknown;
  admitted: Result<Call<'turn' | 'device'>>;
}

const InputResponses = z.object({ inputResponses: z.record(z.string(), z.looseObject({})).optional() });

const declaredBy = ({ mcpReq }: ServerContext): unknown =>
  member(mcpReq.envelope, CLIENT_CAPABILITIES_META_KEY);

/** Takes each MCP method to the kernel, and its answer back. */
export class Handlers {
  /** Set for the one refusal that MCP gives an HTTP status of its own. */
  hasHeaderMismatch = false;
  readonly #visit: Visit;

  constructor(visit: Visit) {
    this.#visit = visit;
  }

  async list(context: ServerContext): Promise<{ tools: Tool[] }> {
    const listed = await attempt(this.#turn, () =>
      listTools(this.#turn, this.#visit.only, hasTasks(declaredBy(context))),
    );
    if (listed.ok) return { tools: listed.value };
    throw new ProtocolError(ProtocolErrorCode.InternalError, listed.error.message, {
      [META.error]: listed.error,
    });
  }

  async call({ params }: CallToolRequest, context: ServerContext): Promise<CallToolResult> {
    const { admitted, only } = this.#visit;
    if (!admitted.ok) return this.#refusedCall(admitted.error);
    const { name, arguments: args = {} } = params;
    if (only === undefined && name === TASKS_GET) return this.#pollByTool(args);
    const tool = only === undefined ? ownTool(name) : undefined;
    if (!tool) return this.#callUpstream(name, args, context);
    const answer = await attempt(admitted.value, () => runOwnTool(admitted.value, tool, args));
    return answer.ok ? results.ownResult(answer.value, tool.untrusted) : this.#refusedCall(answer.error);
  }

  async followUp(method: TaskRequest['method'], taskId: string, context: ServerContext): Promise<JsonObject> {
    const { admitted } = this.#visit;
    const declared = declaredBy(context);
    if (!hasTasks(declared))
      throw new MissingRequiredClientCapabilityError({ requiredCapabilities: TASKS_CAPABILITY });
    if (!admitted.ok)
      throw results.refusedRequest(admitted.error, await this.#receipt(method, admitted.error));
    const inputResponses =
      method === 'tasks/update' ? ((await this.#inputResponses(method)) ?? {}) : undefined;
    const relayed = await followUpTask(this.#turn, { method, taskId, inputResponses, declared });
    if (relayed.kind === 'refused') throw results.refusedRequest(relayed.refusal, relayed.receipt);
    return results.upstreamResult(relayed);
  }

  async #callUpstream(name: string, args: JsonObject, context: ServerContext): Promise<CallToolResult> {
    const { env, only } = this.#visit;
    const { mcpReq, http } = context;
    const [declared, requestState] = [declaredBy(context), mcpReq.requestState<string>()];
    const isModern = mcpReq.envelope !== undefined;
    const relayed = await callTool(this.#turn, {
      only,
      name,
      arguments: args,
      declared,
      requestState,
      inputResponses: await this.#inputResponses('tools/call'),
      header: isModern ? (header) => http?.req?.headers.get(header) ?? null : undefined,
      onProgress: progressTo(context),
    });
    if (relayed.kind === 'refused') {
      const { refusal, receipt } = relayed;
      this.hasHeaderMismatch = refusal.details.header !== undefined;
      if (this.hasHeaderMismatch) throw results.refusedRequest(refusal, receipt, results.HEADER_MISMATCH);
      if (requestState && isAlteredState(env, requestState)) throw results.refusedRequest(refusal, receipt);
      return results.refusedCall(refusal, receipt);
    }
    const result = results.upstreamResult(relayed);
    if (result.resultType === 'task' && !hasTasks(declared)) return results.taskAsResult(result);
    if (result.resultType === 'input_required' && !isModern) return results.inputNotSupported(result._meta);
    return result as CallToolResult;
  }

  async #pollByTool(args: JsonObject): Promise<CallToolResult> {
    const checked = await this.#check(TasksGet, args);
    if (!checked.ok) return this.#refusedCall(checked.error);
    const relayed = await followUpTask(this.#turn, { method: 'tasks/get', ...checked.value, declared: {} });
    if (relayed.kind === 'refused') return results.refusedCall(relayed.refusal, relayed.receipt);
    return results.taskAsResult(results.upstreamResult(relayed));
  }

  /** Read from the message itself, since the SDK drops a malformed answer without a word. */
  async #inputResponses(method: Method): Promise<JsonObject | undefined> {
    const checked = await this.#check(InputResponses, member(this.#visit.message, 'params'));
    if (checked.ok) return checked.value.inputResponses;
    const receipt = await this.#receipt(method, checked.error);
    throw results.refusedRequest(checked.error, receipt, ProtocolErrorCode.InvalidParams);
  }

  #check<Schema extends z.ZodType>(schema: Schema, input: unknown): Promise<Result<z.output<Schema>>> {
    return attempt(this.#turn, () => Promise.resolve(unwrap(validate(schema, input))));
  }

  /** Everything but the two inbox tools is admitted as a turn. */
  get #turn(): Call<'turn'> {
    return unwrap(this.#visit.admitted) as Call<'turn'>;
  }

  async #refusedCall(error: Refusal): Promise<CallToolResult> {
    return results.refusedCall(error, await this.#receipt('tools/call', error));
  }

  /** For a refusal that no exchange has given a receipt. */
  #receipt(method: Method, error: Refusal): Promise<string> {
    const { env, workspace, agent, admitted } = this.#visit;
    const audit: AuditContext = admitted.ok ? admitted.value.audit : { type: method, agent };
    return signReceipt(env, plainClaims(workspace, audit, method, error));
  }
}

function progressTo({ mcpReq }: ServerContext): ((progress: Progress) => void) | undefined {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return undefined;
  return (progress) =>
    void mcpReq
      .notify({ method: 'notifications/progress', params: { progressToken, ...progress } })
      .catch(() => undefined);
}
