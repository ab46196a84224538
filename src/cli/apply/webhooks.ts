import { isDeepStrictEqual } from 'node:util';
import type { Webhook } from '../../client/index.ts';
import { WebhookFilters } from '../../contract/webhooks.ts';
import { inline } from '../format.ts';
import type { Entry, Place } from './manifest.ts';
import { all, type Change, filledIn, type Planning, type Step, TO_REOPEN } from './step.ts';

const FILTERS = WebhookFilters.keyof().options;

const filtersOf = ({ types = null, kinds = null, outcomes = null }: Entry<'webhooks'>): WebhookFilters => ({
  types,
  kinds,
  outcomes,
});

/** The URL is often a secret, so no fault quotes it. */
function urlOf(planning: Planning, { url }: Entry<'webhooks'>, place: Place): URL | undefined {
  const text = filledIn(planning, url, [...place, 'url']);
  if (URL.canParse(text)) return new URL(text);
  const isUnset = Array.from(url.matchAll(/\$\{(\w+)\}/g)).some(([, name = '']) => !planning.env[name]);
  if (!isUnset) planning.problem([...place, 'url'], 'must be a URL');
  return undefined;
}

/** A deleted webhook leaves nothing behind but its audit event. */
async function wasDeleted({ owner }: Planning, name: string): Promise<boolean> {
  const deletions = await all(owner.paginate('listAudit', { type: 'webhook.delete', outcome: 'allowed' }));
  return deletions.some(({ details }) => details.name === name);
}

async function creation(planning: Planning, entry: Entry<'webhooks'>, place: Place): Promise<Change> {
  if (!planning.reopen && (await wasDeleted(planning, entry.name)))
    return { action: 'hold', why: `An owner deleted it. ${TO_REOPEN}` };
  const url = urlOf(planning, entry, place)?.href ?? '';
  const run = async (): Promise<object> => ({
    secret: (await planning.owner.createWebhook({ ...entry, url })).secret,
  });
  return { action: 'create', run };
}

/** Only the host of a stored URL is shown, so only that can be compared. */
function change(planning: Planning, entry: Entry<'webhooks'>, stored: Webhook, place: Place): Change {
  const { owner, reopen, updateUrls } = planning;
  const isDisabled = stored.status === 'disabled';
  if (isDisabled && !reopen) return { action: 'hold', why: `It is disabled. ${TO_REOPEN}` };
  const [filters, url] = [filtersOf(entry), urlOf(planning, entry, place)];
  const differences = FILTERS.filter(
    (name) => !isDeepStrictEqual(filters[name]?.toSorted(), stored[name]?.toSorted()),
  ).map((name) => `${name}: ${inline(stored[name])} -> ${inline(filters[name])}`);
  const hasMoved = url !== undefined && url.origin !== stored.url;
  if (hasMoved) differences.push(`url: ${stored.url} -> ${url.origin}`);
  if (differences.length === 0 && !updateUrls && !isDisabled) return { action: 'keep' };
  const update = { id: stored.id, ...filters, url: hasMoved || updateUrls ? url?.href : undefined };
  return {
    action: isDisabled ? 'resume' : 'update',
    why: differences.join(', ') || undefined,
    run: () => owner.updateWebhook({ ...update, enabled: isDisabled || undefined }).then(() => ({})),
  };
}

/** Those without a name were not made from a file, and are left alone. */
export async function planWebhooks(planning: Planning): Promise<Step[]> {
  const { owner, manifest, prune } = planning;
  if (!manifest.webhooks) return [];
  const webhooks = new Map((await all(owner.paginate('listWebhooks'))).map((each) => [each.name, each]));

  const steps: Step[] = [];
  for (const [index, entry] of manifest.webhooks.entries()) {
    const [stored, place] = [webhooks.get(entry.name), ['webhooks', index]];
    webhooks.delete(entry.name);
    const planned = stored ? change(planning, entry, stored, place) : await creation(planning, entry, place);
    steps.push({ kind: 'webhook', name: entry.name, place, ...planned });
  }
  for (const { id, name } of prune ? webhooks.values() : []) {
    const run = (): Promise<object> => owner.untilComplete('deleteWebhook', { id }).then(() => ({}));
    if (name !== null) steps.push({ kind: 'webhook', name, action: 'delete', run });
  }
  return steps;
}
