import { timeOrNull, timeText } from '../contract/fields.ts';
import { type Refusal, refusal } from '../contract/refusals.ts';
import type { Route, Session, Tally } from '../contract/sessions.ts';

const ENDINGS = {
  revoked: { status: 'revoked', code: 'route_lease_revoked', says: 'An owner revoked the route.' },
  halted: { status: 'revoked', code: 'route_lease_revoked', says: 'One of its parties was halted.' },
  expired: { status: 'expired', code: 'route_lease_expired', says: 'The session has expired.' },
  closed: { status: 'closed', code: 'route_lease_closed', says: 'One of its parties closed the session.' },
  moved: { status: 'moved', code: 'route_moved', says: 'The recipient moved to another device.' },
  collaboration_revoked: {
    status: 'revoked',
    code: 'collaboration_ended',
    says: 'An owner revoked the collaboration.',
  },
  collaboration_expired: {
    status: 'expired',
    code: 'collaboration_ended',
    says: 'The collaboration has expired.',
  },
} as const;

/** The ways in which a session can end. */
export type EndReason = keyof typeof ENDINGS;

export interface Ending {
  way: EndReason;
  atMs: number;
  reason?: string;
}

/** What the directory has decided about a session. Of two, the one with the higher revision is true. */
export interface SessionTerms {
  id: string;
  from: string;
  to: string;
  openedBy: 'owner' | 'agent';
  collaborationId: string | null;
  collaborationExpiresMs: number | null;
  createdMs: number;
  expiresMs: number;
  approved: boolean;
  held: boolean;
  /** Set by an owner's revoke, even after another ending. It hides written replies from the sender. */
  sealed: boolean;
  ending: Ending | null;
  revision: number;
}

/** The route lease: may this sender reach that device? */
export interface Lease extends SessionTerms {
  route: Route | null;
}

export const codeOf = (way: EndReason): (typeof ENDINGS)[EndReason]['code'] => ENDINGS[way].code;

export function routeRefusal(way: EndReason, details: Refusal['details'] = {}): Refusal {
  const { code, says, status } = ENDINGS[way];
  return refusal(code, says, code === 'collaboration_ended' ? { ...details, cause: status } : details);
}

/** The first ending stands for good. */
export const ended = (lease: Lease, ending: Ending): Lease => (lease.ending ? lease : { ...lease, ending });

/** Expiry is judged on use: a late alarm lets nothing through. */
export function asOf(lease: Lease, nowMs: number): Lease {
  if (nowMs < lease.expiresMs) return lease;
  const way = lease.expiresMs === lease.collaborationExpiresMs ? 'collaboration_expired' : 'expired';
  return ended(lease, { way, atMs: lease.expiresMs });
}

export function withTerms(lease: Lease, terms: SessionTerms): Lease {
  if (terms.revision <= lease.revision) return lease;
  if (lease.ending) return { ...lease, sealed: terms.sealed, revision: terms.revision };
  // guard: ending-reaches-a-pending-session
  return { ...terms, route: lease.route };
}

/** An approved session freezes the first route that it hears of, and a higher epoch ends it. */
export function withRoute(lease: Lease, route: Route, nowMs: number): Lease {
  if (lease.ending || !lease.approved) return lease;
  if (!lease.route) return { ...lease, route };
  // guard: move-ends-sessions
  return route.epoch > lease.route.epoch ? ended(lease, { way: 'moved', atMs: nowMs }) : lease;
}

export function statusOf(lease: Lease): Session['status'] {
  if (lease.ending) return ENDINGS[lease.ending.way].status;
  return lease.route ? 'active' : 'pending';
}

// guard: mail-waits
export const letsMailOut = (lease: Lease): boolean => statusOf(lease) === 'active' && !lease.held;

export const NO_MAIL: Tally = { stopped: 0, exposed: 0, delivered: 0 };

export function sessionView(lease: Lease, tally: Tally, cleanedMs: number | null = null): Session {
  const { id, from, to, approved, route, openedBy, collaborationId, ending } = lease;
  return {
    id,
    from,
    to,
    status: statusOf(lease),
    approved,
    held: lease.held && !ending,
    route,
    openedBy,
    collaborationId,
    createdAt: timeText(lease.createdMs),
    expiresAt: timeText(lease.expiresMs),
    endedAt: timeOrNull(ending?.atMs ?? null),
    cleanedAt: timeOrNull(cleanedMs),
    reason: ending?.reason ?? null,
    backlog: ending ? 0 : tally.stopped + tally.exposed,
    tally,
  };
}
