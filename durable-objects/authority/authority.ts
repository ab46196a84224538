import type { Agent } from '../../src/contract/agents.ts';
import type { Capability } from '../../src/contract/capabilities.ts';
import type { AuditContext } from '../../src/contract/events.ts';
import { timeText } from '../../src/contract/fields.ts';
import type { Grant, Withdrawal } from '../../src/contract/grants.ts';
import type { Key } from '../../src/contract/keys.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { ok, refusal, refuse, type Result } from '../../src/contract/refusals.ts';
import type { Upstream } from '../../src/contract/tools.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { Actor } from '../directory/parties.ts';
import type { Env } from '../env.ts';
import { Cell } from '../storage/cell.ts';
import type { Outbox } from '../storage/outbox.ts';
import { toPage } from '../storage/pages.ts';
import type { Chore } from '../storage/schedule.ts';
import { StoredObject } from '../storage/stored-object.ts';
import { addKey, authenticate, type Identity, requireActor, revokeKey } from './access.ts';
import { Agents, agentView } from './agents.ts';
import { Announcements, type Effect, TOPICS } from './announcements.ts';
import type { Books } from './books.ts';
import { type Ceiling, Ceilings } from './ceilings.ts';
import { grantInFull, grantView } from './chains.ts';
import {
  type Attempt,
  confirm,
  type Confirmation,
  explain,
  reachOf,
  release,
  snapshotOf,
} from './decisions.ts';
import * as granting from './granting.ts';
import { Grants } from './grants.ts';
import { Holds } from './holds.ts';
import { Keys, keyView, type NewKey } from './keys.ts';
import { type PastCall, type Recheck, recheck } from './rechecks.ts';
import * as roster from './roster.ts';
import { AUTHORITY_SCHEMA } from './schema.ts';
import { type NewUpstream, type StoredUpstream, Upstreams, upstreamView } from './upstreams.ts';

/** Who asks for a change, and how it is to be recorded. */
export interface By {
  actor: Actor;
  audit: AuditContext;
}

export interface Admission extends Identity {
  /** A `StoredSnapshot`, as JSON text. */
  snapshot: string;
  revision: number;
}

