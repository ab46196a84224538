import { millis, spawnLine } from '../../src/contract/fields.ts';
import { LIMITS } from '../../src/contract/limits.ts';
import { refuseField } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { isGone } from '../../src/transport/party.ts';
import { CLEANED_AFTER_MS } from '../storage/ended.ts';
import { agentView, type StoredAgent } from './agents.ts';
import { bySubject, TOPICS } from './announcements.ts';
import { issue } from './grant-changes.ts';
import { type Holding, LONGEST_CALL_MS } from './grants.ts';
import type { By, Enrolled, Enrolment, Suspension } from './protocol.ts';
import type { Stores } from './stores.ts';

/** Creates an agent with its first key and its grants, all or none. */
export function enrol(stores: Stores, enrolment: Enrolment, by: By): Enrolled {
  const { actor, audit } = by;
  const { agents, keys, announce, journal, nowMs } = stores;
  const { id, key, description = null } = enrolment;
  const spawner = actor.agent === null ? undefined : agents.require(actor.agent);
  if (!keys.byHash(key.hash)) {
    if (spawner) stores.counts.add('agents', id);
    const agent = agents.add({
      id,
      description,
      // Otherwise an agent whose callers need an owner's approval could spawn one whose callers do not.
      approval: spawner?.approval === 'owner' ? 'owner' : (enrolment.approval ?? 'auto'),
      spawnedBy: actor.agent,
      madeUnder: actor.keyId,
      ancestry: JSON.stringify(enrolment.ancestry),
      runId: actor.runId ?? null,
      createdMs: nowMs,
      expiresMs: spawner ? lifeOfSpawn(stores, spawner, enrolment) : null,
    });
    keys.add({ ...key, agent: id, label: null, device: null }, actor.keyId, nowMs);
    announce.standing(agent, ['directory']);
    journal.record(audit, { details: { subject: id, createdKeyId: key.id } });
  }
  const grants = enrolment.grants.map((grant) => issue(stores, grant, by));
  return { ...agentView(agents.require(id), nowMs), grants };
}

function lifeOfSpawn({ agents, nowMs }: Stores, spawner: StoredAgent, { id, ttlSeconds }: Enrolment): number {
  const [founder = id, ...generations] = spawnLine(id);
  if (id.length > LIMITS.agentIdChars)
    refuseField('id', `with its spawner's, must be ${LIMITS.agentIdChars} characters at most`);
  if (generations.length > LIMITS.ancestryDepth)
    refuse('limit_reached', `Spawning may go ${LIMITS.ancestryDepth} generations deep.`);
  if (agents.countSpawned(founder) >= LIMITS.spawnedPerAgent) {
    refuse(
      'limit_reached',
      `${founder} and its descendants already have ${LIMITS.spawnedPerAgent} live spawned agents.`,
    );
  }
  // A spawned agent never outlives its spawner.
  return Math.min(nowMs + millis(ttlSeconds ?? LIMITS.spawnSeconds.default), spawner.expiresMs ?? Infinity);
}

function requireChangeable({ agents, nowMs }: Stores, id: string): StoredAgent {
  const agent = agents.require(id);
  return isGone(agent, nowMs)
    ? refuse('conflict', `The agent ${id} was halted, and that is permanent.`)
    : agent;
}

export function edit(stores: Stores, change: Checked<'updateAgent'>, { audit }: By): void {
  const before = requireChangeable(stores, change.id);
  const { description = before.description, approval = before.approval } = change;
  const agent = { ...before, description, approval };
  stores.agents.update(agent);
  if (approval !== before.approval) stores.announce.standing(agent, ['directory']);
  stores.journal.record(audit, { details: { subject: agent.id, approval } });
}

/** Sets an agent's own suspension. What it spawned stays suspended for as long as it, or anyone above, is. */
export function setSuspended(stores: Stores, { id, reason, suspended }: Suspension, { audit }: By): void {
  const { agents, journal } = stores;
  agents.update({ ...requireChangeable(stores, id), suspended: Number(suspended) });
  for (const member of agents.family(id)) {
    const isUnderSuspension =
      member.spawnedBy !== null && agents.require(member.spawnedBy).status === 'suspended';
    setStatus(stores, member, member.suspended || isUnderSuspension ? 'suspended' : 'active');
  }
  journal.record(audit, { details: { subject: id, reason } });
}

function setStatus({ agents, announce }: Stores, before: StoredAgent, status: StoredAgent['status']): void {
  if (status === before.status) return;
  const agent = {
    ...before,
    status,
    turnsFrom: status === 'active' ? before.turnsFrom : announce.nextRevision(),
  };
  agents.update(agent);
  announce.standing(agent, ['agent', 'inbox', 'directory']);
}

export function halt(stores: Stores, { id, reason }: Checked<'haltAgent'>, { actor, audit }: By): void {
  if (actor.agent !== null && !id.startsWith(`${actor.agent}.`))
    refuse('not_found', `There is no agent ${id}.`);
  stores.agents.require(id);
  haltFamily(stores, id, 'halted');
  stores.journal.record(audit, { details: { subject: id, reason } });
}

/** Expiry is judged on use. This only tidies up after it. */
export function haltExpired(stores: Stores): void {
  for (const id of stores.agents.overdue(stores.nowMs)) haltFamily(stores, id, 'expired');
}

export function haltFamily(stores: Stores, id: string, why: 'halted' | 'expired'): void {
  const { agents, keys, grants, announce, journal, nowMs } = stores;
  // guard: halt-covers-what-was-spawned
  const family = agents.family(id);
  const members = new Set(family.map((member) => member.id));
  // Listed before any is revoked, since that ends the grants of those below.
  const holders = family.map((member) => ({ member, held: grants.unrevokedOf(member.id, nowMs) }));
  const delegatedOut: Holding[] = [];
  for (const { member, held } of holders) {
    setStatus(stores, member, 'halted');
    stores.ended.add(member.id, nowMs + CLEANED_AFTER_MS);
    keys.revokeAllOf(member.id, nowMs);
    const inUse = grants.heldSince(member.id, nowMs - LONGEST_CALL_MS).map((grant) => grant.id);
    for (const below of grants.treesInUse(inUse, nowMs))
      if (!members.has(below.subject)) delegatedOut.push(below);
    grants.revoke(held, `its holder ${why === 'halted' ? 'was halted' : 'expired'}`, nowMs);
    journal.record({ type: 'agent.end', agent: member.id }, { outcome: 'ended', details: { why } });
  }
  announce.chainChanged(TOPICS.agent(id), bySubject(delegatedOut));
}
