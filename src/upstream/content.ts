// The content blocks of tool results and prompts.
import * as z from 'zod';
import { type JsonObject, member } from './json.ts';
import { _meta, annotations, RESOURCE, shape, text } from './shapes.ts';

/** By the same test as the official clients. */
const Base64 = z.string().refine((data) => {
  try {
    atob(data);
    return true;
  } catch {
    return false;
  }
});

export const ResourceContents = z.union([
  shape({ uri: z.string(), mimeType: text, text: z.string(), _meta }),
  shape({ uri: z.string(), mimeType: text, blob: Base64, _meta }),
]);

const Block = z.union([
  shape({ type: z.literal('text'), text: z.string(), annotations, _meta }),
  shape({
    type: z.enum(['image', 'audio']),
    data: Base64,
    mimeType: z.string().catch('application/octet-stream'),
    annotations,
    _meta,
  }),
  shape({ type: z.literal('resource'), resource: ResourceContents, annotations, _meta }),
  shape({ type: z.literal('resource_link'), ...RESOURCE }).transform((link) => ({
    ...link,
    name: link.name ?? link.uri,
  })),
]);

export const textBlock = (value: unknown): JsonObject => ({
  type: 'text',
  text: typeof value === 'string' ? value : JSON.stringify(value),
});

/** A client rejects a whole result for one block that it does not know, so such a block goes on as text. */
function blockOf(given: unknown): JsonObject {
  const block = Block.safeParse(given).data;
  if (block) return block;
  const type = member(given, 'type');
  // Megabytes of broken base64 would only fill a model's context.
  return textBlock(
    type === 'image' || type === 'audio' ? `[The server sent ${type} data that is not base64.]` : given,
  );
}

/** Takes a list of blocks, or a single one. */
export const blocksOf = (content: unknown): JsonObject[] =>
  [content]
    .flat()
    .filter((block) => block !== null && block !== undefined)
    .map(blockOf);
