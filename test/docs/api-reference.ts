// The text of docs/reference/api.md, from the same tables as the routes.
import { z } from 'zod';
import { LIMITS } from '../../src/contract/limits.ts';
import { type Operation, pathParameters } from '../../src/contract/operation.ts';
import { OPERATION_GROUPS } from '../../src/contract/operations.ts';
import { REFUSALS } from '../../src/contract/refusals.ts';
import { rolesInWords } from '../../src/contract/roles.ts';

const INTRODUCTION = `# API reference

This page is generated from \`src/contract/\` by \`npm run docs\`. A running server describes every field of every request
and answer at \`GET /openapi.json\`. That, \`GET /health\` and \`GET /.well-known/jwks.json\` need no credential.

## Conventions

- Send \`Authorization: Bearer <credential>\`. Bodies are JSON whatever their content type, and an empty body is \`{}\`.
  Times are RFC 3339. An unknown field is refused by name.
- A known path with a wrong method answers 405, with \`Allow\`.
- A list answers \`{items, next}\` and takes \`?limit=&after=\`. Go on until \`next\` is null, since a page may be short.
- A call that takes something back is idempotent, and answers 200 with \`complete: true\` or 202 with \`complete: false\`.
- What belongs to another workspace, or to another agent, is \`not_found\`.
- A payload is any JSON value. Over HTTP and sockets, integers too long for a double keep their digits.

| Who | Credential | Comes from |
|---|---|---|
| admin | \`ADMIN_KEY\` | The deployment's secrets |
| owner key, with the [roles](../guides/roles.md) that may call | \`lh_owner_…\` | Creating a workspace, or another owner key |
| key | \`lh_agent_…\` | Creating an agent, or another key for it |
| turn | \`lh_turn_…\`, or an agent key | \`POST /v1/turns\` |
| device | \`lh_device_…\`, or an agent key | \`POST /v1/devices\` |

A credential is shown once. Each operation has the same name in the client, the service binding and the OpenAPI document.
The [glossary](glossary.md) defines the terms. These routes speak other protocols, and have pages of their own:

| Routes | For |
|---|---|
| \`/mcp\`, \`/mcp/{upstream}\` | [MCP clients](../guides/mcp.md) |
| \`/a2a/{agent}/\` | [A2A clients](../guides/a2a.md) |
| \`/oauth/…\`, \`/.well-known/oauth-…\` | [Clients that sign in](../guides/connecting.md), and [signing in to an upstream](../guides/upstreams.md#signing-in) |`;

const table = (head: string[], rows: string[][]): string =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

const code = (text: string): string => `\`${text}\``;

function operationRow([name, { method, path, who, roles, rolesWith, summary, input, statuses = [200] }]: [
  string,
  Operation,
]): string[] {
  const fields = Object.entries<z.core.$ZodType>(input.shape)
    .filter(([field]) => !pathParameters(path).includes(field))
    .map(([field, schema]) => code(z.safeParse(schema, undefined).success ? `${field}?` : field));
  return [
    `${code(name)}<br>${code(`${method} ${path}`)}`,
    who
      .map((kind) => (kind === 'owner' ? `owner key (${rolesInWords({ roles, rolesWith })})` : kind))
      .join(', '),
    summary,
    fields.join(' '),
    statuses.join(', '),
  ];
}

const UNITS: [RegExp, [size: number, unit: string][]][] = [
  [
    /bytes$/i,
    [
      [1024 * 1024, 'MiB'],
      [1024, 'KiB'],
      [1, 'B'],
    ],
  ],
  [
    /seconds$/i,
    [
      [86_400, 'd'],
      [3600, 'h'],
      [60, 'min'],
      [1, 's'],
    ],
  ],
];

function amount(name: string, value: number): string {
  const [size, unit] = UNITS.find(([ending]) => ending.test(name))?.[1].find(
    ([each]) => value % each === 0,
  ) ?? [1, ''];
  return `${(value / size).toLocaleString('en')} ${unit}`.trim();
}

function limitRow([name, value]: [string, number | Record<string, number>]): string[] {
  if (typeof value === 'number') return [code(name), amount(name, value)];
  return [
    code(name),
    Object.entries(value)
      .map(([part, each]) => `${part} ${amount(name, each)}`)
      .join(', '),
  ];
}

export const apiReference = (): string =>
  [
    INTRODUCTION,
    ...Object.entries(OPERATION_GROUPS).flatMap(([group, operations]) => [
      `## ${group}`,
      table(
        ['Operation', 'Who', 'What it does', 'Takes', 'Status'],
        Object.entries<Operation>(operations).map(operationRow),
      ),
    ]),
    '## Refusals',
    'A refusal is `{"error": {code, kind, message, hint, retryable, details}}`. A refused send also has `"status": "denied"`.\nAuthority is judged before the route.',
    table(
      ['Code', 'Kind', 'Status', 'Retryable', 'What to do'],
      Object.entries(REFUSALS).map(([name, { kind, status, retryable, hint }]) => [
        code(name),
        kind,
        String(status),
        retryable ? 'yes' : '',
        hint.replaceAll('<', '&lt;'),
      ]),
    ),
    '## Limits',
    'A value past a limit is refused, never clamped. The names are those in `src/contract/limits.ts`.',
    table(['Limit', 'Value'], Object.entries(LIMITS).map(limitRow)),
  ].join('\n\n') + '\n';
