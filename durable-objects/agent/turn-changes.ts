import type { AuditContext } from '../../src/contract/audit-context.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refusal, type Refusal, refuse } from '../../src/contract/refusals.ts';
import { RUN_STOPPED } from '../../src/contract/runs.ts';
import type { Turn } from '../../src/contract/turns.ts';
import type { Flight, NewTurn, StoredTurn } from './protocol.ts';
import type { Stores } from './stores.ts';
import { stopCalls } from './tools/stopping.ts';
import { turnView } from './turns.ts';

export const TURN_ENDED = refusal('turn_ended', 'The turn has ended.');

export function endOf({ stoppedRuns, lastRevision }: Stores, turn: StoredTurn | undefined): Refusal {
  if (stoppedRuns.find(turn?.traceId))
    return refusal('turn_ended', 'The turn has ended, and its run has been stopped.', {
      cause: RUN_STOPPED.code,
    });
  // A turn is dropped only after its expiry.
  if (!turn) return { ...TURN_ENDED, details: { cause: 'expired' } };
  const hasExpired = turn.status === 'expired';
  // guard: only-a-suspension-reads-as-one
  const wasSuspended = turn.wasSuspended && !lastRevision.isHalted;
  if (!hasExpired && !wasSuspended) return TURN_ENDED;
  const cause = hasExpired ? 'expired' : 'suspended';
  return { ...TURN_ENDED, details: { cause, hasReadFiles: turn.captured } };
}

export function requireOpen(stores: Stores, id: string): StoredTurn {
  const turn = stores.turns.find(id, stores.nowMs);
  return turn?.status === 'open' ? turn : refuse(endOf(stores, turn));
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
    // guard: stopped-run-opens-no-turn
    if (stores.stoppedRuns.find(turn.traceId)) refuse(RUN_STOPPED);
    // guard: snapshot-fence
    if (lastRevision.isStale(turn.revision)) return null;
    // Each turn may bring a snapshot and leave a pause, and a full object could not store a halt.
    // guard: full-agent-opens-no-turn
    if (turns.isNearlyFull)
      refuse('limit_reached', "The agent's turns, pauses and tasks have filled its storage.");
    if (resume !== undefined) pauses.spend(resume, nowMs);
    turns.add(turn, snapshots.put(snapshot), nowMs);
    const { purpose, parentId, cause } = turn;
    if (turn.isRoot) journal.record(audit, { type: 'run.begin', details: { purpose } });
    journal.record(audit, { ...cause, details: { purpose, parentId, resume } });
  }
  return turnView(agent, turns.require(turn.id, nowMs));
}

export function closeTurn(stores: Stores, id: string, audit: AuditContext): Turn & { calls: number } {
  const { agent, turns, journal, nowMs } = stores;
  turns.end('closed', nowMs, ['id = ?', id]);
  const turn = turns.require(id, nowMs);
  journal.record(audit, { turnId: id, traceId: turn.traceId });
  const isByOwner = audit.agent === undefined;
  if (isByOwner && turn.wasSuspended) turns.closeSuspended(id);
  const stopped = stopCalls(stores, id, (call) => isByOwner && turnOf(call) === id && TURN_ENDED);
  return { ...turnView(agent, turn), calls: stopped.length };
}

export const turnOf = ({ credential }: Flight): string => ('turnId' in credential ? credential.turnId : '');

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
