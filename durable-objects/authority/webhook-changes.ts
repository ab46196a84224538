import type { Subscription } from '../../src/webhooks/subscription.ts';
import type { By, NewWebhook, WebhookChange } from './protocol.ts';
import type { Stores } from './stores.ts';

const UNFILTERED = { name: null, types: null, kinds: null, outcomes: null };

const given = <Fields extends object>(fields: Fields): Partial<Fields> =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as Partial<Fields>;

function record({ journal }: Stores, { audit }: By, webhook: Subscription, more = {}): void {
  journal.record(audit, {
    details: { webhookId: webhook.id, name: webhook.name, origin: webhook.origin, ...more },
  });
}

function save(stores: Stores, by: By, webhook: Subscription, more = {}): Subscription {
  const { types, kinds, outcomes, enabled } = webhook;
  stores.webhooks.put(webhook);
  record(stores, by, webhook, { types, kinds, outcomes, enabled, ...more });
  return webhook;
}

export function create(
  stores: Stores,
  { id, address, sealedSecret, ...settings }: NewWebhook,
  by: By,
): Subscription {
  const state = { enabled: true, resumes: 0, keyId: by.actor.keyId, createdMs: stores.nowMs };
  return (
    stores.webhooks.find(id) ??
    save(stores, by, { id, ...address, sealedSecret, ...UNFILTERED, ...given(settings), ...state })
  );
}

/** Whoever sets the URL decides where the log goes, and so counts as the maker. A new URL is tried at once. */
export function update(stores: Stores, { address, ...change }: WebhookChange, by: By): Subscription {
  const before = stores.webhooks.require(change.id);
  const resumes = before.resumes + Number(change.enabled === true || address !== undefined);
  const after = {
    ...before,
    ...given(change),
    ...(address && { ...address, keyId: by.actor.keyId }),
    resumes,
  };
  return save(stores, by, after, {
    newUrl: address !== undefined,
    newSecret: change.sealedSecret !== undefined,
  });
}

export function remove(stores: Stores, id: string, by: By): boolean {
  const webhook = stores.webhooks.find(id);
  if (!webhook) return false;
  stores.webhooks.remove(id);
  record(stores, by, webhook);
  return true;
}

/** The Worker posts the test, once it is on record. */
export function beginTest(stores: Stores, id: string, by: By): Subscription {
  const webhook = stores.webhooks.require(id);
  record(stores, by, webhook);
  return webhook;
}
