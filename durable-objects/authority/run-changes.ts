// Joining and stopping runs. Both happen here, so a stop knows every agent that it has to reach.
import type { AuditContext } from '../../src/contract/audit-context.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { NO_SUCH_RUN, RUN_STOPPED, type Work } from '../../src/contract/runs.ts';
import { readRunId } from '../../src/crypto/run-ids.ts';
import type { MailFound } from '../../src/transport/recall.ts';
import { recordSharedRun } from './access.ts';
import { haltFamily } from './agent-changes.ts';
import { TOPICS } from './announcements.ts';
import { revokeDelegated } from './grant-changes.ts';
import { LONGEST_CALL_MS } from './grants.ts';
import { isRestartable } from './keys.ts';
import type { By, Identity, Joining, KnownRun, StopOrder, StopOutcome } from './protocol.ts';
import type { StoredStop } from './runs.ts';
import type { AuthorityStores, Stores } from './stores.ts';

/** Usually one. Agents with the same tag cannot be told apart, and a stop does no harm to the wrong one. */
function firstAgentsOf({ agents, workspace }: Stores, runId: string): string[] {
  const tag = readRunId(workspace, runId)?.tag;
  return tag === undefined ? [] : agents.tagged(tag);
}

export function describeRuns(stores: Stores, ids: string[]): KnownRun[] {
  return ids.flatMap((id) => {
    const [agent] = firstAgentsOf(stores, id);
    return agent === undefined ? [] : { id, agent, status: stores.runs.isStopped(id) ? 'stopped' : 'open' };
  });
}

/** Settles which run a turn belongs to, if it begins none, and records that the agent has joined it. */
export function join(
  stores: Stores,
  agent: string,
  identity: Identity,
  { runIds, purpose }: Joining,
): string | undefined {
  const { runs, journal, workspace, nowMs } = stores;
  for (const id of runIds) runs.requireUnstopped(id);
  const runId = identity.isShared ? identity.runId : runIds[0];
  if (runId === undefined || identity.isShared) return runId;
  if (readRunId(workspace, runId)?.kind === 'request' && runs.joiners(runId).length === 0)
    journal.record(
      { type: 'run.begin', agent: firstAgentsOf(stores, runId)[0], traceId: runId },
      { details: { purpose } },
    );
  // guard: join-is-recorded
  runs.join(runId, agent, nowMs);
  return runId;
}

/** Whom a stop concerns, or did. */
export function planStop(stores: Stores, id: string): StoredStop {
  const { runs, agents, grants, nowMs } = stores;
  const known = runs.findStop(id);
  if (known) return known;
  const first = firstAgentsOf(stores, id);
  if (first.length === 0) refuse(NO_SUCH_RUN);
  const spawned = agents.spawnedIn(id, nowMs);
  const halted = spawned.flatMap((each) => agents.family(each).map((member) => member.id));
  return {
    id,
    agents: [...new Set([...first, ...runs.joiners(id), ...spawned])],
    halted: [...new Set(halted)],
    grants: grants.delegatedIn(id, nowMs),
  };
}

export function stopRun(stores: Stores, { reason, ...order }: StopOrder, audit: AuditContext): StoredStop {
  const { runs, announce, journal, nowMs } = stores;
  const [known, plan] = [runs.findStop(order.id), planStop(stores, order.id)];
  const erasesMore = (order.eraseFromMs ?? Infinity) < (known?.eraseFromMs ?? Infinity);
  if (known && !erasesMore) return known;
  const stop = { ...plan, ...order };
  runs.putStop(stop);
  // guard: approval-ends-with-its-run
  stores.approvals.voidAt('run_id', [stop.id], nowMs, nowMs);
  announce.runStopped(order, stop.agents, () => {
    // Another run's call may still be running under one that has just ended.
    const inUse = stores.grants.delegatedIn(order.id, nowMs - LONGEST_CALL_MS);
    // guard: stop-revokes-what-the-run-delegated
    for (const id of inUse) revokeDelegated(stores, id, 'its run was stopped');
    // guard: stop-halts-what-the-run-spawned
    for (const id of stop.halted) haltFamily(stores, id, 'halted');
  });
  const { agents, halted, grants, eraseFromMs } = stop;
  const details = {
    reason,
    agents: agents.length,
    halted: halted.length,
    grants: grants.length,
    erases: eraseFromMs !== undefined,
  };
  journal.record(audit, {
    type: 'run.stop',
    traceId: stop.id,
    outcome: 'ended',
    code: RUN_STOPPED.code,
    details,
  });
  return stop;
}

/** Everything that must have arrived for a stop to be complete, even what another call had ended before it. */
export const topicsOf = ({ agents, grants }: AuthorityStores, runId: string): string[] => [
  TOPICS.run(runId),
  ...agents.spawnedIn(runId, Date.now()).map(TOPICS.agent),
  ...grants.delegatedIn(runId, 0).map(TOPICS.grant),
];

export function restartKey(
  stores: Stores,
  { id, runId }: { id: string; runId: string },
  { audit }: By,
): StoredStop {
  const key = stores.keys.require(id);
  if (key.runId === null) refuse('conflict', 'Only a key that was made with sharedRun has a run to restart.');
  if (!isRestartable(key)) refuse('conflict', 'The key has been revoked.');
  stores.keys.setRun(id, runId);
  stores.journal.record(audit, { details: { restartedKeyId: id, holder: key.agent } });
  recordSharedRun(stores, { ...key, runId });
  return stopRun(stores, { id: key.runId, reason: 'its key was restarted' }, audit);
}

export function outcomeOf(
  { agents, halted, grants }: StoredStop,
  work: Work[],
  { handedTo, ...mail }: MailFound,
): Omit<StopOutcome, 'complete'> {
  const sum = (name: keyof Work): number => work.reduce((total, each) => total + each[name], 0);
  const joined = new Set(agents);
  const reached = handedTo.filter((agent) => !joined.has(agent)).sort();
  return { ...mail, turns: sum('turns'), calls: sum('calls'), tasks: sum('tasks'), halted, grants, reached };
}
