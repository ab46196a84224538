import type { AuditContext } from '../../src/contract/audit-context.ts';
import { timeText } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuseField } from '../../src/contract/operation.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { RUN_STOPPED } from '../../src/contract/runs.ts';
import { asOf, type Lease, routeRefusal } from '../../src/transport/lease.ts';
import type { Actor, Opening, Order } from './protocol.ts';
import type { Stores } from './stores.ts';

export function requireActor({ parties, runs, nowMs }: Stores, actor: Actor): void {
  // guard: stopped-run-opens-no-session
  if (runs.isStopped(actor.runId)) refuse(RUN_STOPPED);
  parties.requireActor(actor, nowMs);
}

/** An owner always gets a new session. An agent gets the pair's live one, if there is one. */
export function open(stores: Stores, opening: Opening, audit: AuditContext): string {
  const { parties, sessions, bars, journal, nowMs } = stores;
  const { id, from, to, actor, collaborationId = null } = opening;
  if (sessions.has(id)) return id;
  requireActor(stores, actor);
  const [sender, recipient] = [parties.require('from', from, nowMs), parties.require('to', to, nowMs)];
  const byOwner = actor.agent === null;

  const existing = byOwner ? undefined : sessions.best(from, to);
  if (existing) return existing;
  // guard: full-directory-opens-only-for-owners
  if (!byOwner && sessions.isNearlyFull)
    refuse('limit_reached', "The workspace's record of sessions is full. Only an owner can add to it.");
  if (byOwner) bars.lift(opening);
  const bar = byOwner ? undefined : bars.find(opening);
  if (bar && opening.whenBarred !== 'ask') refuse(routeRefusal(bar, { barred: true }));

  const collaborationExpiresMs =
    collaborationId === null ? null : expiryOfLiveCollaboration(stores, collaborationId);
  const { default: usual, most } = LIMITS.sessionSeconds;
  const wishedMs = opening.expiresMs ?? nowMs + 1000 * (collaborationExpiresMs === null ? usual : most);
  if (!byOwner) stores.counts.add('sessions', from);
  const approved = byOwner || (!bar && recipient.approval === 'auto');
  sessions.add(
    {
      id,
      from,
      to,
      openedBy: byOwner ? 'owner' : 'agent',
      collaborationId,
      collaborationExpiresMs,
      createdMs: nowMs,
      expiresMs: expiry(wishedMs, [collaborationExpiresMs, sender.expiresMs, recipient.expiresMs], nowMs),
      approved,
      held: parties.isEitherSuspended(from, to),
      sealed: false,
      ending: null,
      revision: 1,
    },
    actor.keyId,
  );
  journal.record(audit, {
    type: 'session.open',
    sessionId: id,
    details: { from, to, approved, collaborationId },
  });
  return id;
}

export function approve(stores: Stores, { id, audit }: Order): void {
  const lease = requireLive(stores, id);
  stores.bars.lift(lease);
  if (!lease.approved) stores.sessions.amend(lease, { approved: true });
  stores.journal.record(audit);
}

export function renew(stores: Stores, { id, audit }: Order, wishedMs: number): void {
  const lease = requireLive(stores, id);
  const partiesMs = [lease.from, lease.to].map((agent) => stores.parties.find(agent)?.expiresMs ?? null);
  const expiresMs = expiry(wishedMs, [lease.collaborationExpiresMs, ...partiesMs], stores.nowMs);
  stores.sessions.amend(lease, { expiresMs });
  stores.journal.record(audit, { details: { expiresAt: timeText(expiresMs) } });
}

export function requireLive({ sessions, nowMs }: Stores, id: string): Lease {
  const lease = asOf(sessions.require(id), nowMs);
  return lease.ending ? refuse(routeRefusal(lease.ending.way, { sessionId: id })) : lease;
}

function expiryOfLiveCollaboration({ collaborations }: Stores, id: string): number | null {
  const { status, expiresMs } = collaborations.require(id);
  return status === 'active' ? expiresMs : refuse(routeRefusal(`collaboration_${status}`));
}

/** A session outlives neither its collaboration nor a spawned party. */
function expiry(wishedMs: number, boundsMs: (number | null)[], nowMs: number): number {
  if (wishedMs <= nowMs) refuseField('expiresAt', 'must be in the future');
  if (wishedMs > nowMs + LIMITS.sessionSeconds.most * 1000) refuseField('expiresAt', 'must be within a year');
  return Math.min(wishedMs, ...boundsMs.map((boundMs) => boundMs ?? Infinity));
}