type AgentChanged = Output<'suspendAgent'>;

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
      addKey({ ...this.#stores, nowMs }, key, audit);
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
      snapshot: JSON.stringify(snapshotOf(books, agent, grantIds)),
      revision: books.announce.revision,
    }));
  }

  confirm(attempt: Attempt): Result<Confirmation> {
    return this.#write(null, (books) => confirm(books, attempt));
  }

  release(holdId: string, uses?: number): Result<void> {
    return this.#write(null, (books) => release(books, holdId, uses));
  }

  reachOf(grantIds: string[], purpose: string): Result<Capability[][]> {
    return this.#look((books) => reachOf(books, grantIds, purpose));
  }

  recheck(calls: PastCall[]): Result<Recheck[]> {
    return this.#look((books) => calls.map((call) => recheck(books, call)));
  }

  explain(question: Checked<'explain'>): Result<Output<'explain'>> {
    return this.#look((books) => explain(books, question));
  }

  // Keys

  /** The admin has no key in the workspace, and so is no actor. */
  addKey(key: NewKey, { actor, audit }: Omit<By, 'actor'> & { actor: Actor | null }): Result<void> {
    const add = (books: Books): void => addKey(books, key, audit);
    return actor ? this.#change({ actor, audit }, add) : this.#write(audit, add);
  }

  revokeKey(id: string, by: By): Promise<Result<Output<'revokeKey'>>> {
    return this.#announced(
      TOPICS.key(id),
      this.#change(by, (books) => revokeKey(books, id, by.audit)),
      (books, complete) => ({
        key: keyView(books.keys.require(id)),
        complete,
        grants: books.grants.madeUnder(id, books.nowMs),
        agents: books.agents.madeUnder(id),
      }),
    );
  }

  getKey(id: string): Result<Key> {
    return this.#look(({ keys }) => keyView(keys.require(id)));
  }

  listKeys(query: Checked<'listKeys'>): Result<Page<Key>> {
    return this.#look(({ keys }) => keys.list(query));
  }

  // Agents

  async enrol(enrolment: roster.Enrolment, by: By): Promise<Result<Agent & { grants: Grant[] }>> {
    const result = this.#change(by, (books) => {
      const [agent, grants] = roster.enrol(books, by.actor, enrolment, by.audit);
      return { ...agentView(agent, books.nowMs), grants: grants.map((grant) => grantView(books, grant)) };
    });
    if (result.ok) await this.#outbox.deliverUnder(TOPICS.agent(enrolment.id));
    return result;
  }

  editAgent(change: Checked<'updateAgent'>, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(change.id, by, (books) => roster.edit(books, change, by.audit));
  }

  setSuspended(order: Checked<'suspendAgent'>, suspended: boolean, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(order.id, by, (books) => roster.setSuspended(books, order, suspended, by.audit));
  }

  halt(order: Checked<'haltAgent'>, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(order.id, by, (books) => roster.halt(books, by.actor, order, by.audit));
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
    return this.#change(by, (books) => grantView(books, granting.issue(books, by.actor, request, by.audit)));
  }

  narrow(change: Checked<'narrowGrant'>, by: By): Promise<Result<Output<'narrowGrant'>>> {
    return this.#changeGrant(change.id, by, (books) => granting.narrow(books, by.actor, change, by.audit));
  }

  revokeGrant(order: Checked<'revokeGrant'>, by: By): Promise<Result<Output<'revokeGrant'>>> {
    return this.#changeGrant(order.id, by, (books) => granting.revoke(books, by.actor, order, by.audit));
  }

  /** A `viewer` is an agent, which sees only what it holds or issued. */
  getGrant(id: string, viewer?: string): Result<Output<'getGrant'>> {
    return this.#look((books) => {
      const grant = books.grants.require(id);
      if (viewer && viewer !== grant.subject && viewer !== grant.issuer)
        refuse('not_found', 'There is no such grant.');
      return grantInFull(books, grant, !viewer);
    });
  }

  listGrants(query: Checked<'listGrants'>, viewer?: string): Result<Page<Grant>> {
    return this.#look((books) =>
      toPage(
        books.grants.page(query, viewer, books.nowMs),
        query.limit,
        (grant) => grant.n,
        (grant) => grantView(books, grant),
      ),
    );
  }

  getCeiling(): Result<Ceiling> {
    return this.#look(({ ceilings }) => ceilings.current);
  }

  setCeiling(
    { capabilities, closeTurns }: Checked<'setCeiling'>,
    by: By,
  ): Promise<Result<Output<'setCeiling'>>> {
    const result = this.#change(by, (books) =>
      granting.setCeiling(books, capabilities, closeTurns, by.audit),
    );
    return this.#announced(TOPICS.ceiling, result, (books, complete) => ({
      capabilities,
      ...withdrawal(books, TOPICS.ceiling, complete),
    }));
  }

  // Upstreams

  putUpstream(upstream: NewUpstream, by: By): Result<Output<'putUpstream'>> {
    return this.#change(by, ({ upstreams, journal, nowMs }) => {
      const { name, trust, cost } = upstream;
      const created = !upstreams.find(name);
      journal.record(by.audit, { resource: `tools/${name}`, details: { created, trust, cost } });
      return { ...upstreamView(upstreams.put(upstream, nowMs)), created };
    });
  }

  deleteUpstream(name: string, by: By): Result<boolean> {
    return this.#change(by, ({ upstreams, journal }) => {
      journal.record(by.audit, { resource: `tools/${name}` });
      return upstreams.remove(name);
    });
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
  #change<T>({ actor, audit }: By, work: (books: Books) => T): Result<T> {
    return this.#write(audit, (books) => {
      requireActor(books, actor);
      return work(books);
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

  #changeAgent(id: string, by: By, work: (books: Books) => void): Promise<Result<AgentChanged>> {
    return this.#announced(TOPICS.agent(id), this.#change(by, work), ({ agents, nowMs }, complete) => ({
      agent: agentView(agents.require(id), nowMs),
      complete,
    }));
  }

  #changeGrant(id: string, by: By, work: (books: Books) => void): Promise<Result<Output<'revokeGrant'>>> {
    const topic = TOPICS.grant(id);
    return this.#announced(topic, this.#change(by, work), (books, complete) => ({
      grant: grantView(books, books.grants.require(id)),
      ...withdrawal(books, topic, complete),
    }));
  }
}

const withdrawal = ({ announce, nowMs }: Books, topic: string, complete: boolean): Withdrawal => ({
  complete,
  effectiveBy: timeText(announce.effectiveMs(topic, complete, nowMs)),
});
