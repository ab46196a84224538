import type { FlowText } from '../../src/authority/flow-text.ts';
import type { StoredSnapshot } from '../../src/authority/snapshot.ts';
import type { AuditContext } from '../../src/contract/events.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { failure, ok, type Refusal, refusal, refuse, type Result } from '../../src/contract/refusals.ts';
import type { ReceiptClaims, TaskStatus } from '../../src/contract/tools.ts';
import type { Turn } from '../../src/contract/turns.ts';
import type { Env } from '../env.ts';
import type { Filter } from '../storage/pages.ts';
import { RateLimit } from '../storage/rate-limit.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { type Legacy, Pauses } from './pauses.ts';
import { AGENT_SCHEMA } from './schema.ts';
import { Snapshots } from './snapshots.ts';
import { Heard, type Standing, type Withdrawn } from './standing.ts';
import type { ToolBooks } from './tools/books.ts';
import { type Cancellation, cancelUpstream } from './tools/cancel.ts';
import { applyRechecks, tidy } from './tools/endings.ts';
import {
  type Answered,
  arrive,
  depart,
  type Departure,
  type Settled,
  turnAway,
  type TurnedAway,
} from './tools/exchanges.ts';
import { type Job, Jobs } from './tools/jobs.ts';
import { receiptsPage, taskInFull, type TaskReport, tasksPage } from './tools/reports.ts';
import { type Finding, Seen } from './tools/seen.ts';
import { type NewTurn, type StoredTurn, Turns, turnView } from './turns.ts';

const TURN_ENDED = refusal('turn_ended', 'The turn has ended.');

