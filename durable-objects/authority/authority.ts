import type { Agent } from '../../src/contract/agents.ts';
import type { Capability } from '../../src/contract/capabilities.ts';
import type { AuditContext } from '../../src/contract/events.ts';
import type { Grant } from '../../src/contract/grants.ts';
import type { Key } from '../../src/contract/keys.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { ok, refusal, type Result } from '../../src/contract/refusals.ts';
import type { Upstream } from '../../src/contract/tools.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { Actor } from '../directory/parties.ts';
import type { Env } from '../env.ts';
import { Cell } from '../storage/cell.ts';
import type { Outbox } from '../storage/outbox.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { addKey, authenticate, type Identity, requireActor, revokeKey } from './access.ts';
import { Agents, agentView } from './agents.ts';
import { Announcements, type Effect, TOPICS } from './announcements.ts';
import type { Books, By } from './books.ts';
import { type Ceiling, Ceilings } from './ceilings.ts';
import * as decisions from './decisions.ts';
import { grantInFull, grantsPage, grantView } from './grant-views.ts';
import * as granting from './granting.ts';
import { Grants } from './grants.ts';
import { Holds } from './holds.ts';
import { Keys, keyView, type NewKey } from './keys.ts';
import { type PastCall, type Recheck, recheck } from './rechecks.ts';
import * as roster from './roster.ts';
import { AUTHORITY_SCHEMA } from './schema.ts';
import { deleteUpstream, putUpstream } from './upstream-changes.ts';
import { type NewUpstream, type StoredUpstream, Upstreams } from './upstreams.ts';

export interface Admission extends Identity {
  /** A `StoredSnapshot`, as JSON text. */
  snapshot: string;
  revision: number;
}

type AgentChanged = Output<'suspendAgent'>;
type GrantChanged = Output<'revokeGrant'>;

/** The rules of one kind of change. It runs in a transaction, and may refuse. */
type Change<Order, T = void> = (books: Books, order: Order, by: By) => T;

