import type { PlacedRule } from '../../src/authority/rules.ts';
import type { Agent } from '../../src/contract/agents.ts';
import type { AuditContext } from '../../src/contract/audit-context.ts';
import type { Capability } from '../../src/contract/capabilities.ts';
import type { Grant } from '../../src/contract/grants.ts';
import type { Key } from '../../src/contract/keys.ts';
import type { Page } from '../../src/contract/operation.ts';
import type { Checked, Output } from '../../src/contract/operations.ts';
import { ok, type Refusal, type Result } from '../../src/contract/refusals.ts';
import type { Upstream } from '../../src/contract/upstreams.ts';
import type { Workspace } from '../../src/contract/workspaces.ts';
import type { Protected } from '../../src/upstream/login/bearer.ts';
import type { Endpoint } from '../../src/upstream/talk.ts';
import type { Subscription } from '../../src/webhooks/subscription.ts';
import type { Actor } from '../directory/protocol.ts';
import type { Served } from '../remote.ts';
import { Cell } from '../storage/cell.ts';
import { EVEN_IF_EMPTY } from '../storage/stored-object.ts';
import { addKey, authenticate, requireActor } from './access.ts';
import * as agentChanges from './agent-changes.ts';
import { agentView } from './agents.ts';
import { TOPICS } from './announcements.ts';
import type { Change } from './announcing.ts';
import { decide } from './approval-changes.ts';
import { approvalRecord } from './approvals.ts';
import { bypassesOf } from './bypasses.ts';
import type { Ceiling } from './ceilings.ts';
import { CleaningUp } from './cleaning-up.ts';
import { confirm, release } from './confirming.ts';
import * as connections from './connections.ts';
import * as decisions from './decisions.ts';
import * as grantChanges from './grant-changes.ts';
import { grantInFull, grantsPage, grantView, heldFlowCeiling } from './grant-views.ts';
import { findMade, keyRevoke, revokeKey } from './key-revokes.ts';
import { keyView } from './keys.ts';
import { bindSecret, noteSignIn } from './logins.ts';
import type {
  Admission,
  AgentChanged,
  ApprovalRecord,
  Attempt,
  AuthorityProtocol,
  By,
  Bypass,
  Confirmation,
  Consent,
  Decision,
  Explained,
  Unconfirmed,
  Enrolled,
  Enrolment,
  Identity,
  Issue,
  Joining,
  KeyRevoke,
  KnownRun,
  MadeHere,
  NewConnection,
  NewKey,
  NewUpstream,
  NewWebhook,
  PastCall,
  Pin,
  PinInFull,
  Pinnable,
  Recheck,
  StopOrder,
  StopOutcome,
  StoredUpstream,
  Suspension,
  UpstreamReport,
  WebhookChange,
} from './protocol.ts';
import { grantedUntil, recheck } from './rechecks.ts';
import * as runChanges from './run-changes.ts';
import type { Stores } from './stores.ts';
import * as upstreamChanges from './upstream-changes.ts';
import { upstreamCopy } from './upstream-users.ts';
import * as webhookChanges from './webhook-changes.ts';
import { WEBHOOKS_TOPIC } from './webhooks.ts';

type GrantChanged = Output<'revokeGrant'>;

const asChanged = <Changed>(_stores: Stores, _complete: boolean, changed: Changed): Changed => changed;

/** A workspace's agents, keys, grants, ceiling and upstreams. Whatever is taken back commits here first, and is then announced. */
export class Authority extends CleaningUp implements Served<AuthorityProtocol> {
  readonly #workspace = new Cell<Workspace>(this.db, 'workspace');

  create(workspace: Workspace, key: NewKey, audit: AuditContext): Result<void> {
    return this.transaction(EVEN_IF_EMPTY, (stores) => {
      this.#workspace.set(workspace);
      addKey(stores, key, { audit });
    });
  }