/** An agent's turns, pauses and tool tasks, and the untrusted text it has seen. Every request of the agent's starts here. */
export class Agent extends StoredObject {
  readonly #heard = new Heard(this.db);
  readonly #turns = new Turns(this.db);
  readonly #snapshots = new Snapshots(this.db);
  readonly #pauses = new Pauses(this.db);
  readonly #rate = new RateLimit(this.env);
  readonly #jobs = new Jobs(this.db);
  readonly #seen = new Seen(this.db);
  readonly #cancellations = this.openOutbox<Cancellation>((order) =>
    cancelUpstream(this.env, this.objects, order),
  );

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'agent',
      schema: AGENT_SCHEMA,
      whenAbsent: refusal('not_found', 'This agent has no such turn, pause or task.'),
    });
  }

  // Admitting requests

  /** Reads an open turn. The snapshot comes too, unless the Worker already has the one with this digest. */
  admitTurn(
    hash: string,
    knownDigest: string | undefined,
    audit: AuditContext,
  ): Result<StoredTurn & { snapshot?: string }> {
    if (!this.db.exists) return failure(TURN_ENDED);
    const turn = this.#turns.byHash(hash, Date.now());
    return this.read(
      (nowMs) => {
        if (turn?.status !== 'open') return refuse(TURN_ENDED);
        this.#rate.admit(nowMs);
        return turn.snapshotDigest === knownDigest
          ? turn
          : { ...turn, snapshot: this.#snapshots.get(turn.snapshotDigest) };
      },
      { ...audit, turnId: turn?.id, traceId: turn?.traceId, keyId: turn?.keyId },
    );
  }

  /** The first gate for an agent key. The authority has the last word on it. */
  admitKey(hash: string, audit: AuditContext): Result<void> {
    return this.attempt(audit, () => {
      if (this.db.exists) this.#heard.requireKey(hash, Date.now());
      this.#rate.admit(Date.now());
    });
  }

  /** Records a refusal that the Worker gave this agent. A credential that nothing vouches for makes no storage. */
  recordRefusal(context: AuditContext, error: Refusal): Result<void> {
    const record = (): void => this.journal.recordRefusal(context, error);
    return error.kind === 'credential' ? this.decide(null, record) : this.establish(null, record);
  }

  // Turns

  /** Null if the snapshot is older than something that has been taken back since. The caller then takes another. */
  openTurn(
    turn: NewTurn,
    snapshot: string,
    resume: string | undefined,
    audit: AuditContext,
  ): Result<Turn | null> {
    return this.establish(audit, (nowMs) => {
      if (!this.#turns.find(turn.id, nowMs)) {
        // guard: snapshot-fence
        if (this.#heard.isStale(turn.revision)) return null;
        if (resume !== undefined) this.#pauses.spend(resume, nowMs);
        this.#turns.add(turn, this.#snapshots.put(snapshot), nowMs);
        this.journal.record(audit, { details: { purpose: turn.purpose, parentId: turn.parentId, resume } });
      }
      return turnView(this.ownId, this.#turns.require(turn.id, nowMs));
    });
  }

  closeTurn(id: string, audit: AuditContext): Result<Turn> {
    return this.decide(audit, (nowMs) => {
      this.#turns.end('closed', nowMs, ['id = ?', id]);
      const turn = this.#turns.require(id, nowMs);
      this.journal.record(audit, { turnId: id, traceId: turn.traceId });
      return turnView(this.ownId, turn);
    });
  }

  /** Ends a turn and stores what it hands on. A turn that read nothing has no more to add to the ancestry. */
  pauseTurn(id: string, pauseId: string, expiresMs: number, audit: AuditContext): Result<void> {
    return this.decide(audit, (nowMs) => {
      const turn = this.#requireOpen(id, nowMs);
      const ancestry = turn.captured ? [...turn.ancestry, id] : turn.ancestry;
      if (ancestry.length > LIMITS.ancestryDepth)
        refuse('limit_reached', `An ancestry may be ${LIMITS.ancestryDepth} turns deep.`);
      this.#turns.end('paused', nowMs, ['id = ?', id]);
      this.#pauses.add(pauseId, { ...turn, ancestry }, expiresMs);
      this.journal.record(audit);
    });
  }

  /** Call it before file content is released to the turn. From then on each of its effects needs a proof. */
  markCaptured(id: string): Result<void> {
    return this.decide(null, (nowMs) => this.#turns.markCaptured(this.#requireOpen(id, nowMs).id));
  }

  findOpenTurn(id: string): Result<StoredTurn | null> {
    const turn = this.db.exists ? this.#turns.find(id, Date.now()) : undefined;
    return ok(turn?.status === 'open' ? turn : null);
  }

  getPause(id: string): Result<Legacy> {
    return this.read((nowMs) => this.#pauses.requireUnspent(id, nowMs));
  }

  getTurn(id: string): Result<Turn> {
    return this.read((nowMs) => turnView(this.ownId, this.#turns.require(id, nowMs)));
  }

  listOpenTurns(afterId: string, most: number): Result<Turn[]> {
    const turns = this.db.exists ? this.#turns.openAfter(afterId, most, Date.now()) : [];
    return ok(turns.map((turn) => turnView(this.ownId, turn)));
  }

  // Tool calls

  findJob(id: string): Result<Job | null> {
    return ok((this.db.exists && this.#jobs.find(id)) || null);
  }

  depart(departure: Departure, audit: AuditContext): Result<boolean> {
    return this.establish(null, (nowMs) => depart(this.#tools(nowMs), departure, audit));
  }

  arrive(answered: Answered, audit: AuditContext): Result<Settled> {
    return this.decide(null, (nowMs) => arrive(this.#tools(nowMs), answered, audit));
  }

  turnAway(exchange: TurnedAway, audit: AuditContext): Result<ReceiptClaims> {
    return this.establish(null, (nowMs) => turnAway(this.#tools(nowMs), exchange, audit));
  }

  getTask(id: string): Result<TaskReport & { outcome: string | null }> {
    return this.read((nowMs) => taskInFull(this.#tools(nowMs), id));
  }

  listTasks(query: PageQuery & { status?: TaskStatus }): Result<Page<TaskReport>> {
    if (!this.db.exists) return ok({ items: [], next: null });
    return this.read((nowMs) => tasksPage(this.#tools(nowMs), query));
  }

  listReceipts(taskId: string, query: PageQuery): Result<Page<ReceiptClaims>> {
    return this.read((nowMs) => receiptsPage(this.#tools(nowMs), taskId, query));
  }

  // Untrusted text

  /** Call it before the text is released to the agent. */
  remember(text: FlowText): Result<void> {
    return this.establish(null, (nowMs) => this.#seen.remember(text, nowMs));
  }

  searchSeen(outgoing: Uint8Array): Result<Finding> {
    return ok(this.db.exists ? this.#seen.search(outgoing, Date.now()) : { verdict: 'clean' });
  }

  clearSeen(audit: AuditContext): Result<number> {
    return this.establish(null, () => {
      const clearedBytes = this.#seen.clear();
      this.journal.record(audit, { details: { subject: this.ownId, clearedBytes } });
      return clearedBytes;
    });
  }

  // News from the authority

  updateStanding(standing: Standing): Result<void> {
    return this.establish(null, (nowMs) => {
      this.#heard.standing(standing);
      this.#endTurns('standing', nowMs, ['revision < ?', standing.turnsFrom]);
      this.#jobs.askRecheck(nowMs);
    });
  }

  revokeKey({ keyId, hash, revision }: { keyId: string; hash: string; revision: number }): Result<void> {
    return this.establish(null, (nowMs) => {
      this.#heard.keyRevoked(hash, revision);
      this.#endTurns('key', nowMs, ['key_id = ?', keyId]);
    });
  }

  /** Answers when the last open turn that holds one of these grants as plain runs out, or 0 if there is none. */
  withdraw({ grantIds, revision, closeTurns }: Withdrawn): Result<number> {
    const withdrawn = new Set(grantIds);
    return this.establish(null, (nowMs) => {
      this.#heard.revision(revision);
      this.#jobs.askRecheck(nowMs, { grantIds });
      let lastTurnEndsMs = 0;
      for (const { digest, lastMs } of this.#turns.snapshotsBefore(revision, nowMs)) {
        const { grants } = JSON.parse(this.#snapshots.get(digest)) as StoredSnapshot;
        const held = grants.filter((grant) => withdrawn.has(grant.id) && !grant.revoked);
        // guard: close-turns
        if (closeTurns && held.length > 0)
          this.#endTurns('grant', nowMs, ['snapshot = ? AND revision < ?', digest, revision]);
        else if (held.some((grant) => grant.plain)) lastTurnEndsMs = Math.max(lastTurnEndsMs, lastMs);
      }
      return lastTurnEndsMs;
    });
  }

  protected chores(): Chore[] {
    const pruneTurns = (nowMs: number): void => {
      this.#turns.prune(nowMs);
      this.#snapshots.removeUnused(nowMs);
    };
    return [
      { name: 'turns', dueMs: () => this.#turns.nextPruneMs(), run: () => this.commit(pruneTurns) },
      { name: 'pauses', dueMs: () => this.#pauses.nextPruneMs(), run: (nowMs) => this.#pauses.prune(nowMs) },
      { name: 'rechecks', dueMs: () => this.#jobs.nextRecheckMs(), run: (nowMs) => this.#recheck(nowMs) },
      {
        name: 'jobs',
        dueMs: () => this.#jobs.nextDueMs(),
        run: () => this.commit((nowMs) => tidy(this.#tools(nowMs))),
      },
      {
        name: 'seen',
        dueMs: () => this.#seen.nextPruneMs(),
        run: () => this.commit((nowMs) => this.#seen.prune(nowMs)),
      },
      this.#cancellations,
    ];
  }

  /** By alarm, since the news that calls for it comes from the authority, which must not be called back. */
  async #recheck(dueMs: number): Promise<void> {
    const tasks = this.#jobs.rechecksDue(dueMs);
    const answers = await this.objects.authority.recheck(
      tasks.map(({ grantId, resource, purpose }) => ({ grantId, resource, purpose })),
    );
    this.commit((nowMs) => applyRechecks(this.#tools(nowMs), tasks, answers));
  }

  #tools(nowMs: number): ToolBooks {
    const { ownId: agent, journal } = this;
    return { agent, jobs: this.#jobs, seen: this.#seen, cancellations: this.#cancellations, journal, nowMs };
  }

  #requireOpen(id: string, nowMs: number): StoredTurn {
    const turn = this.#turns.find(id, nowMs);
    return turn?.status === 'open' ? turn : refuse(TURN_ENDED);
  }

  #endTurns(changed: 'standing' | 'key' | 'grant', nowMs: number, filter: Filter): void {
    for (const { id, traceId } of this.#turns.end('closed', nowMs, filter)) {
      this.journal.record(
        { type: 'turn.end', agent: this.ownId, turnId: id, traceId },
        { outcome: 'ended', details: { changed } },
      );
    }
  }
}
