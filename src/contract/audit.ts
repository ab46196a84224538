import * as z from 'zod';
import { AgentId, Id, line, Path, Time } from './fields.ts';
import { LIMITS } from './limits.ts';
import { model, pageOf, PageQuery, route } from './operation.ts';
import { Refusal } from './refusals.ts';
import { EVERY_ROLE } from './roles.ts';

export const OUTCOMES = ['allowed', 'refused', 'ended'] as const;
const Outcome = z.enum(OUTCOMES);
const { code: Code, kind: Kind } = Refusal.shape;

/** The `prev` of a workspace's first event. */
export const GENESIS_HASH = '0'.repeat(64);

export const AuditEvent = model('AuditEvent', {
  seq: z.int().describe('Its place in the log, from 1, with no gaps. Events are in order of arrival.'),
  at: Time.describe('When it was decided.'),
  type: z.string(),
  outcome: Outcome.describe('`ended` is something that was taken back or ran out.'),
  agent: z.string().nullable().describe('The agent that acted. Null for an owner.'),
  keyId: z.string().nullable(),
  resource: z.string().nullable(),
  action: z.string().nullable(),
  code: Code.nullable(),
  kind: Kind.nullable().describe('Only a refusal has one.'),
  grantId: z.string().nullable(),
  sessionId: z.string().nullable(),
  messageId: z.string().nullable(),
  turnId: z.string().nullable(),
  traceId: z.string().nullable(),
  count: z.int().describe('Above 1 where the event stands for a flood of like refusals.'),
  details: z.record(z.string(), z.unknown()),
  prev: z.string().describe('The hash of the event before it.'),
  hash: z.string().describe('Hex SHA-256 of the RFC 8785 form of the event without `hash`.'),
});
export type AuditEvent = z.output<typeof AuditEvent>;

/** The `typ` of a checkpoint's JWS. */
export const CHECKPOINT_TYPE = 'leasehold-checkpoint';

/** What a checkpoint signs: that the event at `seq` has this hash. */
export const Checkpoint = z.object({
  workspaceId: z.string(),
  seq: z.int(),
  hash: z.string(),
  at: Time,
  /** The export that it belongs to. Without this, one cut at a checkpoint would pass for whole. */
  range: z.object({ after: z.int(), through: z.int() }),
  /** Its place among that export's checkpoints, from 0. */
  index: z.int(),
  /** The `seq` at which the next checkpoint stands. Null on the closing one. */
  next: z.int().nullable(),
});
export type Checkpoint = z.output<typeof Checkpoint>;

/** The fields that are indexed. Each filter matches exactly, and all that are given must match. */
export const AuditFilters = z
  .object({
    agent: AgentId.describe('The agent that acted.'),
    subject: AgentId.describe(
      'The agent that was created, granted something, suspended or halted, or whose key it is.',
    ),
    type: Id,
    outcome: Outcome,
    kind: Kind,
    code: Code,
    resource: line(2 * LIMITS.pathBytes),
    keyId: Id,
    grantId: Id,
    sessionId: Id,
    messageId: Id,
    turnId: Id,
    traceId: Id,
  })
  .partial();
export type AuditFilters = z.output<typeof AuditFilters>;

/** Requests that take something back. Their outcome is `allowed`, like that of any request that was carried out. */
export const TAKE_BACK_TYPES = [
  ...['agent.suspend', 'agent.halt', 'key.revoke', 'key.restart', 'grant.narrow', 'grant.revoke'],
  ...['session.revoke', 'session.close', 'collaboration.revoke', 'upstream.delete', 'approval.deny'],
];

export const isEnding = ({ type, outcome }: AuditEvent): boolean =>
  outcome === 'ended' || (outcome === 'allowed' && TAKE_BACK_TYPES.includes(type));

/** Questions that no one field answers. They narrow a list as the exact filters do. */
export const AuditQuestions = z
  .object({
    endings: z.boolean().describe('All that was taken back or ran out, revokes of grants and keys included.'),
    underGrant: Id.describe('This grant, and all that was delegated from it.'),
    file: Path.describe('This path, with the searches that found it and the forgets of folders above it.'),
  })
  .partial();

const PERIOD = {
  since: Time.optional().describe('At or after this time.'),
  until: Time.optional().describe('At or before this time.'),
};

export const BUCKETS_MS = { minute: 60_000, hour: 3_600_000, day: 86_400_000 } as const;
const Bucket = z.enum(['minute', 'hour', 'day']);
export type Bucket = z.output<typeof Bucket>;

const Counts = z.object({
  total: z.int(),
  outcomes: z.record(Outcome, z.int()),
  kinds: z.record(Kind, z.int()).describe('Refusals only.'),
});
export type Counts = z.output<typeof Counts>;

export const Stats = Counts.extend({
  codes: z.partialRecord(Code, z.int()).describe('Refusals only.'),
  types: z.record(z.string(), z.int()),
  bucket: Bucket,
  buckets: z
    .array(Counts.extend({ at: Time.describe('When the bucket starts.') }))
    .describe(
      'Every bucket that the period touches, empty ones too, oldest first. The totals are their sums.',
    ),
}).meta({ id: 'Stats' });
export type Stats = z.output<typeof Stats>;

export const auditOperations = {
  listAudit: route('GET', '/v1/audit', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'audit.list',
    summary: 'List audit events',
    input: PageQuery.extend({
      ...AuditFilters.shape,
      ...AuditQuestions.shape,
      ...PERIOD,
      order: z.enum(['asc', 'desc']).default('asc').describe('By `seq`.'),
    }),
    output: pageOf(AuditEvent),
  }),
  exportAudit: route('GET', '/v1/audit/export', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'audit.export',
    summary: 'Export the audit log between signed checkpoints',
    input: z.strictObject({
      after: z.int().min(0).optional().describe('Start after the event with this `seq`.'),
      through: z.int().min(0).optional().describe('End with the event with this `seq`.'),
    }),
    output: z.custom<ReadableStream<Uint8Array>>(),
    media: { response: 'application/x-ndjson' },
  }),
  getStats: route('GET', '/v1/stats', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'audit.stats',
    summary: 'Count audit events by outcome and kind, over time',
    input: z.strictObject({
      ...PERIOD,
      bucket: Bucket.optional().describe('By default, the finest that suits a chart.'),
    }),
    output: Stats,
  }),
};
