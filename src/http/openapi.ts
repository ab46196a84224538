import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import * as z from 'zod';
import { type CallerKind, type Operation, pathParameters } from '../contract/operation.ts';
import { OPERATION_GROUPS } from '../contract/operations.ts';
import { Refusal } from '../contract/refusals.ts';
import { rolesInWords } from '../contract/roles.ts';
import { hasBody } from './request.ts';

const CREDENTIALS: Record<CallerKind, string> = {
  admin: "The deployment's ADMIN_KEY.",
  owner: 'An owner key.',
  key: 'An agent key.',
  turn: 'A turn token, or an agent key with its purpose in the Leasehold-Purpose header.',
  device: 'A device token, or an agent key.',
};

type Content = NonNullable<NonNullable<RouteConfig['request']>['body']>['content'];

const asJson = (schema: z.ZodType): Content => ({ 'application/json': { schema } });
const asBytes = (type: string): Content => ({ [type]: { schema: { type: 'string', format: 'binary' } } });

function requestOf(operation: Operation): RouteConfig['request'] {
  const inPath = pathParameters(operation.path);
  const fields = Object.entries(operation.input.shape) as [string, z.ZodType][];
  const params = z.object(Object.fromEntries(fields.filter(([name]) => inPath.includes(name))));
  const rest = z.strictObject(Object.fromEntries(fields.filter(([name]) => !inPath.includes(name))));
  const type = operation.media?.request;
  if (type)
    return { params, query: rest.omit({ content: true }), body: { required: true, content: asBytes(type) } };
  if (!hasBody(operation)) return { params, query: rest };
  // An empty body is read as `{}`.
  return { params, body: { required: !rest.safeParse({}).success, content: asJson(rest) } };
}

function responsesOf({ statuses = [200], output, media }: Operation): RouteConfig['responses'] {
  const content = media?.response ? asBytes(media.response) : asJson(output);
  const success = (status: number): RouteConfig['responses'][string] =>
    status === 101 ? { description: 'A WebSocket.' } : { description: 'Success.', content };
  return {
    ...Object.fromEntries(statuses.map((status) => [status, success(status)])),
    default: { description: 'A refusal.', content: asJson(z.object({ error: Refusal })) },
  };
}

/** The OpenAPI document, made from the same table as the routes. */
export function openApiDocument(): object {
  const described = new OpenAPIHono();
  const registry = described.openAPIRegistry;
  for (const [role, description] of Object.entries(CREDENTIALS))
    registry.registerComponent('securitySchemes', role, { type: 'http', scheme: 'bearer', description });
  for (const [tag, group] of Object.entries(OPERATION_GROUPS)) {
    for (const [operationId, operation] of Object.entries<Operation>(group)) {
      registry.registerPath({
        operationId,
        method: operation.method.toLowerCase() as RouteConfig['method'],
        path: operation.path,
        summary: operation.summary,
        description: operation.roles && `Roles of owner key: ${rolesInWords(operation)}.`,
        tags: [tag],
        security: operation.who.map((role) => ({ [role]: [] })),
        request: requestOf(operation),
        responses: responsesOf(operation),
      });
    }
  }
  return described.getOpenAPI31Document({ openapi: '3.1.0', info: { title: 'Leasehold', version: '1' } });
}
