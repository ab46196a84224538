import type { WebhookAddress } from '../../durable-objects/authority/protocol.ts';
import { type AuditEvent, GENESIS_HASH } from '../contract/audit.ts';
import { timeText } from '../contract/fields.ts';
import { refuseField } from '../contract/operation.ts';
import { asFailure } from '../contract/refusals.ts';
import type { Webhook, webhookOperations } from '../contract/webhooks.ts';
import { mintId, randomHex } from '../crypto/ids.ts';
import { flawInAddress } from '../upstream/address.ts';
import { destinationOf, mintSecret, post, sealFor } from '../webhooks/post.ts';
import { type Subscription, webhookView } from '../webhooks/subscription.ts';
import { by, type Call, type Handlers } from './call.ts';

async function addressOf({ env }: Call, id: string, url: string): Promise<WebhookAddress> {
  const flaw = flawInAddress(url, env);
  // guard: webhook-address-is-checked
  if (flaw) refuseField('url', flaw.replace(': put them in headers', ''));
  const { origin, href } = new URL(url);
  return { origin, sealedUrl: await sealFor(env, id, href) };
}

/** The change has committed, and its answer may hold a secret that is shown only now. So a ledger that is down cannot fail it. */
async function changedView({ objects }: Call, webhook: Subscription): Promise<Webhook> {
  const reports = await objects.ledger.getWebhookReports().catch((thrown: unknown) => void asFailure(thrown));
  return webhookView(webhook, reports?.get(webhook.id));
}

/** It has the shape of an event, but no place in the log. */
const testEvent = ({ caller }: Call<'owner'>, webhookId: string): AuditEvent => ({
  seq: 0,
  at: timeText(Date.now()),
  type: 'webhook.test',
  outcome: 'allowed',
  agent: null,
  keyId: caller.keyId,
  resource: null,
  action: null,
  code: null,
  kind: null,
  grantId: null,
  sessionId: null,
  messageId: null,
  turnId: null,
  traceId: null,
  count: 1,
  details: { webhookId },
  prev: GENESIS_HASH,
  hash: randomHex() + randomHex(),
});

export const webhookHandlers: Handlers<typeof webhookOperations> = {
  async createWebhook(call, { url, ...settings }) {
    const [id, secret] = [mintId('hook'), mintSecret()];
    const sealed = {
      address: await addressOf(call, id, url),
      sealedSecret: await sealFor(call.env, id, secret),
    };
    const webhook = await call.objects.authority.createWebhook({ id, ...settings, ...sealed }, by(call));
    return { ...webhookView(webhook), secret };
  },

  async updateWebhook(call, { url, newSecret, ...settings }) {
    const secret = newSecret ? mintSecret() : undefined;
    const sealed = {
      address: url === undefined ? undefined : await addressOf(call, settings.id, url),
      sealedSecret: secret && (await sealFor(call.env, settings.id, secret)),
    };
    const webhook = await call.objects.authority.updateWebhook({ ...settings, ...sealed }, by(call));
    return { ...(await changedView(call, webhook)), ...(secret && { secret }) };
  },

  async testWebhook(call, { id }) {
    const webhook = await call.objects.authority.beginWebhookTest(id, by(call));
    const miss = await post(call.env, await destinationOf(call.env, webhook), testEvent(call, id));
    return { delivered: !miss, error: miss?.error ?? null };
  },

  async getWebhook({ objects }, { id }) {
    const webhook = await objects.authority.getWebhook(id);
    return webhookView(webhook, (await objects.ledger.getWebhookReports()).get(id));
  },

  async listWebhooks({ objects }, query) {
    const { items, next } = await objects.authority.listWebhooks(query);
    const reports = items.length > 0 ? await objects.ledger.getWebhookReports() : undefined;
    return { items: items.map((webhook) => webhookView(webhook, reports?.get(webhook.id))), next };
  },

  deleteWebhook: (call, { id }) => call.objects.authority.deleteWebhook(id, by(call)),
};
