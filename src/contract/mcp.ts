// The operations that only MCP has a form for.
import * as z from 'zod';
import type { Capability } from './capabilities.ts';
import { line } from './fields.ts';
import { Arguments } from './json.ts';
import { LIMITS } from './limits.ts';
import type { Definition } from './operation.ts';
import type { Refusal } from './refusals.ts';
import type { Closing } from './tools.ts';

type Fields = Record<string, unknown>;

/** What an upstream answered, with the receipt for it. */
export type Relayed = { receipt: string; isRenewed?: boolean } & (
  { error: { code: number; message: string; data?: unknown } } | { result: Fields; closing: Closing | null }
);

/** What each upstream within reach lists, and why the others list nothing. */
export interface Lists<List> {
  lists: (List & { upstream: string })[];
  unavailable: Refusal[];
}

export interface ToolLists extends Lists<{ hasTasks: boolean; tools: Fields[] }> {
  reach: Capability[];
  /** Whether the credential may take mail, as only an agent key does. */
  receives: boolean;
}

/** What an upstream says of itself, to one who holds a grant for it. */
export interface Greeting {
  instructions?: string;
  offers?: { resources: boolean; prompts: boolean; completions: boolean };
}

/** The upstream at `/mcp/{upstream}`, where names are unchanged. Otherwise a name begins with its upstream's. */
const At = z.strictObject({ upstream: z.string().optional() });

const Texts = z.record(z.string(), z.string());
const InputResponses = z.record(z.string(), z.looseObject({}));
const MayRetry = At.extend({
  inputResponses: InputResponses.optional(),
  requestState: z.string().optional(),
});
export type MayRetry = z.output<typeof MayRetry>;
const OfTask = z.strictObject({ taskId: z.string() });
const Uri = line(LIMITS.resourceUriChars);

export const forTurn = <In extends z.ZodObject, Out = Relayed>(
  event: string,
  input: In,
  output = z.custom<Out>(),
): Definition<In, z.ZodCustom<Out, Out>> & { who: ['turn'] } => ({ who: ['turn'], event, input, output });

const Nothing = z.custom<unknown>();

export const mcpOperations = {
  /** Any message that asks nothing of the kernel, such as a ping. It is only admitted. */
  acknowledge: forTurn('mcp.request', z.strictObject({}), Nothing),
  greet: forTurn('mcp.request', At, z.custom<Greeting>()),
  listTools: forTurn('mcp.request', At, z.custom<ToolLists>()),
  listPrompts: forTurn('mcp.request', At, z.custom<Lists<{ prompts: { name: string }[] }>>()),
  listResources: forTurn(
    'mcp.request',
    At.extend({ only: z.enum(['resources', 'resourceTemplates']).optional() }),
    z.custom<{ resources?: Fields[]; resourceTemplates?: Fields[] }>(),
  ),

  callTool: forTurn(
    'tool.call',
    MayRetry.extend({
      name: z.string(),
      arguments: Arguments.default({}),
      /** The request's `Mcp-Param-*` headers, in the revision that has them. */
      headers: Texts.optional(),
    }),
    z.custom<Relayed & { tool?: Fields }>(),
  ),
  readResource: forTurn('resource.read', MayRetry.extend({ uri: Uri })),
  getPrompt: forTurn('prompt.get', MayRetry.extend({ name: z.string(), arguments: Texts.optional() })),
  complete: forTurn(
    'completion.get',
    At.extend({
      ref: z.discriminatedUnion('type', [
        z.object({ type: z.literal('ref/prompt'), name: z.string() }),
        z.object({ type: z.literal('ref/resource'), uri: Uri }),
      ]),
      argument: z.object({ name: z.string(), value: z.string() }),
      context: z.object({ arguments: Texts.optional() }).optional(),
    }),
  ),

  pollTask: forTurn('task.get', OfTask),
  updateTask: forTurn('task.update', OfTask.extend({ inputResponses: InputResponses.default({}) })),
  cancelTask: forTurn('task.cancel', OfTask),

  // These three belong to a 2025 client's own MCP session.
  answerQuestion: forTurn('question.answer', z.strictObject({ id: z.string(), reply: Arguments })),
  cancelRequest: forTurn('mcp.request', z.strictObject({ requestId: z.unknown() }), Nothing),
  endMcpSession: forTurn('mcp.request', z.strictObject({}), Nothing),
};
