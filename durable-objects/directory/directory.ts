import type { AuditContext } from '../../src/contract/audit-context.ts';
import { type Page, type PageQuery, refuseField } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { asFailure, failure, ok, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Bar, Collaboration, Session, Tally } from '../../src/contract/sessions.ts';
import { routeRefusal, type SessionTerms } from '../../src/transport/lease.ts';
import type { Party } from '../../src/transport/party.ts';
import { addMail, type MailFound, NONE_FOUND, type RunStop } from '../../src/transport/recall.ts';
import type { Env } from '../env.ts';
import type { Served } from '../remote.ts';
import { REPORT_EVERY_MS, type SessionReport } from '../session/protocol.ts';
import { askEach } from '../storage/batches.ts';
import { IN_LIST } from '../storage/database.ts';
import { Ended } from '../storage/ended.ts';
import { FamilyCounts } from '../storage/family-counts.ts';
import type { Outbox } from '../storage/outbox.ts';
import { either, type Filter, inFamily } from '../storage/pages.ts';
import type { AlarmJob } from '../storage/schedule.ts';
import { EVEN_IF_EMPTY, StoredObject } from '../storage/stored-object.ts';
import { Bars } from './bars.ts';
import { forgetParty, sessionCleaning } from './cleaning.ts';
import { Collaborations, collaborationView } from './collaborations.ts';
import * as ending from './ending.ts';
import { approve, open, renew, requireActor, requireLive } from './opening.ts';
import { Parties } from './parties.ts';
import type { DirectoryProtocol, Opening, Order, Pair, SessionPage } from './protocol.ts';
import { type Recall, recallsOf, Runs } from './runs.ts';
import { DIRECTORY_SCHEMA } from './schema.ts';
import { ENDED, ofFamily, Sessions, UNCLEANED } from './sessions.ts';
import type { DirectoryStores, Stores } from './stores.ts';

/** Until a session's next report, if it has one to make, with room for a late alarm. */
const BUSY_MS = REPORT_EVERY_MS + 2000;

/** How many sessions that turn out to have ended one call will look past. */
const OPEN_TRIES = 8;
const ALSO_ENDED_LISTED = 100;

type Change<T> = (stores: Stores, order: Order) => T;

const NOT_HEARD = failure(refusal('unavailable', 'The directory has not heard of this yet.'));

