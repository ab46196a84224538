// The operations that only MCP has a form for.
import * as z from 'zod';
import type { Capability } from './capabilities.ts';
import { isDeeperThan, TOO_LARGE } from './json.ts';
import { LIMITS } from './limits.ts';
import type { Definition } from './operation.ts';
import type { Closing } from './tools.ts';

type Fields = Record<string, unknown>;

/** What an upstream answered, with the receipt for it. */
export type Relayed = { receipt: string } & (
  { error: { code: number; message: string; data?: unknown } } | { result: Fields; closing: Closing | null }
);

export interface ToolList {
  reach: Capability[];
  /** Whether the credential may take mail, as only an agent key does. */
  receives: boolean;
  upstreams: { name: string; hasTasks: boolean; tools: (Fields & { name: string })[] }[];
}

const Asked = z.strictObject({
  /** The upstream at `/mcp/{upstream}`, where names are unchanged. Otherwise a name begins with its upstream's. */
  only: z.string().optional(),
  /** The client capabilities that the caller declared. */
  declared: z.unknown().optional(),
});

const Arguments = z.custom<Fields>().refine((value) => !isDeeperThan(value, LIMITS.jsonDepth), {
  error: `is nested more than ${LIMITS.jsonDepth} deep`,
  params: TOO_LARGE,
});
const InputResponses = z.record(z.string(), z.looseObject({}));
const OfTask = Asked.extend({ taskId: z.string() });

const forTurn = <In extends z.ZodObject, Out = Relayed>(
  event: string,
  input: In,
  output = z.custom<Out>(),
): Definition<In, typeof output> & { who: ['turn'] } => ({ who: ['turn'], event, input, output });

export const mcpOperations = {
  /** Any message that asks nothing of an upstream, such as a handshake. It is only admitted. */
  greet: forTurn('mcp.request', Asked, z.custom<object>()),
  listTools: forTurn('mcp.request', Asked, z.custom<ToolList>()),
  callTool: forTurn(
    'tool.call',
    Asked.extend({
      name: z.string(),
      arguments: Arguments.default({}),
      inputResponses: InputResponses.optional(),
      requestState: z.string().optional(),
      /** The request's `Mcp-Param-*` headers, in the revision that has them. */
      headers: z.record(z.string(), z.string()).optional(),
    }),
  ),
  pollTask: forTurn('task.get', OfTask),
  updateTask: forTurn('task.update', OfTask.extend({ inputResponses: InputResponses.default({}) })),
  cancelTask: forTurn('task.cancel', OfTask),
};
