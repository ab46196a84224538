import type { StoredSnapshot } from '../../src/authority/snapshot.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refusal, refuse } from '../../src/contract/refusals.ts';
import type { Turn } from '../../src/contract/turns.ts';
import type { Filter } from '../storage/pages.ts';
import type { NewTurn, StoredTurn, Withdrawn } from './protocol.ts';
import type { Stores } from './stores.ts';
import { turnView } from './turns.ts';

export const TURN_ENDED = refusal('turn_ended', 'The turn has ended.');

export function requireOpen({ turns, nowMs }: Stores, id: string): StoredTurn {
  const turn = turns.find(id, nowMs);
  return turn?.status === 'open' ? turn : refuse(TURN_ENDED);
}

export function openTurn(
  stores: Stores,
  turn: NewTurn,
  snapshot: string,
  resume: string | undefined,
  audit: AuditContext,
): Turn | null {
  const { agent, turns, pauses, snapshots, lastRevision, journal, nowMs } = stores;
  if (!turns.find(turn.id, nowMs)) {
    // guard: snapshot-fence
    if (lastRevision.isStale(turn.revision)) return null;
    if (resume !== undefined) pauses.spend(resume, nowMs);
    turns.add(turn, snapshots.put(snapshot), nowMs);
    journal.record(audit, { details: { purpose: turn.purpose, parentId: turn.parentId, resume } });
  }
  return turnView(agent, turns.require(turn.id, nowMs));
}

export function closeTurn({ agent, turns, journal, nowMs }: Stores, id: string, audit: AuditContext): Turn {
  turns.end('closed', nowMs, ['id = ?', id]);
  const turn = turns.require(id, nowMs);
  journal.record(audit, { turnId: id, traceId: turn.traceId });
  return turnView(agent, turn);
}

/** Ends a turn and stores what it hands on. A turn that read nothing has no more to add to the ancestry. */
export function pauseTurn(
  stores: Stores,
  id: string,
  pauseId: string,
  expiresMs: number,
  audit: AuditContext,
): void {
  const turn = requireOpen(stores, id);
  const ancestry = turn.captured ? [...turn.ancestry, id] : turn.ancestry;
  if (ancestry.length > LIMITS.ancestryDepth)
    refuse('limit_reached', `An ancestry may be ${LIMITS.ancestryDepth} turns deep.`);
  stores.turns.end('paused', stores.nowMs, ['id = ?', id]);
  stores.pauses.add(pauseId, { ...turn, ancestry }, expiresMs);
  stores.journal.record(audit);
}

export function endTurns(
  { agent, turns, journal, nowMs }: Stores,
  changed: 'standing' | 'key' | 'grant',
  filter: Filter,
): void {
  for (const { id: turnId, traceId } of turns.end('closed', nowMs, filter))
    journal.record({ type: 'turn.end', agent, turnId, traceId }, { outcome: 'ended', details: { changed } });
}

export function withdraw(stores: Stores, { grantIds, revision, closeTurns }: Withdrawn): number {
  const { lastRevision, jobs, turns, snapshots, nowMs } = stores;
  const withdrawn = new Set(grantIds);
  lastRevision.raise(revision);
  jobs.askRecheck(nowMs, { grantIds });
  let lastTurnEndsMs = 0;
  for (const { digest, lastMs } of turns.snapshotsBefore(revision, nowMs)) {
    const { grants } = JSON.parse(snapshots.get(digest)) as StoredSnapshot;
    const held = grants.filter((grant) => withdrawn.has(grant.id) && !grant.revoked);
    // guard: close-turns
    if (closeTurns && held.length > 0)
      endTurns(stores, 'grant', ['snapshot = ? AND revision < ?', digest, revision]);
    else if (held.some((grant) => grant.plain)) lastTurnEndsMs = Math.max(lastTurnEndsMs, lastMs);
  }
  return lastTurnEndsMs;
}
