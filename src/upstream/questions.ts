// The params of what a server may ask of a client.
import * as z from 'zod';
import type { JsonObject } from './json.ts';
import { Fields, listOf, maybe, Role, shape, text } from './shapes.ts';
import { ToolShape } from './tools.ts';

const Elicitation = z.union([
  shape({ mode: z.literal('url'), message: z.string(), url: z.string(), elicitationId: text }),
  shape({ mode: maybe(z.literal('form')), message: z.string(), requestedSchema: Fields }),
]);

const priority = maybe(z.number().min(0).max(1));

const Sampling = shape({
  messages: z.array(shape({ role: Role, content: z.union([Fields, z.array(Fields)]) })),
  maxTokens: z.int(),
  systemPrompt: text,
  includeContext: maybe(z.enum(['none', 'thisServer', 'allServers'])),
  temperature: maybe(z.number()),
  stopSequences: maybe(listOf(z.string())),
  metadata: maybe(Fields),
  modelPreferences: maybe(
    shape({
      hints: maybe(listOf(shape({ name: text }))),
      costPriority: priority,
      speedPriority: priority,
      intelligencePriority: priority,
    }),
  ),
  tools: maybe(listOf(ToolShape)),
  toolChoice: maybe(shape({ mode: maybe(z.enum(['auto', 'required', 'none'])) })),
});

export const QUESTIONS = new Map<string, z.ZodType<JsonObject>>([
  ['elicitation/create', Elicitation],
  ['sampling/createMessage', Sampling],
  ['roots/list', shape({})],
]);
