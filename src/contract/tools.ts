import * as z from 'zod';
import { AgentId, Time } from './fields.ts';
import { ById, model, pageOf, PageQuery, route } from './operation.ts';
import { Refusal } from './refusals.ts';
import { EVERY_ROLE, OWNERS } from './roles.ts';

/** The keys that Leasehold adds to an MCP result's `_meta`, or to an MCP error's `data`. */
export const META = {
  error: 'leasehold/error',
  receipt: 'leasehold/receipt',
  closing: 'leasehold/closing',
  session: 'leasehold/session',
  unavailable: 'leasehold/unavailable',
} as const;

/** The `typ` in the header of a receipt's JWS. */
export const RECEIPT_TYPE = 'leasehold-receipt';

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
  method: z.enum([
    'tools/call',
    'tasks/get',
    'tasks/update',
    'tasks/cancel',
    'closing',
    'resources/read',
    'prompts/get',
    'completion/complete',
    'answer',
  ]),
  resource: z.string().nullable(),
  taskId: z.string().nullable(),
  grantId: z.string().nullable(),
  outcome: z.enum(['allowed', 'refused']),
  code: Refusal.shape.code.nullable(),
  departed: z
    .literal(true)
    .optional()
    .describe('It left and may have run, and `code` says why no answer was handed over.'),
  approvalId: z.string().optional().describe('The approval that this call spent.'),
  approvedBy: z.string().optional().describe('The id of the key that gave it.'),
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

export const Closing = model('Closing', { record: ClosingRecord, receipt: z.string() });
export type Closing = z.output<typeof Closing>;

export const TaskStatus = z.enum(['working', 'input_required', 'completed', 'failed', 'cancelled']);
export type TaskStatus = z.output<typeof TaskStatus>;

const TaskOutcome = z.object({
  status: TaskStatus,
  result: z.record(z.string(), z.unknown()).optional(),
  error: z.record(z.string(), z.unknown()).optional(),
});
export type TaskOutcome = z.output<typeof TaskOutcome>;

export const Task = model('Task', {
  id: z.string(),
  agent: z.string(),
  upstream: z.string(),
  tool: z.string(),
  grantId: z.string(),
  traceId: z.string().nullable().describe('The run that started it. Null for a task from before runs.'),
  status: TaskStatus.describe('As of the last poll.'),
  reason: z
    .string()
    .nullable()
    .describe('Why Leasehold ended it: "expired", "dropped", or the code of its grant\'s refusal.'),
  cancelConfirmed: z
    .boolean()
    .nullable()
    .describe('For a cancelled task, whether the upstream has answered.'),
  meter: Meter,
  createdAt: Time,
  updatedAt: Time,
  expiresAt: Time,
  closing: Closing.nullable().describe('Null while the task is open.'),
});
export type Task = z.output<typeof Task>;

export const taskOperations = {
  listTasks: route('GET', '/v1/tasks', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'task.list',
    summary: 'List tool tasks',
    input: PageQuery.extend({
      agent: AgentId.optional(),
      status: TaskStatus.optional(),
      newest: PageQuery.shape.limit
        .unwrap()
        .optional()
        .describe("Leave out all but this many of each agent's newest."),
    }),
    output: pageOf(Task),
  }),
  getTask: route('GET', '/v1/tasks/{id}', {
    who: ['owner', 'turn'],
    roles: OWNERS,
    event: 'task.read',
    summary: 'Show a tool task, without asking its upstream',
    input: ById,
    output: Task.extend({
      outcome: TaskOutcome.nullable().describe('Null while the task is open, and once its grant has ended.'),
      erased: z.literal(true).optional().describe('A forget has erased the outcome.'),
    }),
  }),
  listTaskReceipts: route('GET', '/v1/tasks/{id}/receipts', {
    who: ['owner', 'turn'],
    roles: EVERY_ROLE,
    event: 'task.read',
    summary: "List a task's signed receipts, in order",
    input: PageQuery.extend(ById.shape),
    output: pageOf(z.object({ id: z.string(), receipt: z.string() })),
  }),
  clearSeen: route('DELETE', '/v1/agents/{id}/seen', {
    who: ['owner'],
    roles: OWNERS,
    event: 'seen.clear',
    summary: 'Forget the untrusted text that an agent has seen',
    input: z.strictObject({ id: AgentId }),
    output: z.object({ agent: z.string(), clearedBytes: z.int() }),
    idempotent: true,
  }),
};