/** A workspace's agents, keys, grants, ceiling and upstreams. Whatever is taken back commits here first, and is then announced. */
export class Authority extends StoredObject {
  readonly #workspace = new Cell<Workspace>(this.db, 'workspace');
  readonly #outbox: Outbox<Effect> = this.openOutbox((effect) =>
    this.#stores.announce.carry(this.objects, effect),
  );
  readonly #stores = {
    agents: new Agents(this.db),
    keys: new Keys(this.db),
    grants: new Grants(this.db),
    ceilings: new Ceilings(this.db),
    holds: new Holds(this.db),
    upstreams: new Upstreams(this.db),
    announce: new Announcements(this.db, this.#outbox),
    journal: this.journal,
  };

  constructor(ctx: DurableObjectState, env: Env) {
    super(ctx, env, {
      name: 'authority',
      schema: AUTHORITY_SCHEMA,
      whenAbsent: refusal('invalid_credential', 'There is no such workspace.'),
    });
  }

  create(workspace: Workspace, key: NewKey, audit: AuditContext): Result<void> {
    return this.establish(null, (nowMs) => {
      this.#workspace.set(workspace);
      addKey({ ...this.#stores, nowMs }, key, { audit });
    });
  }

  getWorkspace(): Result<Workspace> {
    return this.read(() => this.#workspace.require());
  }

  /** Records a refusal that the Worker gave an owner. */
  recordRefusal(...refused: Parameters<Books['journal']['recordRefusal']>): Result<void> {
    return this.decide(null, () => this.journal.recordRefusal(...refused));
  }

  // Admitting and deciding

  authenticate(hash: string): Result<Identity> {
    return this.#look((books) => authenticate(books, hash));
  }

  /** Authenticates an agent's key and takes a snapshot of its grants, at one revision. */
  admit(agent: string, hash: string, grantIds?: string[]): Result<Admission> {
    return this.#look((books) => ({
      ...authenticate(books, hash),
      snapshot: JSON.stringify(decisions.snapshotOf(books, agent, grantIds)),
      revision: books.announce.revision,
    }));
  }

  confirm(attempt: decisions.Attempt): Result<decisions.Confirmation> {
    return this.#write(null, (books) => decisions.confirm(books, attempt));
  }

  release(holdId: string, uses?: number): Result<void> {
    return this.#write(null, (books) => decisions.release(books, holdId, uses));
  }

  reachOf(grantIds: string[], purpose: string): Result<Capability[][]> {
    return this.#look((books) => decisions.reachOf(books, grantIds, purpose));
  }

  recheck(calls: PastCall[]): Result<Recheck[]> {
    return this.#look((books) => calls.map((call) => recheck(books, call)));
  }

  explain(question: Checked<'explain'>): Result<Output<'explain'>> {
    return this.#look((books) => decisions.explain(books, question));
  }

  // Keys

  /** The admin has no key in the workspace, and so is no actor. */
  addKey(key: NewKey, { actor, audit }: { actor: Actor | null; audit: AuditContext }): Result<void> {
    if (actor) return this.#change(addKey, key, { actor, audit });
    return this.#write(audit, (books) => addKey(books, key, { audit }));
  }

  revokeKey(id: string, by: By): Promise<Result<Output<'revokeKey'>>> {
    return this.#announced(TOPICS.key(id), this.#change(revokeKey, id, by), (books, complete) => ({
      key: keyView(books.keys.require(id)),
      complete,
      grants: books.grants.madeUnder(id, books.nowMs),
      agents: books.agents.madeUnder(id),
    }));
  }

  getKey(id: string): Result<Key> {
    return this.#look(({ keys }) => keyView(keys.require(id)));
  }

  listKeys(query: Checked<'listKeys'>): Result<Page<Key>> {
    return this.#look(({ keys }) => keys.list(query));
  }

  // Agents

  async enrol(enrolment: roster.Enrolment, by: By): Promise<Result<roster.Enrolled>> {
    const result = this.#change(roster.enrol, enrolment, by);
    if (result.ok) await this.#outbox.deliverUnder(TOPICS.agent(enrolment.id));
    return result;
  }

  editAgent(change: Checked<'updateAgent'>, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(roster.edit, change, by);
  }

  setSuspended(order: roster.Suspension, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(roster.setSuspended, order, by);
  }

  halt(order: Checked<'haltAgent'>, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(roster.halt, order, by);
  }

  getAgent(id: string): Result<Agent> {
    return this.#look(({ agents, nowMs }) => agentView(agents.require(id), nowMs));
  }

  listAgents(query: Checked<'listAgents'>): Result<Page<Agent>> {
    return this.#look(({ agents, nowMs }) => agents.list(query, nowMs));
  }

  recentAgents(from: string, most: number): Result<string[]> {
    return this.#look(({ keys, nowMs }) => keys.recentAgents(from, most, nowMs));
  }

  // Grants and the ceiling

  issue(request: granting.Issue, by: By): Result<Grant> {
    return this.#change(granting.issue, request, by);
  }

  narrow(change: Checked<'narrowGrant'>, by: By): Promise<Result<GrantChanged>> {
    return this.#changeGrant(granting.narrow, change, by);
  }

  revokeGrant(order: Checked<'revokeGrant'>, by: By): Promise<Result<GrantChanged>> {
    return this.#changeGrant(granting.revoke, order, by);
  }

  getGrant(id: string, viewer?: string): Result<Output<'getGrant'>> {
    return this.#look((books) => grantInFull(books, id, viewer));
  }

  listGrants(query: Checked<'listGrants'>, viewer?: string): Result<Page<Grant>> {
    return this.#look((books) => grantsPage(books, query, viewer));
  }

  getCeiling(): Result<Ceiling> {
    return this.#look(({ ceilings }) => ceilings.current);
  }

  setCeiling(order: Checked<'setCeiling'>, by: By): Promise<Result<Output<'setCeiling'>>> {
    const topic = TOPICS.ceiling;
    return this.#announced(topic, this.#change(granting.setCeiling, order, by), (books, complete) => ({
      capabilities: order.capabilities,
      ...books.announce.progress(topic, complete, books.nowMs),
    }));
  }

  // Upstreams

  putUpstream(upstream: NewUpstream, by: By): Result<Output<'putUpstream'>> {
    return this.#change(putUpstream, upstream, by);
  }

  deleteUpstream(name: string, by: By): Result<boolean> {
    return this.#change(deleteUpstream, name, by);
  }

  listUpstreams(query: Checked<'listUpstreams'>): Result<Page<Upstream>> {
    return this.#look(({ upstreams }) => upstreams.list(query));
  }

  /** With their sealed headers, for the service's own use. Without a name, all of them. */
  readUpstreams(name?: string): Result<StoredUpstream[]> {
    return this.#look(({ upstreams }) => upstreams.all(name));
  }

  protected chores(): Chore[] {
    const { agents, holds } = this.#stores;
    return [
      this.#outbox,
      {
        name: 'spawned agents',
        dueMs: () => agents.nextExpiryMs(),
        run: () => void this.#write(null, roster.haltExpired),
      },
      { name: 'holds', dueMs: () => holds.nextPruneMs(), run: (nowMs) => holds.prune(nowMs) },
    ];
  }

  #look<T>(work: (books: Books) => T): Result<T> {
    return this.read((nowMs) => work({ ...this.#stores, nowMs }));
  }

  #write<T>(audit: AuditContext | null, work: (books: Books) => T): Result<T> {
    return this.decide(audit, (nowMs) => work({ ...this.#stores, nowMs }));
  }

  /** The actor is checked again in the transaction that acts for it. */
  #change<Order, T>(change: Change<Order, T>, order: Order, by: By): Result<T> {
    return this.#write(by.audit, (books) => {
      requireActor(books, by.actor);
      return change(books, order, by);
    });
  }

  /** Tries a topic's announcements now, whichever call queued them, and answers with whether all have arrived. */
  async #announced<T>(
    topic: string,
    change: Result<void>,
    answer: (books: Books, complete: boolean) => T,
  ): Promise<Result<T>> {
    if (!change.ok) return change;
    const complete = await this.#outbox.deliverUnder(topic);
    return ok(answer({ ...this.#stores, nowMs: Date.now() }, complete));
  }

  #changeAgent<Order extends { id: string }>(
    change: Change<Order>,
    order: Order,
    by: By,
  ): Promise<Result<AgentChanged>> {
    return this.#announced(TOPICS.agent(order.id), this.#change(change, order, by), (books, complete) => ({
      agent: agentView(books.agents.require(order.id), books.nowMs),
      complete,
    }));
  }

  #changeGrant<Order extends { id: string }>(
    change: Change<Order>,
    order: Order,
    by: By,
  ): Promise<Result<GrantChanged>> {
    const topic = TOPICS.grant(order.id);
    return this.#announced(topic, this.#change(change, order, by), (books, complete) => ({
      grant: grantView(books, books.grants.require(order.id)),
      ...books.announce.progress(topic, complete, books.nowMs),
    }));
  }
}
