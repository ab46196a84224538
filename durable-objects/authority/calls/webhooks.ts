import type { Answering } from '../core.ts';
import type { Stores } from '../stores.ts';
import * as webhookChanges from '../webhook-changes.ts';
import { WEBHOOKS_TOPIC } from '../webhooks.ts';
import type { WebhookCalls } from '../protocol.ts';

const asChanged = <Changed>(_stores: Stores, _complete: boolean, changed: Changed): Changed => changed;

export const webhookCalls: Answering<WebhookCalls> = {
  createWebhook: (core, webhook, by) =>
    core.announced(WEBHOOKS_TOPIC, core.change(webhookChanges.create, webhook, by), asChanged),
  updateWebhook: (core, change, by) =>
    core.announced(WEBHOOKS_TOPIC, core.change(webhookChanges.update, change, by), asChanged),

  deleteWebhook(core, id, by) {
    const removal = core.change(webhookChanges.remove, id, by);
    return core.announced(WEBHOOKS_TOPIC, removal, (_, complete, deleted) => ({ id, deleted, complete }));
  },

  beginWebhookTest: (core, id, by) => core.change(webhookChanges.beginTest, id, by),
  getWebhook: (core, id) => core.read(({ webhooks }) => webhooks.require(id)),
  listWebhooks: (core, query) => core.read(({ webhooks }) => webhooks.list(query)),
};
