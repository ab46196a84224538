import type { AuditContext } from '../../src/contract/audit-context.ts';
import { resourceOf } from '../../src/contract/capabilities.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { retireLogin } from './logins.ts';
import {
  type By,
  type NewUpstream,
  type Pinnable,
  settingsOf,
  type StoredUpstream,
  type UpstreamReport,
  upstreamView,
} from './protocol.ts';
import type { Stores } from './stores.ts';
import { dropCopies, IN_USE_MS, usersOf } from './upstream-users.ts';

/** Enough for the kinds of client that one workspace has. */
const MOST_LISTS = 8;

const auditOf = (audit: AuditContext, name: string): AuditContext => ({
  ...audit,
  resource: `tools/${name}`,
});

export function putUpstream(
  stores: Stores,
  [upstream, offered]: [NewUpstream, Pinnable[]],
  { actor, audit }: By,
): Output<'putUpstream'> {
  const { upstreams, pins, journal, nowMs } = stores;
  const { name, trust, cost } = upstream;
  const before = upstreams.find(name);
  // Putting the same URL again must not hide the key that chose it.
  const earlier = before?.url === upstream.url ? (before.madeUnder ?? []) : [];
  const stored = upstreams.put({ ...upstream, madeUnder: [...new Set([...earlier, actor.keyId])] }, nowMs);
  if (before && before.id !== stored.id) announceRemoval(stores, before, false);
  else if (before && before.login?.id !== stored.login?.id)
    retireLogin(stores, before, { agents: [], cancel: false });
  if (before?.id === stored.id) dropCopies(stores, name);
  if (!stored.pin) pins.clear(name);
  // guard: later-put-accepts-nothing
  if (stored.pin && !before?.pin) for (const each of offered) pins.accept(name, each);
  journal.record(auditOf(audit, name), {
    details: { created: !before, trust, cost, oauth: stored.login?.grant, ...settingsOf(stored) },
  });
  return { ...upstreamView(stored), created: !before };
}

export function deleteUpstream(
  stores: Stores,
  { name, cancel }: Checked<'deleteUpstream'>,
  { audit }: By,
): boolean {
  stores.journal.record(auditOf(audit, name), { details: { cancel } });
  return removeUpstream(stores, name, cancel);
}

/** Whether it was there. */
export function removeUpstream(stores: Stores, name: string, cancel: boolean): boolean {
  const upstream = stores.upstreams.find(name);
  if (upstream) announceRemoval(stores, upstream, cancel);
  stores.pins.clear(name);
  return stores.upstreams.remove(name, stores.nowMs);
}

/** Tells every agent that could have a call, a task or a session there. */
function announceRemoval(stores: Stores, upstream: StoredUpstream, cancel: boolean): void {
  const [{ approvals, announce, nowMs }, { id, name }] = [stores, upstream];
  // guard: approval-ends-with-its-upstream
  approvals.voidAt('upstream_id', [id], nowMs, nowMs);
  announce.upstreamRemoved(usersOf(stores, name), { id, name, cancel, atMs: nowMs });
  if (upstream.login)
    retireLogin(stores, upstream, {
      agents: usersOf(stores, name, nowMs - IN_USE_MS - LIMITS.owedCancelSeconds * 1000),
      cancel,
    });
}

export function noteUpstream(
  { upstreams, journal, nowMs }: Stores,
  asked: Pick<StoredUpstream, 'name' | 'updatedAt'>,
  { list, failure, isInDoubt }: UpstreamReport,
): void {
  const before = upstreams.find(asked.name);
  if (before?.updatedAt !== asked.updatedAt) return;
  if (isInDoubt) return void upstreams.save({ ...before, isInDoubt });
  const { name, lists = [], failing: known } = before;
  if (failure?.status !== known?.status) {
    const facts = failure && {
      code: failure.error.code,
      details: { status: failure.status, cause: failure.error.details.cause },
    };
    journal.record(auditOf({ type: failure ? 'upstream.fail' : 'upstream.recover' }, name), {
      outcome: failure ? 'ended' : 'allowed',
      ...facts,
    });
  }
  const failing = failure && { ...failure, sinceMs: known?.sinceMs ?? nowMs, checkedMs: nowMs };
  if (!list) return void upstreams.save({ ...before, failing, isInDoubt: failure && before.isInDoubt });
  const { variant, digest, gzip } = list;
  if (gzip) upstreams.addList(name, digest, gzip);
  const others = lists.filter((each) => each.variant !== variant);
  upstreams.save({
    ...before,
    failing,
    isInDoubt: undefined,
    lists: [{ variant, digest, atMs: nowMs }, ...others].slice(0, MOST_LISTS),
  });
}

export function noteOffered(
  stores: Stores,
  name: string,
  offered: Pinnable[],
  gone: string[],
  updatedAt?: string,
): void {
  const { upstreams, pins, journal } = stores;
  const upstream = upstreams.find(name);
  if (!upstream?.pin) return;
  if (upstream.awaitsOffer && upstream.updatedAt === updatedAt) {
    for (const each of offered) pins.accept(name, each);
    // guard: only-the-first-offer-is-accepted
    upstreams.save({ ...upstream, awaitsOffer: undefined });
  }
  pins.forgetWithheld(name, gone);
  const known = new Map(pins.of(name).map((pin) => [pin.name, pin]));
  let isWithdrawn = false;
  for (const each of offered) {
    const { accepted, withheld } = known.get(each.name) ?? {};
    // It has changed back.
    if (each.digest === accepted) pins.accept(name, each);
    if (each.digest === accepted || each.digest === withheld) continue;
    pins.withhold(name, each);
    isWithdrawn ||= Boolean(accepted) && !withheld;
    const resource = each.name ? resourceOf('tools', name, each.name) : `tools/${name}`;
    const details = { digest: each.digest, state: accepted ? 'changed' : 'new' };
    journal.record(
      { type: 'upstream.withhold', resource },
      { outcome: 'ended', code: 'tool_changed', details },
    );
  }
  pins.trim(name);
  if (isWithdrawn) dropCopies(stores, name);
}

export function accept(
  { upstreams, pins, journal }: Stores,
  [name, accepted]: [string, Pinnable[]],
  { audit }: By,
): void {
  if (!upstreams.find(name)?.pin)
    refuse('conflict', `The upstream ${name} is not pinned, so there is nothing to accept.`);
  for (const each of accepted) {
    pins.accept(name, each);
    journal.record(auditOf(audit, name), { details: { tool: each.name || null, digest: each.digest } });
  }
}
