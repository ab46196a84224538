import * as z from 'zod';
import { AgentId, Complete, line, Name, Time } from './fields.ts';
import { LIMITS } from './limits.ts';
import { ById, CREATES_OR_FINDS, operation, pageOf, PageQuery, TAKES_BACK } from './operation.ts';
import { Refusal } from './refusals.ts';

/** Joins an upstream's name to a tool's at `/mcp`. */
export const TOOL_SEPARATOR = '__';

/** The keys that Leasehold adds to an MCP result's `_meta`, or to an MCP error's `data`. */
export const META = {
  error: 'leasehold/error',
  receipt: 'leasehold/receipt',
  closing: 'leasehold/closing',
} as const;

/** The `typ` in the header of a receipt's JWS. */
export const RECEIPT_TYPE = 'leasehold-receipt';

export const UpstreamName = Name.max(LIMITS.upstreamNameChars).refine(
  (name) => !`${name}_`.includes(TOOL_SEPARATOR),
  'must not hold "__" or end with "_"',
);

/** Headers that HTTP or MCP give a meaning to. */
const RESERVED_HEADER =
  /^(mcp-.*|content-.*|accept|accept-encoding|connection|expect|host|keep-alive|te|trailer|transfer-encoding|upgrade)$/i;

const UpstreamHeaders = z
  .record(
    z.string(),
    z
      .string()
      .max(LIMITS.upstreamHeaders.chars)
      .regex(/^[\t\x20-\x7e]*$/, 'must be printable ASCII'),
  )
  .superRefine((headers, context) => {
    const names = Object.keys(headers);
    const reject = (message: string, ...path: string[]): void =>
      context.addIssue({ code: 'custom', message, path });
    if (names.length > LIMITS.upstreamHeaders.most) reject(`may be ${LIMITS.upstreamHeaders.most} at most`);
    for (const name of names) {
      if (!/^[\w!#$%&'*+.^`|~-]{1,128}$/.test(name)) reject('is not the name of a header', name);
      else if (RESERVED_HEADER.test(name)) reject('is set by Leasehold', name);
    }
  });

const Trust = z.enum(['untrusted', 'trusted']);

export const Upstream = z
  .object({
    name: z.string(),
    url: z.string(),
    headerNames: z.array(z.string()).describe('Their values are never shown.'),
    trust: Trust,
    cost: z.object({ perExchange: z.int() }),
    createdAt: Time,
    updatedAt: Time,
  })
  .meta({ id: 'Upstream' });
export type Upstream = z.output<typeof Upstream>;

export const Meter = z.object({
  cost: z.int().describe('In budget units.'),
  bytes: z.int().describe('Sent to the upstream and received from it.'),
  ms: z.int().describe('Spent waiting for the upstream.'),
});
export type Meter = z.output<typeof Meter>;

/** What a receipt signs: one exchange with an upstream, or the closing of a task. */
export const ReceiptClaims = Meter.extend({
  id: z.string(),
  at: Time,
  workspaceId: z.string(),
  agent: z.string(),
  turnId: z.string().nullable(),
  method: z.enum(['tools/call', 'tasks/get', 'tasks/update', 'tasks/cancel', 'closing']),
  resource: z.string().nullable(),
  taskId: z.string().nullable(),
  grantId: z.string().nullable(),
  outcome: z.enum(['allowed', 'refused']),
  code: Refusal.shape.code.nullable(),
  continues: z.string().nullable().describe('The id of the receipt before this one.'),
  requestSha256: z.string().optional().describe('Of the arguments and input answers that were sent.'),
  answerSha256: z.string().optional(),
  recordSha256: z.string().optional().describe('On a closing: of the record, in its RFC 8785 form.'),
});
export type ReceiptClaims = z.output<typeof ReceiptClaims>;

export const ClosingRecord = z.object({
  taskId: z.string(),
  receipts: z.array(z.string()).describe('The ids of all its receipts, in order.'),
  meter: Meter.extend({ partial: z.literal(true).describe('The upstream also works between polls.') }),
  outcomeSha256: z.string(),
});
export type ClosingRecord = z.output<typeof ClosingRecord>;

export const Closing = z.object({ record: ClosingRecord, receipt: z.string() }).meta({ id: 'Closing' });
export type Closing = z.output<typeof Closing>;

export const TaskStatus = z.enum(['working', 'input_required', 'completed', 'failed', 'cancelled']);
export type TaskStatus = z.output<typeof TaskStatus>;

const TaskOutcome = z.object({
  status: TaskStatus,
  result: z.record(z.string(), z.unknown()).optional(),
  error: z.record(z.string(), z.unknown()).optional(),
});
export type TaskOutcome = z.output<typeof TaskOutcome>;

export const Task = z
  .object({
    id: z.string(),
    agent: z.string(),
    upstream: z.string(),
    tool: z.string(),
    grantId: z.string(),
    status: TaskStatus.describe('As of the last poll.'),
    reason: z
      .string()
      .nullable()
      .describe('Why Leasehold ended it: "expired", "dropped", or the code of its grant\'s refusal.'),
    meter: Meter,
    createdAt: Time,
    updatedAt: Time,
    expiresAt: Time,
    closing: Closing.nullable().describe('Null while the task is open.'),
  })
  .meta({ id: 'Task' });
export type Task = z.output<typeof Task>;

const ByName = z.strictObject({ name: UpstreamName });

export const upstreamOperations = {
  putUpstream: operation({
    method: 'PUT',
    path: '/v1/upstreams/{name}',
    who: ['owner'],
    event: 'upstream.put',
    summary: 'Register an MCP server, or replace its settings',
    input: ByName.extend({
      url: line(LIMITS.upstreamUrlChars).describe('HTTPS, or loopback when Leasehold runs locally.'),
      headers: UpstreamHeaders.default({}).describe('Sent with every request, and stored encrypted.'),
      trust: Trust.default('untrusted'),
      cost: z
        .strictObject({ perExchange: z.int().min(0).max(LIMITS.costPerExchange) })
        .default({ perExchange: 1 }),
    }),
    output: Upstream.extend({ created: z.boolean() }),
    idempotent: true,
    ...CREATES_OR_FINDS,
  }),
  deleteUpstream: operation({
    method: 'DELETE',
    path: '/v1/upstreams/{name}',
    who: ['owner'],
    event: 'upstream.delete',
    summary: 'Remove an MCP server',
    input: ByName,
    output: z.object({ name: z.string(), deleted: z.boolean(), complete: Complete }),
    ...TAKES_BACK,
  }),
  getUpstream: operation({
    method: 'GET',
    path: '/v1/upstreams/{name}',
    who: ['owner'],
    event: 'upstream.get',
    summary: 'Show an MCP server',
    input: ByName,
    output: Upstream,
  }),
  listUpstreams: operation({
    method: 'GET',
    path: '/v1/upstreams',
    who: ['owner'],
    event: 'upstream.list',
    summary: 'List MCP servers',
    input: PageQuery,
    output: pageOf(Upstream),
  }),
};

export const taskOperations = {
  listTasks: operation({
    method: 'GET',
    path: '/v1/tasks',
    who: ['owner', 'turn'],
    event: 'task.list',
    summary: 'List tool tasks',
    input: PageQuery.extend({ agent: AgentId.optional(), status: TaskStatus.optional() }),
    output: pageOf(Task),
  }),
  getTask: operation({
    method: 'GET',
    path: '/v1/tasks/{id}',
    who: ['owner', 'turn'],
    event: 'task.read',
    summary: 'Show a tool task, without asking its upstream',
    input: ById,
    output: Task.extend({
      outcome: TaskOutcome.nullable().describe('Null while the task is open, and once its grant has ended.'),
    }),
  }),
  listTaskReceipts: operation({
    method: 'GET',
    path: '/v1/tasks/{id}/receipts',
    who: ['owner', 'turn'],
    event: 'task.read',
    summary: "List a task's signed receipts, in order",
    input: PageQuery.extend(ById.shape),
    output: pageOf(z.object({ id: z.string(), receipt: z.string() })),
  }),
  clearSeen: operation({
    method: 'DELETE',
    path: '/v1/agents/{id}/seen',
    who: ['owner'],
    event: 'seen.clear',
    summary: 'Forget the untrusted text that an agent has seen',
    input: z.strictObject({ id: AgentId }),
    output: z.object({ agent: z.string(), clearedBytes: z.int() }),
    idempotent: true,
  }),
};