/** A workspace's sessions, collaborations and barred pairs. Sessions are born here, and owners end them here first. */
export class Directory extends StoredObject<DirectoryStores> implements Served<DirectoryProtocol> {
  readonly #outbox: Outbox<SessionTerms | Recall> = this.openOutbox(async (effect) => {
    const { sessions, runs } = this.stores;
    // guard: cleaned-session-is-told-nothing
    if (!sessions.hasAny(...only('stop' in effect ? effect.sessionId : effect.id), UNCLEANED)) return;
    if ('stop' in effect) {
      const found = await this.objects.session(effect.sessionId).stopRun(effect.stop);
      return () => runs.noteFound(effect, found);
    }
    const report = await this.objects.session(effect.id).sync(effect, runs.justStopped(effect, Date.now()));
    return () => sessions.takeReport(report);
  });
  protected override readonly stores: DirectoryStores = {
    parties: new Parties(this.db),
    sessions: new Sessions(this.db, this.#outbox),
    runs: new Runs(this.db, this.#outbox),
    bars: new Bars(this.db),
    collaborations: new Collaborations(this.db),
    ended: new Ended(this.db),
    counts: new FamilyCounts(this.db),
  };
  readonly #cleaning = this.openCleaning(
    this.stores.ended,
    sessionCleaning(this.stores, this.objects, this.env),
  );

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'directory',
      schema: DIRECTORY_SCHEMA,
      whenAbsent: refusal('unavailable', 'The workspace is still being set up.'),
    });
  }

  create(): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, () => undefined);
  }

  async open(opening: Opening, audit: AuditContext): Promise<Result<Output<'openSession'>>> {
    for (let tries = 0; tries < OPEN_TRIES; tries++) {
      const opened = this.#afterExpiries((stores) => open(stores, opening, audit), audit);
      if (!opened.ok) return opened;
      const created = opened.value === opening.id;
      // A session may have expired or moved since it last reported, and it is the judge of that.
      const session = await this.refresh(opened.value);
      if (!session.ok) return session;
      if (created || !this.stores.sessions.require(opened.value).ending)
        return ok({ ...session.value, created });
    }
    return failure(refusal('unavailable', "The pair's sessions are ending faster than one can be opened."));
  }

  async refresh(id: string): Promise<Result<Session>> {
    const known = this.read(() => this.stores.sessions.require(id));
    if (!known.ok) return known;
    const scope = only(id);
    if (this.stores.sessions.unconfirmed(scope).length > 0) await this.#confirm(scope);
    else
      await this.objects
        .session(id)
        .report()
        .then((report) => this.transaction(({ sessions }) => sessions.takeReport(report)), asFailure);
    return ok(this.#view(id));
  }

  requireLive(id: string): Result<void> {
    return this.read((stores) => void requireLive(stores, id));
  }

  approve(order: Order): Promise<Result<Output<'approveSession'>>> {
    return this.#amend(order, approve);
  }

  renew(order: Order, expiresMs: number): Promise<Result<Output<'renewSession'>>> {
    return this.#amend(order, (stores) => renew(stores, order, expiresMs));
  }

  async revoke(order: Order): Promise<Result<Output<'revokeSession'>>> {
    const { id } = order;
    const pair = this.#change(order, ending.revoke);
    if (!pair.ok) return pair;
    const complete = await this.#confirm([ENDED, ...ending.underBar(pair.value)]);
    const others = this.stores.sessions.ids(['ended_by = ?1 AND id != ?1', id]).slice(0, ALSO_ENDED_LISTED);
    const session = this.#view(id);
    return ok({ session, complete, ...session.tally, alsoEnded: others.map((other) => this.#view(other)) });
  }

  async close(order: Order, agent: string): Promise<Result<Output<'closeSession'>>> {
    const closed = this.#change(order, (stores) => ending.close(stores, order, agent));
    if (!closed.ok) return closed;
    const complete = await this.#confirm(only(order.id));
    const session = this.#view(order.id);
    return ok({ session, complete, ...session.tally });
  }

  createCollaboration(order: Order, name: string, expiresMs: number | null): Result<Collaboration> {
    return this.#change(order, ({ collaborations, journal, nowMs }, { id, audit }) => {
      if (expiresMs !== null && expiresMs <= nowMs) refuseField('expiresAt', 'must be in the future');
      if (collaborations.add({ id, name, status: 'active', createdMs: nowMs, expiresMs }))
        journal.record(audit, { details: { collaborationId: id } });
      return collaborationView(collaborations.require(id));
    });
  }

  async revokeCollaboration(order: Order): Promise<Result<Output<'revokeCollaboration'>>> {
    const { id } = order;
    const revoked = this.#change(order, ending.revokeCollaboration);
    if (!revoked.ok) return revoked;
    const complete = await this.#confirm([ending.concernedBy(id)]);
    const collaboration = collaborationView(this.stores.collaborations.require(id));
    return ok({ collaboration, complete, ...this.stores.sessions.sum(['ended_by = ?', id]) });
  }

  updateParty(party: Party): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => ending.updateParty(stores, party));
  }

  async confirmFamily(agent: string): Promise<Result<Tally & { complete: boolean }>> {
    if (!this.db.exists) return NOT_HEARD;
    const complete = await this.#confirm([ofFamily(agent)]);
    return ok({ complete, ...this.stores.sessions.sum(inFamily('ended_by', ending.haltOf(agent))) });
  }

  revokeKey(keyId: string): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, ({ parties }) => parties.revokeKey(keyId));
  }

  forgetParty(agent: string, keyIds: string[]): Result<boolean> {
    return this.db.exists ? this.transaction((stores) => forgetParty(stores, agent, keyIds)) : ok(true);
  }

  async deleteSessions(): Promise<Result<boolean>> {
    if (!this.db.exists) return ok(true);
    await this.#outbox.deliverUnder('');
    return ok(await this.#cleaning.deleteAllNow());
  }

  takeReport(report: SessionReport): Result<void> {
    return this.transaction(({ sessions, nowMs }) => sessions.takeReport(report, nowMs + BUSY_MS));
  }

  stopRun(stop: RunStop, agents: string[]): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, ({ runs, nowMs }) => runs.stop(stop, agents, nowMs));
  }

  async confirmRun(runId: string, halted: string[]): Promise<Result<MailFound & { complete: boolean }>> {
    if (!this.db.exists) return NOT_HEARD;
    const among = (column: string): Filter => [`${column} ${IN_LIST}`, JSON.stringify(halted)];
    const isRecalled = await this.#outbox.deliverUnder(recallsOf(runId));
    const hasEnded = await this.#confirm([either(among('sender'), among('recipient'))]);
    return ok({ ...this.stores.runs.found(runId), complete: isRecalled && hasEnded });
  }

  async findMail(runId: string, agents: string[]): Promise<Result<MailFound & { complete: boolean }>> {
    const ids = this.db.exists ? this.stores.runs.sessionsOf(agents) : [];
    const { answers, complete } = await askEach(ids, (id) => this.objects.session(id).findMail(runId));
    return ok({ ...answers.reduce(addMail, NONE_FOUND), complete });
  }

  listSessions(query: Checked<'listSessions'>, party?: string): Result<SessionPage> {
    return this.#afterExpiries(({ sessions, nowMs }) => {
      const page = sessions.list(query, party, nowMs);
      return {
        ...page,
        busy: sessions.busyAmong(
          page.items.map(({ id }) => id),
          nowMs,
        ),
      };
    });
  }

  recentSessions({ from, to }: Pair): Result<string[]> {
    return this.read(({ sessions }) => [
      ...new Set([sessions.best(from, to) ?? [], sessions.newest(from, to)].flat()),
    ]);
  }

  sessionsMadeUnder(keyIds: string[]): Result<string[]> {
    return this.#afterExpiries(({ sessions, nowMs }) => sessions.madeUnder(keyIds, nowMs));
  }

  listBars(query: PageQuery): Result<Page<Bar>> {
    return this.#afterExpiries(({ bars }) => bars.list(query));
  }

  listCollaborations(query: PageQuery): Result<Page<Collaboration>> {
    return this.#afterExpiries(({ collaborations }) => collaborations.list(query));
  }

  getCollaboration(id: string): Result<Collaboration> {
    return this.#afterExpiries(({ collaborations }) => collaborationView(collaborations.require(id)));
  }

  protected alarmJobs(): AlarmJob[] {
    const dueMs = (): number | null => this.stores.collaborations.nextExpiryMs();
    return [
      this.#outbox,
      this.#cleaning,
      { name: 'collaborations', dueMs, run: () => this.transaction(ending.expireCollaborations) },
    ];
  }

  /** Expiries commit first and by themselves, so that a refusal does not roll them back. */
  #afterExpiries<T>(work: (stores: Stores) => T, audit?: AuditContext): Result<T> {
    if (this.db.exists && (this.stores.collaborations.nextExpiryMs() ?? Infinity) <= Date.now())
      this.transaction(ending.expireCollaborations);
    return this.transaction({ audit }, work);
  }

  /** The actor is checked again in the transaction that acts for it. */
  #change<T>(order: Order, change: Change<T>): Result<T> {
    return this.#afterExpiries((stores) => {
      requireActor(stores, order.actor);
      return change(stores, order);
    }, order.audit);
  }

  async #amend(order: Order, change: Change<void>): Promise<Result<Session & { complete: boolean }>> {
    const { id } = order;
    const amended = this.#change(order, change);
    if (!amended.ok) return amended;
    const complete = await this.#confirm(only(id));
    // The session may have found that it had expired before the change reached it.
    const { ending: end } = this.stores.sessions.require(id);
    return end ? failure(routeRefusal(end.way, { sessionId: id })) : ok({ ...this.#view(id), complete });
  }

  /** Tries the scope's undelivered terms now, whichever call queued them, and says whether none is left. */
  async #confirm(scope: Filter[]): Promise<boolean> {
    await this.#outbox.deliver(this.stores.sessions.unconfirmed(scope));
    // guard: complete-waits
    return this.stores.sessions.unconfirmed(scope).length === 0;
  }

  #view(id: string): Session {
    return this.stores.sessions.view(id, Date.now());
  }
}

const only = (id: string): Filter[] => [['id = ?', id]];
