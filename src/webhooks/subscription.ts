// The life of a webhook: what its owner asked for, how far it has come, and when it is tried next.
import type { AuditEvent } from '../contract/audit.ts';
import { timeOrNull, timeText } from '../contract/fields.ts';
import { LIMITS } from '../contract/limits.ts';
import type { Webhook, WebhookFilters } from '../contract/webhooks.ts';

/** A webhook as its owner set it. The authority is the judge of this, and the ledger keeps a copy. */
export interface Subscription extends WebhookFilters {
  id: string;
  name: string | null;
  origin: string;
  sealedUrl: string;
  sealedSecret: string;
  enabled: boolean;
  /** Rises whenever an owner resumes it, which clears its failures. */
  resumes: number;
  keyId: string;
  createdMs: number;
}

/** All of a workspace's webhooks. Of two lists, the one with the higher revision is true. */
export interface Subscriptions {
  revision: number;
  all: Subscription[];
}

/** An attempt that the endpoint did not take. */
export interface Miss {
  error: string;
  isGone?: boolean;
  /** What its `Retry-After` asked for. */
  waitMs?: number;
}

interface Failing {
  error: string;
  attempts: number;
  sinceMs: number;
  /** Null once it has been given up. */
  retryMs: number | null;
}

export interface Progress {
  /** The `seq` of the last event that was delivered or did not match. */
  cursor: number;
  missed: number;
  deliveredMs: number | null;
  failing: Failing | null;
}

export type Report = Omit<Progress, 'cursor'> & { behind: number };

export const NOT_BEGUN: Report = { missed: 0, deliveredMs: null, failing: null, behind: 0 };

const allows = <Value>(filter: Value[] | null, value: Value | null): boolean =>
  filter === null || (value !== null && filter.includes(value));

/** Events take a second to reach the log, so some that come after a new webhook's cursor are from before it. */
export const wants = ({ types, kinds, outcomes, createdMs }: Subscription, event: AuditEvent): boolean =>
  Date.parse(event.at) >= createdMs &&
  allows(types, event.type) &&
  allows(kinds, event.kind) &&
  allows(outcomes, event.outcome);

export function afterMiss(
  before: Failing | null,
  { error, isGone, waitMs = 0 }: Miss,
  nowMs: number,
): Failing {
  const { first, most, giveUp } = LIMITS.webhookRetrySeconds;
  const { attempts, sinceMs } = before ?? { attempts: 0, sinceMs: nowMs };
  const pauseMs = Math.min(Math.max(first * 1000 * 2 ** attempts, waitMs), most * 1000);
  // guard: dead-webhook-is-given-up
  const isOver = isGone || nowMs - sinceMs >= giveUp * 1000;
  return { error, attempts: attempts + 1, sinceMs, retryMs: isOver ? null : nowMs + pauseMs };
}

export function webhookView(subscription: Subscription, report: Report = NOT_BEGUN): Webhook {
  const { id, name, origin, types, kinds, outcomes, enabled, keyId, createdMs } = subscription;
  const { failing, deliveredMs, behind, missed } = report;
  const isDisabled = !enabled || failing?.retryMs === null;
  return {
    id,
    name,
    url: origin,
    types,
    kinds,
    outcomes,
    status: isDisabled ? 'disabled' : failing ? 'failing' : 'active',
    lastError: failing?.error ?? null,
    failingSince: timeOrNull(failing?.sinceMs ?? null),
    retryAt: timeOrNull(failing && enabled ? failing.retryMs : null),
    lastDeliveredAt: timeOrNull(deliveredMs),
    behind,
    missed,
    keyId,
    createdAt: timeText(createdMs),
  };
}
