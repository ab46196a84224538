import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi';
import * as z from 'zod';
import { type Operation, pathParameters, type Role } from '../contract/operation.ts';
import { OPERATION_GROUPS } from '../contract/operations.ts';
import { Refusal } from '../contract/refusals.ts';
import { hasBody } from './request.ts';

const CREDENTIALS: Record<Role, string> = {
  admin: "The deployment's ADMIN_KEY.",
  owner: 'An owner key.',
  key: 'An agent key.',
  turn: 'A turn token, or an agent key with its purpose in the Leasehold-Purpose header.',
  device: 'A device token, or an agent key.',
};

const asJson = (schema: z.ZodType): NonNullable<NonNullable<RouteConfig['request']>['body']>['content'] => ({
  'application/json': { schema },
});
const asBytes = (type: string): ReturnType<typeof asJson> => ({
  [type]: { schema: { type: 'string', format: 'binary' } },
});

function requestOf(operation: Operation): RouteConfig['request'] {
  const inPath = pathParameters(operation.path);
  const fields = Object.entries(operation.input.shape) as [string, z.ZodType][];
  const params = z.object(Object.fromEntries(fields.filter(([name]) => inPath.includes(name))));
  const rest = z.strictObject(Object.fromEntries(fields.filter(([name]) => !inPath.includes(name))));
  const type = operation.media?.request;
  if (type) return { params, query: rest.omit({ content: true }), body: { content: asBytes(type) } };
  return hasBody(operation) ? { params, body: { content: asJson(rest) } } : { params, query: rest };
}

function responsesOf({ statuses = [200], output, media }: Operation): RouteConfig['responses'] {
  const content = media?.response ? asBytes(media.response) : asJson(output);
  const successes = statuses.map(
    (status) =>
      [
        status,
        status === 101 ? { description: 'A WebSocket.' } : { description: 'Success.', content },
      ] as const,
  );
  return {
    ...Object.fromEntries(successes),
    default: { description: 'A refusal.', content: asJson(z.object({ error: Refusal })) },
  };
}

/** The OpenAPI document, made from the same table as the routes. */
export function openApiDocument(): object {
  const described = new OpenAPIHono();
  for (const [role, description] of Object.entries(CREDENTIALS)) {
    described.openAPIRegistry.registerComponent('securitySchemes', role, {
      type: 'http',
      scheme: 'bearer',
      description,
    });
  }
  for (const [tag, group] of Object.entries(OPERATION_GROUPS)) {
    for (const [operationId, operation] of Object.entries<Operation>(group)) {
      described.openAPIRegistry.registerPath({
        operationId,
        method: operation.method.toLowerCase() as RouteConfig['method'],
        path: operation.path,
        summary: operation.summary,
        tags: [tag],
        security: operation.who.map((role) => ({ [role]: [] })),
        request: requestOf(operation),
        responses: responsesOf(operation),
      });
    }
  }
  return described.getOpenAPI31Document({ openapi: '3.1.0', info: { title: 'Leasehold', version: '1' } });
}
