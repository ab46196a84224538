import * as z from 'zod';
import { Id } from './fields.ts';
import { LIMITS } from './limits.ts';
import { plainProblem } from './problems.ts';
import { failure, ok, refusal, type Refusal, refuse, type Result } from './refusals.ts';
import type { RoleRule, Roles } from './roles.ts';

/** Who may call. An agent key also serves as `turn` and as `device`. */
export type CallerKind = 'admin' | 'owner' | 'key' | 'turn' | 'device';

/** A row of the table of operations. */
export interface Definition<
  In extends z.ZodObject = z.ZodObject,
  Out extends z.ZodType = z.ZodType,
> extends RoleRule {
  who: readonly CallerKind[];
  /** The `type` of the audit events that it leaves. */
  event: string;
  input: In;
  output: Out;
}

/** One that has an HTTP route, and with it a method in the client and in the binding. */
export interface Operation<
  In extends z.ZodObject = z.ZodObject,
  Out extends z.ZodType = z.ZodType,
> extends Definition<In, Out> {
  method: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  /** Each `{name}` is a field of the input. The rest are the query of a GET or DELETE, and otherwise the body. */
  path: string;
  summary: string;
  /** The HTTP statuses of success. The default is 200. */
  statuses?: readonly [number, ...number[]];
  /** Chooses among several statuses. Without it, the first is used. */
  status?(output: z.output<Out>): number;
  /** Whether repeating it is harmless. A GET always is. */
  idempotent?: boolean;
  /** Set where the HTTP request or answer is not JSON, and so has a route of its own. */
  media?: { request?: string; response?: string };
}

/** An operation that owners can call must name their roles. */
type Callers<Who extends readonly CallerKind[], In extends z.ZodObject> = { who: Who } & RoleRule<
  NoInfer<keyof In['shape'] & string>
> &
  ('owner' extends Who[number] ? { roles: Roles } : unknown);

export const operation = <
  In extends z.ZodObject,
  Out extends z.ZodType,
  const Who extends readonly CallerKind[],
>(
  definition: Omit<Operation<In, Out>, keyof RoleRule> & Callers<Who, In>,
): Operation<In, Out> & { who: Who } => definition;

export const route = <In extends z.ZodObject, Out extends z.ZodType, const Who extends readonly CallerKind[]>(
  method: Operation['method'],
  path: string,
  definition: Omit<Operation<In, Out>, 'method' | 'path' | keyof RoleRule> & Callers<Who, In>,
): Operation<In, Out> & { who: Who } => ({ method, path, ...definition });

/** An answer that the OpenAPI document lists under this name. */
export const model = <Shape extends z.ZodRawShape>(
  id: string,
  shape: Shape,
): ReturnType<typeof z.object<Shape>> => z.object(shape).meta({ id });

/** What every operation that takes something back has in common. */
export const TAKES_BACK = {
  idempotent: true,
  statuses: [200, 202],
  status: (output: { complete: boolean }): number => (output.complete ? 200 : 202),
} as const;

/** For an operation that creates a thing unless the same one is already there. */
export const CREATES_OR_FINDS = {
  statuses: [201, 200],
  status: (output: { created: boolean }): number => (output.created ? 201 : 200),
} as const;

export const RequestId = Id.optional().describe(
  'Owners only. Repeating a request with the same one, key and fields answers what the first made, and makes nothing.',
);

export const ById = z.strictObject({ id: Id });

export const PageQuery = z.strictObject({
  limit: z.int().min(1).max(LIMITS.page.most).default(LIMITS.page.default),
  after: Id.optional().describe('The `next` of the page before.'),
});
export type PageQuery = z.output<typeof PageQuery>;

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

export const pageOf = <Item extends z.ZodType>(
  item: Item,
): z.ZodObject<{ items: z.ZodArray<Item>; next: z.ZodNullable<z.ZodString> }> =>
  z.object({ items: z.array(item), next: z.string().nullable() });

export const pathParameters = (path: string): string[] =>
  Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => name ?? '');

const FIELDS_NAMED = 20;
const FIELD_NAME_CHARS = 100;

function problemsOf(issue: z.core.$ZodIssue): { field: string; problem: string }[] {
  const name = (...path: PropertyKey[]): string =>
    path.map(String).join('.').slice(0, FIELD_NAME_CHARS) || 'body';
  if (issue.code !== 'unrecognized_keys') return [{ field: name(...issue.path), problem: issue.message }];
  return issue.keys.map((key) => ({ field: name(...issue.path, key), problem: 'is not a known field' }));
}

/** Checks an input, and refuses it by naming each field at fault. */
export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown): Result<z.output<Schema>> {
  const parsed = schema.safeParse(input, { error: plainProblem });
  if (parsed.success) return ok(parsed.data);
  const { issues } = parsed.error;
  const fields = issues.flatMap(problemsOf).slice(0, FIELDS_NAMED);
  const tooLarge = issues.some((issue) => issue.code === 'custom' && issue.params?.tooLarge === true);
  const message = fields.map(({ field, problem }) => `${field}: ${problem}`).join('; ');
  return failure(refusal(tooLarge ? 'too_large' : 'invalid_request', message, { fields }));
}

/** Refuses a field for a reason that its schema cannot see, in the same form. */
export function refuseField(field: string, problem: string): never {
  refuse(fieldRefusal(field, problem));
}

export const fieldRefusal = (field: string, problem: string): Refusal =>
  refusal('invalid_request', `${field}: ${problem}`, { fields: [{ field, problem }] });
