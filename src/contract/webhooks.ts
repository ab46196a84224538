import * as z from 'zod';
import { AuditEvent, OUTCOMES } from './audit.ts';
import { Complete, Label, line, Time } from './fields.ts';
import { LIMITS } from './limits.ts';
import { ById, model, pageOf, PageQuery, route, TAKES_BACK } from './operation.ts';
import { Refusal } from './refusals.ts';
import { EVERY_ROLE, OWNERS } from './roles.ts';

const EventType = z
  .string()
  .max(LIMITS.nameChars)
  .regex(/^[a-z][a-z0-9]*\.[a-z_]+$/, 'must be the whole type of an audit event, such as grant.revoke');

const anyOf = <Value extends z.ZodType>(value: Value, what: string): z.ZodNullable<z.ZodArray<Value>> =>
  z.array(value).min(1).max(LIMITS.webhookFilterValues).nullable().describe(`Only ${what}.`);

/** An event must match each filter that is not null, by any one of its values. */
export const WebhookFilters = z.object({
  types: anyOf(EventType, 'events of these types'),
  kinds: anyOf(Refusal.shape.kind, 'refusals of these kinds'),
  outcomes: anyOf(z.enum(OUTCOMES), 'events with these outcomes'),
});
export type WebhookFilters = z.output<typeof WebhookFilters>;

export const Webhook = model('Webhook', {
  id: z.string(),
  name: z.string().nullable(),
  url: z.string().describe('Without its path and query, which are often a secret.'),
  ...WebhookFilters.shape,
  status: z.enum(['active', 'failing', 'disabled']),
  lastError: z.string().nullable().describe('Why the last attempt failed. Null once one succeeds.'),
  failingSince: Time.nullable(),
  retryAt: Time.nullable(),
  lastDeliveredAt: Time.nullable(),
  behind: z.int().describe('How many events of the log it has yet to pass, whether or not they match.'),
  missed: z.int().describe('How many were pruned from the log before it came to them.'),
  keyId: z.string().describe('The key that last set its URL.'),
  createdAt: Time,
});
export type Webhook = z.output<typeof Webhook>;

/** What an endpoint is sent. */
export const WebhookBody = z.object({
  type: z.string(),
  timestamp: Time,
  data: AuditEvent,
  text: z.string(),
});
export type WebhookBody = z.output<typeof WebhookBody>;

const Url = line(LIMITS.upstreamUrlChars).describe('Where events are posted. It is stored encrypted.');
const Secret = z.string().describe('What deliveries are signed with. Shown this once.');
const SETTINGS = {
  name: Label.optional().describe('Unique among the webhooks of the workspace.'),
  ...WebhookFilters.partial().shape,
};

export const webhookOperations = {
  createWebhook: route('POST', '/v1/webhooks', {
    who: ['owner'],
    roles: OWNERS,
    event: 'webhook.create',
    summary: 'Post audit events to a URL, from now on',
    input: z.strictObject({ url: Url, ...SETTINGS }),
    output: Webhook.extend({ secret: Secret }),
    statuses: [201],
  }),
  listWebhooks: route('GET', '/v1/webhooks', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'webhook.list',
    summary: 'List webhooks',
    input: PageQuery,
    output: pageOf(Webhook),
  }),
  getWebhook: route('GET', '/v1/webhooks/{id}', {
    who: ['owner'],
    roles: EVERY_ROLE,
    event: 'webhook.get',
    summary: 'Show a webhook, and how its deliveries are going',
    input: ById,
    output: Webhook,
  }),
  updateWebhook: route('PATCH', '/v1/webhooks/{id}', {
    who: ['owner'],
    roles: OWNERS,
    event: 'webhook.update',
    summary: 'Change, disable or resume a webhook. It keeps its place in the log',
    input: ById.extend({
      url: Url.optional(),
      ...SETTINGS,
      enabled: z.boolean().optional().describe('Resume at once, where it stopped.'),
      newSecret: z.boolean().default(false).describe('Sign with a new secret from now on.'),
    }),
    output: Webhook.extend({ secret: Secret.optional() }),
  }),
  testWebhook: route('POST', '/v1/webhooks/{id}/test', {
    who: ['owner'],
    roles: OWNERS,
    event: 'webhook.test',
    summary: 'Post a test event to a webhook, and say what became of it',
    input: ById,
    output: z.object({ delivered: z.boolean(), error: z.string().nullable() }),
  }),
  deleteWebhook: route('DELETE', '/v1/webhooks/{id}', {
    who: ['owner'],
    // Silencing an alert takes nothing from an agent, so it is not an operator's to do.
    roles: OWNERS,
    event: 'webhook.delete',
    summary: 'Delete a webhook, with what it has not been sent yet',
    input: ById,
    output: z.object({ id: z.string(), deleted: z.boolean(), complete: Complete }),
    ...TAKES_BACK,
  }),
};
