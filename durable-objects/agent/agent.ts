import type { AuditContext } from '../../src/contract/audit-context.ts';
import {
  asFailure,
  failure,
  ok,
  refusal,
  type Refusal,
  refuse,
  type Result,
} from '../../src/contract/refusals.ts';
import type { Work } from '../../src/contract/runs.ts';
import type { Turn } from '../../src/contract/turns.ts';
import type { RunStop } from '../../src/transport/recall.ts';
import type { Env } from '../env.ts';
import { answerReleasedNames, type Served } from '../remote.ts';
import type { Outbox } from '../storage/outbox.ts';
import { RateLimit } from '../storage/rate-limit.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { StoppedRuns } from '../storage/stopped-runs.ts';
import { EVEN_IF_EMPTY } from '../storage/stored-object.ts';
import { Copies } from './copies.ts';
import { deliverEffect, type Effect } from './effects.ts';
import { LastRevision } from './last-revision.ts';
import { Pauses } from './pauses.ts';
import {
  type AdmissionCall,
  AGENT_CALLS,
  type AgentProtocol,
  type CallBegun,
  type CallsAffected,
  type Copied,
  type CopyWanted,
  type HoldRelease,
  type KeyOptions,
  type KeyRevoked,
  type NewTurn,
  type PausedTurn,
  type Standing,
  type StoredTurn,
  type Withdrawn,
} from './protocol.ts';
import { AGENT_SCHEMA } from './schema.ts';
import { Snapshots } from './snapshots.ts';
import type { AgentStores, Stores } from './stores.ts';
import { findWork, revokeKey, stopRun, updateStanding, withdraw } from './take-backs.ts';
import { ToolSide } from './tool-side.ts';
import { Calls } from './tools/calls.ts';
import { Jobs } from './tools/jobs.ts';
import { Seen } from './tools/seen.ts';
import { UpstreamSessions } from './tools/upstream-sessions.ts';
import { Watchers } from './tools/watchers.ts';
import { closeTurn, endOf, openTurn, pauseTurn, requireOpen, TURN_ENDED } from './turn-changes.ts';
import { Turns, turnView } from './turns.ts';

const isSpawn = ({ type }: AuditContext): boolean => type === 'agent.create';

