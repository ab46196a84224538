import type { FlowText } from '../../src/authority/flow-text.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import {
  asFailure,
  failure,
  ok,
  refusal,
  type Refusal,
  refuse,
  type Result,
  unwrap,
} from '../../src/contract/refusals.ts';
import type { Work } from '../../src/contract/runs.ts';
import type { ReceiptClaims, TaskStatus } from '../../src/contract/tools.ts';
import type { Turn } from '../../src/contract/turns.ts';
import type { ToolJob } from '../../src/tasks/job.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import type { UpstreamSession } from '../../src/upstream/connection.ts';
import type { Env } from '../env.ts';
import { answerReleasedNames, type Served } from '../remote.ts';
import type { Outbox } from '../storage/outbox.ts';
import { RateLimit } from '../storage/rate-limit.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { StoppedRuns } from '../storage/stopped-runs.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import { deliverEffect, type Effect } from './effects.ts';
import { LastRevision } from './last-revision.ts';
import { Pauses } from './pauses.ts';
import {
  AGENT_CALLS,
  type AgentProtocol,
  type CallBegun,
  type CallFinished,
  type CallRefused,
  type CallsAffected,
  type Cleared,
  type Finding,
  type HoldRelease,
  type KeyRevoked,
  type NewTurn,
  type PausedTurn,
  type Question,
  type SessionWanted,
  type Settled,
  type Standing,
  type StoredTurn,
  type TaskReport,
  type Withdrawn,
} from './protocol.ts';
import { AGENT_SCHEMA } from './schema.ts';
import { Snapshots } from './snapshots.ts';
import type { AgentStores, Stores } from './stores.ts';
import { findWork, revokeKey, stopRun, updateStanding, withdraw } from './take-backs.ts';
import { Calls } from './tools/calls.ts';
import { applyRechecks, expireJobs } from './tools/endings.ts';
import { beginCall, finishCall, hearDuringCall, refuseCall } from './tools/exchanges.ts';
import { Jobs } from './tools/jobs.ts';
import { receiptsPage, taskInFull, tasksPage } from './tools/reports.ts';
import { Seen } from './tools/seen.ts';
import { applySessionChecks, keepSession, shakeHands } from './tools/session-changes.ts';
import { expireCalls, stopCalls } from './tools/stopping.ts';
import { UpstreamSessions } from './tools/upstream-sessions.ts';
import { Watchers } from './tools/watchers.ts';
import { closeTurn, endOf, openTurn, pauseTurn, requireOpen, TURN_ENDED } from './turn-changes.ts';
import { Turns, turnView } from './turns.ts';