  getWorkspace(): Result<Workspace> {
    return this.read(() => this.#workspace.require());
  }

  recordRefusal(audit: AuditContext, error: Refusal): Result<void> {
    return this.transaction(({ journal }) => journal.recordRefusal(audit, error));
  }

  // Admitting and deciding

  authenticate(hash: string, runId?: string, worker?: { checksRoles: true }): Result<Identity> {
    return this.read((stores) => authenticate(stores, hash, runId, worker?.checksRoles));
  }

  admit(agent: string, hash: string, grantIds?: string[], joining?: Joining): Result<Admission> {
    const admit = (stores: Stores): Admission => {
      const identity = authenticate(stores, hash);
      return {
        ...identity,
        runId: joining ? runChanges.join(stores, agent, identity, joining) : identity.runId,
        snapshot: JSON.stringify(decisions.snapshotOf(stores, agent, grantIds)),
        revision: stores.announce.revision,
      };
    };
    return joining ? this.transaction(admit) : this.read(admit);
  }

  confirm(attempt: Attempt): Result<Confirmation | Unconfirmed> {
    return this.transaction((stores) => confirm(stores, attempt));
  }

  release(holdId: string, uses?: number): Result<void> {
    return this.transaction((stores) => release(stores, holdId, uses));
  }

  reachOf(grantIds: string[], purpose: string): Result<Capability[][]> {
    return this.read((stores) => decisions.reachOf(stores, grantIds, purpose));
  }

  recheck(calls: PastCall[]): Result<Recheck[]> {
    return this.read((stores) => calls.map((call) => recheck(stores, call)));
  }

  explain(question: Checked<'explain'>): Result<Explained> {
    return this.read((stores) => decisions.explain(stores, question));
  }

  findToolRules(grantIds: string[]): Result<PlacedRule[][]> {
    return this.read((stores) => decisions.toolRulesOf(stores, grantIds));
  }

  findBypasses(grantId: string): Result<Bypass[]> {
    return this.read((stores) => bypassesOf(stores, grantId));
  }

  // Approvals

  async getApproval(id: string, viewer: string | undefined, waitMs: number): Promise<Result<ApprovalRecord>> {
    const look = (): Result<ApprovalRecord> =>
      this.read(({ approvals, nowMs }) => approvalRecord(approvals.require(id, nowMs, viewer)));
    const found = look();
    if (!found.ok || found.value.status !== 'pending' || waitMs <= 0) return found;
    await this.stores.approvals.waiters.wait(waitMs, id);
    return look();
  }

  listApprovals(
    query: Checked<'listApprovals'>,
    viewer?: string,
  ): Result<ReturnType<AuthorityProtocol['listApprovals']>> {
    return this.read(({ approvals, nowMs }) => ({
      ...approvals.page(query, viewer, nowMs),
      pending: approvals.countPending(['agent = ?', viewer ?? query.agent], nowMs),
    }));
  }

  decideApproval(order: Decision, by: By): Result<ApprovalRecord> {
    return this.change(decide, order, by);
  }

  // Keys

  addKey(key: NewKey, { actor, audit }: { actor: Actor | null; audit: AuditContext }): Result<Key> {
    if (actor) return this.change(addKey, key, { actor, audit });
    return this.transaction({ audit }, (stores) => addKey(stores, key, { audit }));
  }

  revokeKey(id: string, by: By, cascade = false): Promise<Result<KeyRevoke>> {
    const revoked = this.change(revokeKey, { id, cascade }, by);
    return this.announced(revoked.ok ? revoked.value : [], revoked, (stores, complete, topics) =>
      keyRevoke(stores, id, complete, topics),
    );
  }

  findMade(id: string): Result<MadeHere> {
    return this.read((stores) => findMade(stores, id));
  }

  findKey(hash: string): Result<Key | null> {
    return this.read(({ keys, nowMs }) => {
      const key = keys.byHash(hash);
      return key ? keyView(key, nowMs) : null;
    });
  }

  getKey(id: string): Result<Key> {
    return this.read(({ keys, nowMs }) => keyView(keys.require(id), nowMs));
  }

  listKeys(query: Checked<'listKeys'>): Result<Page<Key>> {
    return this.read(({ keys, nowMs }) => keys.list(query, nowMs));
  }

  // Connections

  findConnectionLineages(keyId: string): Result<string[]> {
    return this.read((stores) => connections.lineages(stores, keyId));
  }

  allowConnection(consent: Consent, audit: AuditContext): Result<void> {
    return this.transaction({ audit }, (stores) => connections.allow(stores, consent, audit));
  }

  addConnection(consent: Consent, key: NewConnection): Promise<Result<number | null>> {
    const added = this.transaction((stores) => connections.add(stores, consent, key));
    return this.announced(connections.topicOf(added), added, (_, _complete, { expiresMs }) => expiresMs);
  }

  refreshConnection(hash: string, serial: number): Promise<Result<number | null>> {
    const renewed = this.transaction((stores) => connections.refresh(stores, hash, serial));
    return this.announced(connections.topicOf(renewed), renewed, (_, _complete, { expiresMs }) => expiresMs);
  }

  endConnection(hash: string): Promise<Result<boolean>> {
    const ended = this.transaction((stores) => connections.revoke(stores, hash));
    return this.announced(connections.topicOf(ended), ended, (_, complete) => complete);
  }

  // Agents

  async enrol(enrolment: Enrolment, by: By): Promise<Result<Enrolled>> {
    const result = this.change(agentChanges.enrol, enrolment, by);
    if (result.ok) await this.outbox.deliverUnder(TOPICS.agent(enrolment.id));
    return result;
  }

  editAgent(change: Checked<'updateAgent'>, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(agentChanges.edit, change, by);
  }

  setSuspended(order: Suspension, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(agentChanges.setSuspended, order, by);
  }

  halt(order: Checked<'haltAgent'>, by: By): Promise<Result<AgentChanged>> {
    return this.#changeAgent(agentChanges.halt, order, by);
  }

  getAgent(id: string): Result<Agent> {
    return this.read(({ agents, nowMs }) => agentView(agents.require(id), nowMs));
  }

  listAgents(query: Checked<'listAgents'>): Result<Page<Agent>> {
    return this.read(({ agents, nowMs }) => agents.list(query, nowMs));
  }

  recentAgents(from: string, most: number): Result<string[]> {
    return this.read(({ keys, nowMs }) => keys.recentAgents(from, most, nowMs));
  }

  // Grants and the ceiling

  issue(request: Issue, by: By): Result<Grant> {
    return this.change(grantChanges.issue, request, by);
  }

  narrow(change: Checked<'narrowGrant'>, by: By): Promise<Result<GrantChanged>> {
    return this.#changeGrant(grantChanges.narrow, change, by);
  }

  revokeGrant(order: Checked<'revokeGrant'>, by: By): Promise<Result<GrantChanged>> {
    return this.#changeGrant(grantChanges.revoke, order, by);
  }

  getGrant(id: string, viewer?: string): Result<Output<'getGrant'>> {
    return this.read((stores) => grantInFull(stores, id, viewer));
  }

  listGrants(query: Checked<'listGrants'>, viewer?: string): Result<Page<Grant>> {
    return this.read((stores) => grantsPage(stores, query, viewer));
  }

  findGrantTree(id: string): Result<string[]> {
    return this.read(({ grants }) => grants.treeOf(id));
  }

  findFlowCeiling(agent: string, sinceMs: number): Result<boolean> {
    return this.read((stores) => heldFlowCeiling(stores, agent, sinceMs));
  }

  getCeiling(): Result<Ceiling> {
    return this.read(({ ceilings }) => ceilings.current);
  }

  setCeiling(order: Checked<'setCeiling'>, by: By): Promise<Result<Output<'setCeiling'>>> {
    const topic = TOPICS.ceiling;
    return this.announced(topic, this.change(grantChanges.setCeiling, order, by), (stores, complete) => ({
      capabilities: order.capabilities,
      ...stores.announce.progress(topic, complete, stores.nowMs),
    }));
  }

  // Runs

  findRuns(ids: string[]): Result<KnownRun[]> {
    return this.read((stores) => runChanges.describeRuns(stores, ids));
  }

  async stopRun(
    order: StopOrder,
    { actor, audit }: { actor: Actor | null; audit: AuditContext },
  ): Promise<Result<StopOutcome>> {
    const stop = this.transaction({ audit }, (stores) => {
      if (actor) requireActor(stores, actor);
      return runChanges.stopRun(stores, order, audit);
    });
    return stop.ok ? ok(await this.finishStop(stop.value)) : stop;
  }

  async findStop(runId: string): Promise<Result<StopOutcome>> {
    const plan = this.read((stores) => runChanges.planStop(stores, runId));
    if (!plan.ok) return plan;
    return ok(
      await (this.stores.runs.isStopped(runId) ? this.finishStop(plan.value) : this.previewStop(plan.value)),
    );
  }

  async restartKey(id: string, runId: string, by: By): Promise<Result<Output<'restartKey'>>> {
    const stop = this.change(runChanges.restartKey, { id, runId }, by);
    if (!stop.ok) return stop;
    const { complete } = await this.finishStop(stop.value);
    return ok({
      ...keyView(this.stores.keys.require(id), Date.now()),
      stoppedRunId: stop.value.id,
      complete,
    });
  }

  // Upstreams

  async putUpstream(
    upstream: NewUpstream,
    by: By,
    offered: Pinnable[] = [],
  ): Promise<Result<Output<'putUpstream'>>> {
    const put = this.change(upstreamChanges.putUpstream, [upstream, offered], by);
    if (put.ok) await this.outbox.deliverUnder(TOPICS.upstream(upstream.name));
    return put;
  }

  deleteUpstream(
    name: string,
    by: By,
    cancel?: boolean,
  ): Promise<Result<Output<'deleteUpstream'> | boolean>> {
    const topic = TOPICS.upstream(name);
    const removal = this.change(upstreamChanges.deleteUpstream, { name, cancel: cancel ?? false }, by);
    return this.announced(topic, removal, ({ announce }, complete, deleted) =>
      cancel === undefined ? deleted : { name, deleted, complete, calls: announce.countStopped(topic) },
    );
  }

  listUpstreams(query: Checked<'listUpstreams'>): Result<Page<Upstream>> {
    return this.read(({ upstreams }) => upstreams.list(query));
  }

  readUpstreams(name?: string): Result<StoredUpstream[]> {
    return this.read(({ upstreams, announce: { revision } }) =>
      upstreams.all(name).map((each) => ({ ...each, revision })),
    );
  }

  findUpstreamCopy(agent: string, name: string): Result<StoredUpstream | null> {
    return this.read((stores) => upstreamCopy(stores, agent, name));
  }

  findEndpoint(upstreamId: string, owedMs: number): Result<Endpoint | null> {
    return this.read(({ upstreams }) => upstreams.endpoint(upstreamId, owedMs));
  }

  findGrantedUntil(agent: string, names: string[]): Result<Map<string, number>> {
    return this.read((stores) => grantedUntil(stores, agent, names));
  }

  noteUpstream(upstream: Pick<StoredUpstream, 'name' | 'updatedAt'>, report: UpstreamReport): Result<void> {
    return this.transaction((stores) => upstreamChanges.noteUpstream(stores, upstream, report));
  }

  findList(name: string, digest: string): Result<ArrayBuffer | null> {
    return this.read(({ upstreams }) => upstreams.findList(name, digest));
  }

  bindSecret(upstream: Protected, issuer: string): Result<string> {
    return this.transaction((stores) => bindSecret(stores, upstream, issuer));
  }

  noteSignIn(upstream: Protected, issuer: string, by: By): Promise<Result<void>> {
    return this.announced(
      TOPICS.upstream(upstream.name),
      this.change(noteSignIn, [upstream, issuer], by),
      () => undefined,
    );
  }

  listPins(name: string): Result<Pin[]> {
    return this.read(({ pins }) => pins.of(name));
  }

  listPinsInFull(name: string): Result<PinInFull[]> {
    return this.read(({ pins }) => pins.inFull(name));
  }

  noteOffered(name: string, offered: Pinnable[], gone: string[], updatedAt?: string): Result<void> {
    return this.transaction((stores) => upstreamChanges.noteOffered(stores, name, offered, gone, updatedAt));
  }

  accept(name: string, accepted: Pinnable[], by: By): Result<void> {
    return this.change(upstreamChanges.accept, [name, accepted], by);
  }

  // Webhooks

  createWebhook(webhook: NewWebhook, by: By): Promise<Result<Subscription>> {
    return this.announced(WEBHOOKS_TOPIC, this.change(webhookChanges.create, webhook, by), asChanged);
  }

  updateWebhook(change: WebhookChange, by: By): Promise<Result<Subscription>> {
    return this.announced(WEBHOOKS_TOPIC, this.change(webhookChanges.update, change, by), asChanged);
  }

  deleteWebhook(id: string, by: By): Promise<Result<Output<'deleteWebhook'>>> {
    const removal = this.change(webhookChanges.remove, id, by);
    return this.announced(WEBHOOKS_TOPIC, removal, (_, complete, deleted) => ({ id, deleted, complete }));
  }

  beginWebhookTest(id: string, by: By): Result<Subscription> {
    return this.change(webhookChanges.beginTest, id, by);
  }

  getWebhook(id: string): Result<Subscription> {
    return this.read(({ webhooks }) => webhooks.require(id));
  }

  listWebhooks(query: Checked<'listWebhooks'>): Result<Page<Subscription>> {
    return this.read(({ webhooks }) => webhooks.list(query));
  }

  #changeAgent<Order extends { id: string }>(
    change: Change<Order>,
    order: Order,
    by: By,
  ): Promise<Result<AgentChanged>> {
    return this.announced(TOPICS.agent(order.id), this.change(change, order, by), (stores, complete) => ({
      agent: agentView(stores.agents.require(order.id), stores.nowMs),
      complete,
      calls: stores.announce.countStopped(TOPICS.agent(order.id)),
    }));
  }

  #changeGrant<Order extends { id: string }>(
    change: Change<Order>,
    order: Order,
    by: By,
  ): Promise<Result<GrantChanged>> {
    const topic = TOPICS.grant(order.id);
    return this.announced(topic, this.change(change, order, by), (stores, complete) => ({
      grant: grantView(stores, stores.grants.require(order.id)),
      ...stores.announce.progress(topic, complete, stores.nowMs),
    }));
  }
}