/** An agent's turns, pauses and tool tasks, and the untrusted text it has seen. Every request of the agent's starts here. */
export class Agent extends ToolSide implements Served<AgentProtocol> {
  readonly #outbox: Outbox<Effect> = this.openOutbox<Effect>(async (effect, key) => {
    const wasHeard = await deliverEffect(this.objects, this.ownId, effect);
    return () => void (wasHeard && 'taskId' in effect && this.stores.jobs.confirmCancel(key));
  });
  protected override readonly stores: AgentStores = {
    agent: this.ownId,
    lastRevision: new LastRevision(this.db),
    copies: new Copies(this.ctx, this.ownId, () => this.objects.authority),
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
  readonly #rate = new RateLimit(this.ctx, this.env, this.ownId, (id) => this.objects.agent(id));

  /** Set once the authority has said so, which is final. */
  #isGone = false;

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
    wanted: CopyWanted = {},
  ): Result<ReturnType<AgentProtocol['admitTurn']>> {
    if (!this.db.exists) return failure(TURN_ENDED);
    const turn = this.stores.turns.byHash(hash, Date.now());
    return this.read(
      { audit: { ...audit, turnId: turn?.id, traceId: turn?.traceId, keyId: turn?.keyId } },
      (stores) => {
        const { snapshots, copies, nowMs } = stores;
        if (turn?.status !== 'open') return refuse(endOf(stores, turn));
        if (!isAgain) this.#rate.admit(nowMs, isSpawn(audit));
        const snapshot = turn.snapshotDigest === knownDigest ? undefined : snapshots.get(turn.snapshotDigest);
        return { ...turn, snapshot, ...copies.upstream(wanted, nowMs) };
      },
    );
  }

  admitKey(hash: string, audit: AuditContext, options: KeyOptions = {}): Result<Copied | undefined> {
    const { evenIfSuspended, wanted, knownDigest } = options;
    const admit = ({ lastRevision, copies, nowMs }: Stores): Copied | undefined => {
      if (this.db.exists) lastRevision.requireKey(hash, nowMs, evenIfSuspended);
      this.#rate.admit(nowMs, isSpawn(audit));
      return (
        wanted && {
          admission: copies.admission(hash, knownDigest, nowMs),
          ...copies.upstream(wanted, nowMs),
        }
      );
    };
    return this.read({ audit, evenIfEmpty: true }, admit);
  }

  admitAndBeginCall(
    [method, args]: AdmissionCall,
    assumed: string,
    call: CallBegun,
    audit: AuditContext,
  ): Result<ReturnType<AgentProtocol['admitAndBeginCall']>> {
    // A repeat, after a lost answer, was admitted the first time.
    // guard: repeated-begin-is-not-admitted-again
    if (!this.db.exists || !this.stores.calls.find(call.receiptId)) {
      const actual = method === 'admitTurn' ? this.admitTurn(...args) : this.admitKey(...args);
      // guard: assumed-admission-is-checked
      if (!actual.ok || JSON.stringify(actual.value) !== assumed) return ok({ actual });
    }
    return ok({ begun: this.beginCall(call, audit) });
  }

  chargeFamily(requests: number): Result<number> {
    return ok(this.#rate.chargeFamily(requests, Date.now()));
  }

  async recordRefusal(audit: AuditContext, error: Refusal): Promise<Result<void>> {
    // guard: dead-credential-makes-no-storage
    const evenIfEmpty = !this.db.exists && (await this.#isVouchedFor(audit, error));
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

  // What the authority announces

  findWork(runId: string): Result<Work> {
    return this.db.exists
      ? this.read((stores) => findWork(stores, runId))
      : ok({ turns: 0, calls: 0, tasks: 0 });
  }

  stopRun(stop: RunStop): Result<Work> {
    return this.#takeBack((stores) => stopRun(stores, stop));
  }

  updateStanding(standing: Standing, cause = ''): Result<CallsAffected> {
    return this.#takeBack((stores) => updateStanding(stores, standing, cause));
  }

  revokeKey(key: KeyRevoked, cause = ''): Result<CallsAffected> {
    return this.#takeBack((stores) => revokeKey(stores, key, cause));
  }

  withdraw(withdrawn: Withdrawn, cause = ''): Result<ReturnType<AgentProtocol['withdraw']>> {
    return this.#takeBack((stores) => {
      const affected = withdraw(stores, withdrawn, cause);
      return cause ? affected : affected.lastTurnEndsMs;
    });
  }

  protected override alarmJobs(): AlarmJob[] {
    const { turns, snapshots, pauses, stoppedRuns, outbox } = this.stores;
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
      ...super.alarmJobs(),
      outbox,
    ];
  }

  /** A credential's tag outlives its agent and its workspace, so it is not enough to make storage for. */
  async #isVouchedFor({ keyId }: AuditContext, { kind }: Refusal): Promise<boolean> {
    if (kind === 'credential' || this.#isGone) return false;
    if (keyId !== undefined) return true;
    if (kind === 'unavailable') return false;
    try {
      this.#isGone = (await this.objects.authority.getAgent(this.ownId)).status === 'halted';
      return !this.#isGone;
    } catch (thrown) {
      this.#isGone = asFailure(thrown).error.kind !== 'unavailable';
      return false;
    }
  }

  #takeBack<T>(work: (stores: Stores) => T): Result<T> {
    // guard: take-back-drops-the-copies
    this.stores.copies.drop();
    return this.transaction(EVEN_IF_EMPTY, work);
  }
}