/** An agent's turns, pauses and tool tasks, and the untrusted text it has seen. Every request of the agent's starts here. */
export class Agent extends StoredObject<AgentStores> implements Served<AgentProtocol> {
  readonly #outbox: Outbox<Effect> = this.openOutbox<Effect>(async (effect, key) => {
    const wasHeard = await deliverEffect(this.env, this.objects, this.ownId, effect);
    return () => void (wasHeard && 'taskId' in effect && this.stores.jobs.confirmCancel(key));
  });
  protected override readonly stores: AgentStores = {
    agent: this.ownId,
    lastRevision: new LastRevision(this.db),
    stoppedRuns: new StoppedRuns(this.db),
    turns: new Turns(this.db),
    snapshots: new Snapshots(this.db),
    pauses: new Pauses(this.db),
    jobs: new Jobs(this.db),
    calls: new Calls(this.db),
    watchers: new Watchers(),
    sessions: new UpstreamSessions(this.db, this.#outbox),
    seen: new Seen(this.db),
    outbox: this.#outbox,
  };
  readonly #rate = new RateLimit(this.env);
  readonly #handshakes = new Map<string, Promise<Result<UpstreamSession>>>();

  static {
    answerReleasedNames(this.prototype, AGENT_CALLS);
  }

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'agent',
      schema: AGENT_SCHEMA,
      whenAbsent: refusal('not_found', 'This agent has no such turn, pause or task.'),
    });
  }

  admitTurn(
    hash: string,
    knownDigest: string | undefined,
    audit: AuditContext,
    isAgain = false,
  ): Result<StoredTurn & { snapshot?: string }> {
    if (!this.db.exists) return failure(TURN_ENDED);
    const turn = this.stores.turns.byHash(hash, Date.now());
    return this.read(
      { audit: { ...audit, turnId: turn?.id, traceId: turn?.traceId, keyId: turn?.keyId } },
      (stores) => {
        const { snapshots, nowMs } = stores;
        if (turn?.status !== 'open') return refuse(endOf(stores, turn));
        if (!isAgain) this.#rate.admit(nowMs);
        return turn.snapshotDigest === knownDigest
          ? turn
          : { ...turn, snapshot: snapshots.get(turn.snapshotDigest) };
      },
    );
  }

  admitKey(hash: string, audit: AuditContext): Result<void> {
    const admit = ({ lastRevision, nowMs }: Stores): void => {
      if (this.db.exists) lastRevision.requireKey(hash, nowMs);
      this.#rate.admit(nowMs);
    };
    return this.read({ audit, evenIfEmpty: true }, admit);
  }

  /** A credential that nothing vouches for makes no storage. */
  recordRefusal(audit: AuditContext, error: Refusal): Result<void> {
    const evenIfEmpty = error.kind !== 'credential';
    return this.transaction({ evenIfEmpty }, ({ journal }) => journal.recordRefusal(audit, error));
  }

  releaseLater(release: HoldRelease): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, ({ outbox }) => outbox.add(release.holdId, release));
  }

  // Turns

  openTurn(
    turn: NewTurn,
    snapshot: string,
    resume: string | undefined,
    audit: AuditContext,
  ): Result<Turn | null> {
    return this.transaction({ audit, evenIfEmpty: true }, (stores) =>
      openTurn(stores, turn, snapshot, resume, audit),
    );
  }

  closeTurn(id: string, audit: AuditContext): Result<Turn & { calls: number }> {
    return this.transaction({ audit }, (stores) => closeTurn(stores, id, audit));
  }

  pauseTurn(id: string, pauseId: string, expiresMs: number, audit: AuditContext): Result<void> {
    return this.transaction({ audit }, (stores) => pauseTurn(stores, id, pauseId, expiresMs, audit));
  }

  markCaptured(id: string): Result<void> {
    return this.transaction((stores) => stores.turns.markCaptured(requireOpen(stores, id).id));
  }

  findOpenTurn(id: string): Result<StoredTurn | null> {
    const turn = this.db.exists ? this.stores.turns.find(id, Date.now()) : undefined;
    return ok(turn?.status === 'open' ? turn : null);
  }

  getPause(id: string): Result<PausedTurn> {
    return this.read(({ pauses, nowMs }) => pauses.requireUnspent(id, nowMs));
  }

  getTurn(id: string): Result<Turn> {
    return this.read(({ agent, turns, nowMs }) => turnView(agent, turns.require(id, nowMs)));
  }

  listOpenTurns(afterId: string, most: number): Result<Turn[]> {
    const turns = this.db.exists ? this.stores.turns.openAfter(afterId, most, Date.now()) : [];
    return ok(turns.map((turn) => turnView(this.ownId, turn)));
  }

  // Tool calls

  beginCall(call: CallBegun, audit: AuditContext): Result<Cleared | null | boolean> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => {
      const cleared = beginCall(stores, call, audit);
      return cleared && !call.flight ? cleared.tainted : cleared;
    });
  }

  hearDuringCall(id: string, text: FlowText, question?: Question): Result<void> {
    return this.transaction((stores) => hearDuringCall(stores, id, text, question));
  }

  async watchRequest(
    callId: string | undefined,
    request: string | undefined,
  ): Promise<Result<Refusal | null>> {
    const { watchers, calls } = this.stores;
    const stopOf = (): Refusal | null | undefined => {
      const call = callId === undefined ? undefined : (calls.find(callId) ?? null);
      return call && call.stop?.refusal;
    };
    return ok(await watchers.watch(callId ?? '', request, stopOf));
  }

  cancelRequest(request: string): Result<void> {
    return ok(this.stores.watchers.cancel(request));
  }

  stopCalls(stops: { id: string; refusal: Refusal }[], cause: string): Result<string[]> {
    const refusals = new Map(stops.map(({ id, refusal }) => [id, refusal]));
    return this.transaction((stores) => stopCalls(stores, cause, ({ id }) => refusals.get(id)));
  }

  findQuestion(id: string): Result<ReturnType<AgentProtocol['findQuestion']>> {
    const [question, call] = (this.db.exists && this.stores.calls.findQuestion(id)) || [];
    return ok(question && call ? { ...question, callId: call.id, session: call.session } : null);
  }

  finishCall(call: CallFinished, audit: AuditContext): Result<Settled> {
    return this.transaction((stores) => finishCall(stores, call, audit));
  }

  refuseCall(call: CallRefused, audit: AuditContext): Result<ReceiptClaims> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => refuseCall(stores, call, audit));
  }

  findJob(id: string): Result<ToolJob | null> {
    return ok((this.db.exists && this.stores.jobs.find(id)) || null);
  }

  getTask(id: string): Result<TaskReport & { outcome: string | null }> {
    return this.read((stores) => taskInFull(stores, id));
  }

  listTasks(query: PageQuery & { status?: TaskStatus }): Result<Page<TaskReport>> {
    return this.db.exists ? this.read((stores) => tasksPage(stores, query)) : ok({ items: [], next: null });
  }

  listReceipts(taskId: string, query: PageQuery): Result<Page<ReceiptClaims>> {
    return this.read((stores) => receiptsPage(stores, taskId, query));
  }

  // Upstream sessions

  openUpstreamSession(wanted: SessionWanted): Result<UpstreamSession> | Promise<Result<UpstreamSession>> {
    const { upstream, holder, gone } = wanted;
    const held = this.db.exists ? this.stores.sessions.use(upstream.id, holder, Date.now()) : undefined;
    if (held && held.id !== gone) return ok(held);
    const name = `${holder} ${upstream.id}`;
    const opening =
      this.#handshakes.get(name) ??
      shakeHands(this.env, wanted)
        .then(
          (session) =>
            this.transaction(EVEN_IF_EMPTY, (stores) => (keepSession(stores, wanted, session), session)),
          asFailure,
        )
        .finally(() => this.#handshakes.delete(name));
    this.#handshakes.set(name, opening);
    return opening;
  }

  listUpstreamSessions(holder: string): Result<Record<string, UpstreamSession>> {
    const held = this.db.exists ? this.stores.sessions.all().filter((each) => each.holder === holder) : [];
    return ok(Object.fromEntries(held.map(({ upstreamId, session }) => [upstreamId, session])));
  }

  endUpstreamSessions(openedBy: string): Result<void> {
    if (!this.db.exists) return ok(undefined);
    return this.transaction(({ sessions, nowMs }) =>
      sessions.endWhere((held) => held.openedBy === openedBy, nowMs),
    );
  }

  // Untrusted text

  remember(text: FlowText): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, ({ seen, nowMs }) => seen.remember(text, nowMs));
  }

  searchSeen(outgoing: Uint8Array): Result<Finding> {
    return ok(this.db.exists ? this.stores.seen.search(outgoing, Date.now()) : { verdict: 'clean' });
  }

  clearSeen(audit: AuditContext): Result<number> {
    return this.transaction(EVEN_IF_EMPTY, ({ agent, seen, journal }) => {
      const clearedBytes = seen.clear();
      journal.record(audit, { details: { subject: agent, clearedBytes } });
      return clearedBytes;
    });
  }

  // What the authority announces

  findWork(runId: string): Result<Work> {
    return this.db.exists
      ? this.read((stores) => findWork(stores, runId))
      : ok({ turns: 0, calls: 0, tasks: 0 });
  }

  stopRun(stop: RunStop): Result<Work> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => stopRun(stores, stop));
  }

  updateStanding(standing: Standing, cause = ''): Result<CallsAffected> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => updateStanding(stores, standing, cause));
  }

  revokeKey(key: KeyRevoked, cause = ''): Result<CallsAffected> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => revokeKey(stores, key, cause));
  }

  withdraw(withdrawn: Withdrawn, cause = ''): Result<ReturnType<AgentProtocol['withdraw']>> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => {
      const affected = withdraw(stores, withdrawn, cause);
      return cause ? affected : affected.lastTurnEndsMs;
    });
  }

  protected alarmJobs(): AlarmJob[] {
    const { turns, snapshots, pauses, jobs, calls, sessions, seen, stoppedRuns, outbox } = this.stores;
    const pruneTurns = ({ nowMs }: Stores): void => {
      turns.prune(nowMs);
      snapshots.removeUnused(nowMs);
    };
    return [
      { name: 'turns', dueMs: () => turns.nextPruneMs(), run: () => this.transaction(pruneTurns) },
      {
        name: 'stopped runs',
        dueMs: () => stoppedRuns.nextPruneMs(),
        run: (nowMs) => stoppedRuns.prune(nowMs),
      },
      { name: 'pauses', dueMs: () => pauses.nextPruneMs(), run: (nowMs) => pauses.prune(nowMs) },
      {
        name: 'seen',
        dueMs: () => seen.nextPruneMs(),
        run: (nowMs) => this.transaction(() => seen.prune(nowMs)),
      },
      { name: 'jobs', dueMs: () => jobs.nextDueMs(), run: () => this.transaction(expireJobs) },
      { name: 'rechecks', dueMs: () => jobs.nextRecheckMs(), run: (nowMs) => this.#recheck(nowMs) },
      { name: 'calls', dueMs: () => calls.nextDueMs(), run: () => this.transaction(expireCalls) },
      {
        name: 'idle sessions',
        dueMs: () => sessions.nextIdleMs(),
        run: (nowMs) => this.transaction(() => sessions.endIdle(nowMs)),
      },
      {
        name: 'session checks',
        dueMs: () => sessions.nextCheckMs(),
        run: (nowMs) => this.#checkSessions(nowMs),
      },
      outbox,
    ];
  }

  /** By alarm, since the news that calls for it comes from the authority, which must not be called back. */
  async #recheck(dueMs: number): Promise<void> {
    const tasks = this.stores.jobs.rechecksDue(dueMs);
    const answers = await this.objects.authority.recheck(
      tasks.map(({ grantId, resource, purpose }) => ({ grantId, resource, purpose })),
    );
    unwrap(this.transaction((stores) => applyRechecks(stores, tasks, answers)));
  }

  async #checkSessions(dueMs: number): Promise<void> {
    const { sessions, lastRevision } = this.stores;
    const [names, heard] = [sessions.checksDue(dueMs).map(({ upstream }) => upstream), lastRevision.latest];
    const grantedUntil = await this.objects.authority.findGrantedUntil(this.ownId, names);
    // After newer news the answer may be out of date, and the sessions are still due.
    if (heard === lastRevision.latest)
      unwrap(this.transaction((stores) => applySessionChecks(stores, dueMs, grantedUntil)));
  }
}
