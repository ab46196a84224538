import type { FlowText } from '../../src/authority/flow-text.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Page, PageQuery } from '../../src/contract/operation.ts';
import { asFailure, ok, type Refusal, type Result, unwrap } from '../../src/contract/refusals.ts';
import type { ReceiptClaims, TaskStatus } from '../../src/contract/tools.ts';
import type { ToolJob } from '../../src/tasks/job.ts';
import type { UpstreamSession } from '../../src/upstream/connection.ts';
import { SHIP_AFTER_MS } from '../storage/journal.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import type {
  AgentProtocol,
  CallBegun,
  CallFinished,
  CallRefused,
  Cleared,
  Finding,
  Question,
  SessionWanted,
  Settled,
  TaskReport,
} from './protocol.ts';
import type { AgentStores } from './stores.ts';
import { willOwe } from './take-backs.ts';
import { applyRechecks, expireJobs } from './tools/endings.ts';
import { beginCall, finishCall, hearDuringCall, refuseCall } from './tools/exchanges.ts';
import { receiptsPage, taskInFull, tasksPage } from './tools/reports.ts';
import { applySessionChecks, keepSession, shakeHands } from './tools/session-changes.ts';
import { expireCalls, stopCalls } from './tools/stopping.ts';

/** The half of an agent's object that keeps its tool calls, tasks and upstream sessions, and the untrusted text it has seen. */
export abstract class ToolSide extends StoredObject<AgentStores> {
  readonly #handshakes = new Map<string, Promise<Result<UpstreamSession>>>();

  // Tool calls

  beginCall(call: CallBegun, audit: AuditContext): Result<Cleared | null | boolean> {
    return this.transaction({ evenIfEmpty: true, alarmSlackMs: SHIP_AFTER_MS }, (stores) => {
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
      const call = callId === undefined ? undefined : (this.db.exists && calls.find(callId)) || null;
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
    // A task or a round may leave work for the alarm at once. A plain result leaves only its audit event and old text.
    const alarmSlackMs = call.jobId === undefined && !call.sequel ? SHIP_AFTER_MS : 0;
    return this.transaction({ alarmSlackMs }, (stores) => finishCall(stores, call, audit));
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

  listTasks(query: PageQuery & { status?: TaskStatus; newest?: number }): Result<Page<TaskReport>> {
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
      shakeHands(this.objects.gateway, wanted)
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

  findOwed(upstreamId: string, cancel: boolean): Result<boolean> {
    if (!this.db.exists) return ok(false);
    const isQueued = this.db.has("SELECT 1 FROM outbox WHERE effect ->> 'upstreamId' = ?", upstreamId);
    return this.read((stores) => isQueued || willOwe(stores, upstreamId, cancel));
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

  /** A halt's cancels are queued only once each task has been rechecked, or each call has let go. */
  protected override hasOpenWork(): boolean {
    const { jobs, calls } = this.stores;
    return jobs.count('task') > 0 || this.#handshakes.size > 0 || calls.all().some((call) => !call.hasEnded);
  }

  protected alarmJobs(): AlarmJob[] {
    const { jobs, calls, sessions, seen } = this.stores;
    return [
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
    ];
  }

  /** By alarm, since the announcement that calls for it comes from the authority, which must not be called back. */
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
    // After a later announcement the answer may be out of date, and the sessions are still due.
    if (heard === lastRevision.latest)
      unwrap(this.transaction((stores) => applySessionChecks(stores, dueMs, grantedUntil)));
  }
}
