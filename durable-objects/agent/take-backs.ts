// What the authority's announcements do to an agent's turns, calls, tasks and upstream sessions.
import type { StoredSnapshot } from '../../src/authority/snapshot.ts';
import { RUN_STOPPED, type Work } from '../../src/contract/runs.ts';
import { isTask, upstreamGone } from '../../src/tasks/life.ts';
import { standingRefusal } from '../../src/transport/party.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import type { Filter } from '../storage/pages.ts';
import { KEY_REVOKED } from './last-revision.ts';
import type { CallsAffected, KeyRevoked, Standing, Withdrawn } from './protocol.ts';
import type { Stores } from './stores.ts';
import { endEarly } from './tools/endings.ts';
import { stopCalls } from './tools/stopping.ts';
import { TURN_ENDED, turnOf } from './turn-changes.ts';

function endTurns(stores: Stores, changed: 'standing' | 'key' | 'grant' | 'run', filter: Filter): string[] {
  const { agent, turns, journal, nowMs } = stores;
  return turns
    .end(changed === 'standing' ? 'suspended' : 'closed', nowMs, filter)
    .map(({ id: turnId, traceId }) => {
      journal.record(
        { type: 'turn.end', agent, turnId, traceId },
        { outcome: 'ended', details: { changed } },
      );
      return turnId;
    });
}

/** A suspension ends turns, and lets a running call finish. A halt ends everything. */
export function updateStanding(stores: Stores, standing: Standing, cause: string): CallsAffected {
  const { lastRevision, jobs, sessions, nowMs } = stores;
  lastRevision.standing(standing);
  endTurns(stores, 'standing', ['revision < ?', standing.turnsFrom]);
  jobs.askRecheck(nowMs);
  if (standing.status !== 'halted') return { stopped: [] };
  sessions.endWhere(() => true, nowMs);
  return { stopped: stopCalls(stores, cause, () => standingRefusal(standing, nowMs)) };
}

export function revokeKey(stores: Stores, key: KeyRevoked, cause: string): CallsAffected {
  stores.lastRevision.keyRevoked(key);
  endTurns(stores, 'key', ['key_id = ?', key.keyId]);
  stores.sessions.endWhere(({ keyId }) => keyId === key.keyId, stores.nowMs);
  return { stopped: stopCalls(stores, cause, ({ keyId }) => keyId === key.keyId && KEY_REVOKED) };
}

export function withdraw(
  stores: Stores,
  { grantIds, revision, closeTurns, decided, upstream }: Withdrawn,
  cause: string,
): CallsAffected & { lastTurnEndsMs: number } {
  const { lastRevision, jobs, calls, sessions, turns, snapshots, nowMs } = stores;
  lastRevision.raise(revision, decided);
  if (upstream) return { lastTurnEndsMs: 0, stopped: dropUpstream(stores, upstream, cause) };

  jobs.askRecheck(nowMs, { grantIds });
  sessions.askCheck(nowMs);
  const [withdrawn, closed] = [new Set(grantIds), new Set<string>()];
  let lastTurnEndsMs = 0;
  for (const { digest, lastMs } of turns.snapshotsBefore(revision, nowMs)) {
    const { grants } = JSON.parse(snapshots.get(digest)) as StoredSnapshot;
    const held = grants.filter((grant) => withdrawn.has(grant.id) && !grant.revoked);
    // guard: close-turns
    if (closeTurns && held.length > 0)
      for (const id of endTurns(stores, 'grant', ['snapshot = ? AND revision < ?', digest, revision]))
        closed.add(id);
    else if (held.some((grant) => grant.plain)) lastTurnEndsMs = Math.max(lastTurnEndsMs, lastMs);
  }
  const stopped = stopCalls(stores, cause, (call) => closed.has(turnOf(call)) && TURN_ENDED);
  const inDoubt = calls
    .all()
    .filter((call) => !call.stop && (call.isLive || closeTurns) && withdrawn.has(call.grantId));
  return { lastTurnEndsMs, stopped, inDoubt };
}

function dropUpstream(
  stores: Stores,
  { id, name, atMs, cancel }: NonNullable<Withdrawn['upstream']>,
  cause: string,
): string[] {
  const removed = upstreamGone(name);
  if (cancel) for (const task of stores.jobs.openTasksAt(id)) endEarly(stores, task, removed, atMs);
  stores.sessions.endWhere(({ upstreamId }) => upstreamId === id, cancel ? atMs : undefined);
  return stopCalls(stores, cause, ({ upstreamId }) => upstreamId === id && removed);
}

/** Whether a removed upstream has work here that has yet to be ended, and may then be owed a cancel. */
export function willOwe({ calls, sessions, jobs, nowMs }: Stores, id: string, cancel: boolean): boolean {
  const running = [...calls.all().filter(({ hasEnded }) => !hasEnded), ...sessions.all()];
  if (running.some(({ upstreamId }) => upstreamId === id)) return true;
  return (cancel || (jobs.nextRecheckMs() ?? Infinity) <= nowMs) && jobs.openTasksAt(id).length > 0;
}

export function findWork({ stoppedRuns, turns, calls, jobs, nowMs }: Stores, runId: string): Work {
  return (
    stoppedRuns.find(runId) ?? {
      turns: turns.countOpenIn(runId, nowMs),
      calls: calls.all().filter(({ stop, caller }) => !stop && caller.traceId === runId).length,
      tasks: jobs.openIn(runId).filter(isTask).length,
    }
  );
}

export function stopRun(stores: Stores, { id, eraseFromMs }: RunStop): Work {
  const { stoppedRuns, jobs, sessions, nowMs } = stores;
  const found = stoppedRuns.find(id) ?? stoppedRuns.add(id, findWork(stores, id), nowMs);
  // guard: stop-ends-the-runs-turns
  endTurns(stores, 'run', ['trace_id = ?', id]);
  // guard: stop-takes-back-the-runs-calls
  stopCalls(stores, id, ({ caller }) => caller.traceId === id && RUN_STOPPED);
  if (eraseFromMs !== undefined) jobs.eraseOutcomes(id, eraseFromMs);
  // guard: stop-cancels-the-runs-tasks
  for (const job of jobs.openIn(id)) endEarly(stores, job, RUN_STOPPED);
  sessions.endWhere(({ runId }) => runId === id, nowMs);
  return found;
}
