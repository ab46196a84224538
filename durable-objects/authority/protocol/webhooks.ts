// Webhooks. The ledger delivers them.
import type { Page } from '../../../src/contract/operation.ts';
import type { Checked, Output } from '../../../src/contract/operations.ts';
import type { Subscription } from '../../../src/webhooks/subscription.ts';
import type { By } from './access.ts';

export type WebhookAddress = Pick<Subscription, 'origin' | 'sealedUrl'>;

export interface NewWebhook extends Omit<Checked<'createWebhook'>, 'url'> {
  id: string;
  address: WebhookAddress;
  sealedSecret: string;
}

/** What is left out stays as it is. */
export type WebhookChange = Partial<NewWebhook> & { id: string; enabled?: boolean };

export interface WebhookCalls {
  createWebhook(webhook: NewWebhook, by: By): Subscription;
  updateWebhook(change: WebhookChange, by: By): Subscription;
  deleteWebhook(id: string, by: By): Output<'deleteWebhook'>;
  beginWebhookTest(id: string, by: By): Subscription;
  getWebhook(id: string): Subscription;
  listWebhooks(query: Checked<'listWebhooks'>): Page<Subscription>;
}
