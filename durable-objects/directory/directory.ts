import type { AuditContext } from '../../src/contract/events.ts';
import { type Page, type PageQuery, refuseField } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { asFailure, failure, ok, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Bar, Collaboration, Session, Tally } from '../../src/contract/sessions.ts';
import { type Charter, routeRefusal } from '../../src/transport/lease.ts';
import type { Party } from '../../src/transport/party.ts';
import type { Env } from '../env.ts';
import type { Report } from '../session/session.ts';
import { either, type Filter, inFamily } from '../storage/pages.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { Bars, type Pair } from './bars.ts';
import type { Books } from './books.ts';
import { Collaborations, collaborationView } from './collaborations.ts';
import * as ending from './ending.ts';
import { approve, open, type Opening, renew } from './opening.ts';
import { type Actor, Parties } from './parties.ts';
import { DIRECTORY_SCHEMA } from './schema.ts';
import { ENDED, Sessions } from './sessions.ts';

/** An actor's decision about one session or collaboration. */
export interface Order {
  id: string;
  actor: Actor;
  reason?: string;
  audit: AuditContext;
}

/** How many sessions that turn out to have ended one call will look past. */
const OPEN_TRIES = 8;
const ALSO_ENDED_LISTED = 100;

/** A workspace's sessions, collaborations and barred pairs. Sessions are born here, and owners end them here first. */
export class Directory extends StoredObject {
  readonly #outbox = this.openOutbox<Charter>(async (charter) => {
    const report = await this.objects.session(charter.id).sync(charter);
    return () => this.#sessions.takeReport(report);
  });
  readonly #sessions: Sessions = new Sessions(this.db, this.#outbox);
  readonly #parties = new Parties(this.db);
  readonly #bars = new Bars(this.db);
  readonly #collaborations = new Collaborations(this.db);

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'directory',
      schema: DIRECTORY_SCHEMA,
      whenAbsent: refusal('unavailable', 'The workspace is still being set up.'),
    });
  }

  /** Called once, as the workspace is created. */
  create(): Result<void> {
    return this.establish(null, () => undefined);
  }

  async open(opening: Opening, audit: AuditContext): Promise<Result<Output<'openSession'>>> {
    for (let tries = 0; tries < OPEN_TRIES; tries++) {
      const opened = this.#decide(audit, (books) => open(books, opening, audit));
      if (!opened.ok) return opened;
      const created = opened.value === opening.id;
      // A session may have expired or moved since it last reported, and it is the judge of that.
      const session = await this.refresh(opened.value);
      if (!session.ok) return session;
      if (created || !this.#sessions.require(opened.value).ending) return ok({ ...session.value, created });
    }
    return failure(refusal('unavailable', "The pair's sessions are ending faster than one can be opened."));
  }

  /** A session as it says it stands, or failing that as it was last known. */
  async refresh(id: string): Promise<Result<Session>> {
    const known = this.read(() => this.#sessions.require(id));
    if (!known.ok) return known;
    const scope = only(id);
    if (this.#sessions.unconfirmed(scope).length > 0) await this.#confirm(scope);
    else
      await this.objects
        .session(id)
        .report()
        .then((report) => this.takeReport(report), asFailure);
    return ok(this.#view(id));
  }

  approve({ id, ...order }: Order): Promise<Result<Output<'approveSession'>>> {
    return this.#amend(id, order, (books) => approve(books, id, order.audit));
  }

  renew({ id, ...order }: Order, expiresMs: number): Promise<Result<Output<'renewSession'>>> {
    return this.#amend(id, order, (books) => renew(books, id, expiresMs, order.audit));
  }

  async revoke({ id, reason, ...order }: Order): Promise<Result<Output<'revokeSession'>>> {
    const pair = this.#obey(order, (books) => ending.revoke(books, id, reason, order.audit));
    if (!pair.ok) return pair;
    const complete = await this.#confirm([ENDED, ...ending.underBar(pair.value)]);
    const others = this.#sessions.ids(['ended_by = ?1 AND id != ?1', id]).slice(0, ALSO_ENDED_LISTED);
    const session = this.#view(id);
    return ok({ session, complete, ...session.tally, alsoEnded: others.map((other) => this.#view(other)) });
  }

  async close({ id, reason, ...order }: Order, agent: string): Promise<Result<Output<'closeSession'>>> {
    const closed = this.#obey(order, (books) => ending.close(books, id, agent, reason, order.audit));
    if (!closed.ok) return closed;
    const complete = await this.#confirm(only(id));
    const session = this.#view(id);
    return ok({ session, complete, ...session.tally });
  }

  createCollaboration(
    { id, ...order }: Order,
    name: string,
    expiresMs: number | null,
  ): Result<Collaboration> {
    return this.#obey(order, ({ collaborations, nowMs }) => {
      if (expiresMs !== null && expiresMs <= nowMs) refuseField('expiresAt', 'must be in the future');
      collaborations.add({ id, name, status: 'active', createdMs: nowMs, expiresMs });
      this.journal.record(order.audit, { details: { collaborationId: id } });
      return collaborationView(collaborations.require(id));
    });
  }

  async revokeCollaboration({ id, reason, ...order }: Order): Promise<Result<Output<'revokeCollaboration'>>> {
    const revoked = this.#obey(order, (books) => ending.revokeCollaboration(books, id, reason, order.audit));
    if (!revoked.ok) return revoked;
    const complete = await this.#confirm([ending.concernedBy(id)]);
    const collaboration = collaborationView(this.#collaborations.require(id));
    return ok({ collaboration, complete, ...this.#sessions.sum(['ended_by = ?', id]) });
  }

  updateParty(party: Party): Result<void> {
    return this.establish(null, (nowMs) => ending.updateParty(this.#books(nowMs), party));
  }

  /** Whether every session of an agent and of what it spawned has caught up, and what halting them stopped. */
  async confirmFamily(agent: string): Promise<Result<Tally & { complete: boolean }>> {
    const complete = await this.#confirm([either(inFamily('sender', agent), inFamily('recipient', agent))]);
    return ok({ complete, ...this.#sessions.sum(inFamily('ended_by', ending.haltOf(agent))) });
  }

  revokeKey(keyId: string): Result<void> {
    return this.establish(null, () => this.#parties.revokeKey(keyId));
  }

  takeReport(report: Report): Result<void> {
    return this.decide(null, () => this.#sessions.takeReport(report));
  }

  listSessions(query: Checked<'listSessions'>, party?: string): Result<Page<Session>> {
    return this.#decide(null, ({ nowMs }) => this.#sessions.list(query, party, nowMs));
  }

  /** The sessions in which a send by name may have been accepted: the one it would use now, and the newest. */
  recentSessions({ from, to }: Pair): Result<string[]> {
    return this.read(() => [
      ...new Set([this.#sessions.best(from, to) ?? [], this.#sessions.newest(from, to)].flat()),
    ]);
  }

  listBars(query: PageQuery): Result<Page<Bar>> {
    return this.#decide(null, () => this.#bars.list(query));
  }

  listCollaborations(query: PageQuery): Result<Page<Collaboration>> {
    return this.#decide(null, () => this.#collaborations.list(query));
  }

  getCollaboration(id: string): Result<Collaboration> {
    return this.#decide(null, () => collaborationView(this.#collaborations.require(id)));
  }

  protected chores(): Chore[] {
    return [
      this.#outbox,
      { name: 'collaborations', dueMs: () => this.#collaborations.nextExpiryMs(), run: () => this.#expire() },
    ];
  }

  #books(nowMs: number): Books {
    const { journal } = this;
    return {
      parties: this.#parties,
      sessions: this.#sessions,
      bars: this.#bars,
      collaborations: this.#collaborations,
      journal,
      nowMs,
    };
  }

  #expire(): void {
    this.commit((nowMs) => ending.expireCollaborations(this.#books(nowMs)));
  }

  /** Expiries commit first and by themselves, so that a refusal does not roll them back. */
  #decide<T>(audit: AuditContext | null, work: (books: Books) => T): Result<T> {
    if (this.db.exists && (this.#collaborations.nextExpiryMs() ?? Infinity) <= Date.now()) this.#expire();
    return this.decide(audit, (nowMs) => work(this.#books(nowMs)));
  }

  #obey<T>({ actor, audit }: Omit<Order, 'id'>, work: (books: Books) => T): Result<T> {
    return this.#decide(audit, (books) => {
      books.parties.requireActor(actor, books.nowMs);
      return work(books);
    });
  }

  async #amend(
    id: string,
    order: Omit<Order, 'id'>,
    work: (books: Books) => void,
  ): Promise<Result<Session & { complete: boolean }>> {
    const amended = this.#obey(order, work);
    if (!amended.ok) return amended;
    const complete = await this.#confirm(only(id));
    // The session may have found that it had expired before the change reached it.
    const { ending: end } = this.#sessions.require(id);
    return end ? failure(routeRefusal(end.way, { sessionId: id })) : ok({ ...this.#view(id), complete });
  }

  /** Tries the scope's undelivered charters now, whichever call queued them, and says whether none is left. */
  async #confirm(scope: Filter[]): Promise<boolean> {
    await this.#outbox.deliver(this.#sessions.unconfirmed(scope));
    // guard: complete-waits
    return this.#sessions.unconfirmed(scope).length === 0;
  }

  #view(id: string): Session {
    return this.#sessions.view(id, Date.now());
  }
}

const only = (id: string): Filter[] => [['id = ?', id]];
