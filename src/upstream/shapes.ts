// MCP's shapes, as Leasehold takes them from an upstream. Only the fields that MCP defines go on, and an optional field
// or a list's entry that is wrong is dropped alone, since a client would reject the whole message for it.
import * as z from 'zod';
import { entriesOf, isObject, type JsonObject, member } from './json.ts';

const RESERVED_KEY = /^(leasehold|io\.modelcontextprotocol)\//;

export const maybe = <T extends z.ZodType>(schema: T): z.ZodType<z.output<T> | undefined> =>
  schema.optional().catch(undefined);

export const validOf = <T>(schema: z.ZodType<T>, entries: unknown[]): T[] =>
  entries.map((entry) => schema.safeParse(entry).data).filter((entry) => entry !== undefined);

export const listOf = <T>(schema: z.ZodType<T>): z.ZodType<T[]> =>
  z.array(z.unknown()).transform((entries) => validOf(schema, entries));

export const withoutGaps = <T extends object>(fields: T): T =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as T;

/** An object with these fields and no others. One that was dropped leaves no key behind. */
export const shape = <T extends z.ZodRawShape>(fields: T): z.ZodType<z.output<z.ZodObject<T>>> =>
  z.object(fields).transform(withoutGaps);

/** An upstream must not speak in Leasehold's name, or in that of the protocol. */
export const unreserved = (fields: unknown): JsonObject =>
  Object.fromEntries(entriesOf(fields).filter(([key]) => !RESERVED_KEY.test(key)));

export function foreignMeta(holder: unknown): { _meta?: JsonObject } {
  const { progressToken: _, ..._meta } = unreserved(member(holder, '_meta'));
  return Object.keys(_meta).length > 0 ? { _meta } : {};
}

export const Fields = z.custom<JsonObject>(isObject);
export const Role = z.enum(['user', 'assistant']);
export const text = maybe(z.string());
export const flag = maybe(z.boolean());
export const _meta = maybe(Fields.transform(unreserved));

export const annotations = maybe(
  shape({
    audience: maybe(listOf(Role)),
    priority: maybe(z.number().min(0).max(1)),
    lastModified: maybe(z.iso.datetime({ offset: true })),
  }),
);

const Icon = shape({
  src: z.string(),
  mimeType: text,
  sizes: maybe(listOf(z.string())),
  theme: maybe(z.enum(['light', 'dark'])),
});

/** What every listed thing may say of itself. */
export const DESCRIBED = { title: text, description: text, icons: maybe(listOf(Icon)), _meta };

export const RESOURCE = {
  ...DESCRIBED,
  uri: z.string(),
  name: text,
  mimeType: text,
  size: maybe(z.int()),
  annotations,
};

export const Resource = shape(RESOURCE).transform((resource) => ({
  ...resource,
  name: resource.name ?? resource.uri,
}));

export const ResourceTemplate = shape({
  ...DESCRIBED,
  uriTemplate: z.string(),
  name: text,
  mimeType: text,
  annotations,
}).transform((template) => ({ ...template, name: template.name ?? template.uriTemplate }));

export const Prompt = shape({
  ...DESCRIBED,
  name: z.string(),
  arguments: maybe(listOf(shape({ name: z.string(), title: text, description: text, required: flag }))),
});
