import type { Input, Output } from '../../client/index.ts';
import { WebhookFilters } from '../../contract/webhooks.ts';
import { details } from '../format.ts';
import type { Entry } from './entry.ts';

export const withSecret = ({ secret, ...webhook }: Output<'updateWebhook'>): string[] => [
  ...details(webhook),
  ...(secret ? ['', 'Its deliveries are signed with this secret, shown this once:', `  ${secret}`] : []),
];

const UNFILTERED = Object.fromEntries(WebhookFilters.keyof().options.map((filter) => [filter, null]));

export const update: Entry<Input<'updateWebhook'>, Output<'updateWebhook'>> = {
  words: 'webhooks update',
  flags: { '--clear-filters': 'Remove each filter that is not given.' },
  run: (owner, input, { clearFilters }) =>
    owner.updateWebhook(clearFilters ? { ...UNFILTERED, ...input } : input),
  say: withSecret,
};
