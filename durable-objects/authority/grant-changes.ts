import { contains } from '../../src/authority/capabilities.ts';
import { delegate, delegationRefusal } from '../../src/authority/delegation.ts';
import { requireSoundRules } from '../../src/authority/rule-reach.ts';
import { amend, excessOf, hasExpired, isSame, override } from '../../src/authority/terms.ts';
import type { Constraints, Terms } from '../../src/contract/capabilities.ts';
import { spawnLine } from '../../src/contract/fields.ts';
import type { Grant } from '../../src/contract/grants.ts';
import { refuseField } from '../../src/contract/operation.ts';
import type { Checked } from '../../src/contract/operations.ts';
import { refuse, unwrap } from '../../src/contract/refusals.ts';
import type { Actor } from '../directory/protocol.ts';
import { bySubject, type Holdings, LONGEST_TURN_MS, TOPICS } from './announcements.ts';
import type { Ceiling } from './ceilings.ts';
import { chainOf } from './chains.ts';
import { grantView } from './grant-views.ts';
import type { StoredGrant } from './grants.ts';
import type { By, Issue } from './protocol.ts';
import type { Stores } from './stores.ts';

export function issue(stores: Stores, request: Issue, { actor, audit }: By): Grant {
  const { agents, grants, ceilings, journal, nowMs } = stores;
  const { id, subject, name = null, parentId = null } = request;
  const repeated = grants.find(id);
  if (repeated) return grantView(stores, repeated);

  const wanted = { capabilities: request.capabilities, constraints: override({}, request.constraints) };
  const terms = parentId === null ? wanted : delegated(stores, actor, parentId, wanted);
  agents.requireLiving(subject, nowMs);
  requireUsable(terms.constraints, nowMs);
  requireSoundRules(terms.constraints.rules, terms.capabilities);

  const namesake = name === null ? undefined : grants.named(subject, name, nowMs);
  if (namesake?.parentId === parentId && isSame(namesake.terms, terms)) return grantView(stores, namesake);
  if (namesake) refuse('conflict', `${subject} already has a live grant of that name, with other terms.`);

  const ceiling = ceilings.current;
  if (ceiling && !contains(ceiling, terms.capabilities))
    refuse('outside_ceiling', 'The grant goes beyond the workspace ceiling.');
  const origin = {
    issuer: actor.agent,
    parentId,
    madeUnder: actor.keyId,
    runId: actor.runId ?? null,
    era: ceilings.currentEra,
  };
  if (actor.agent !== null) stores.counts.add('delegations', actor.agent);
  const grant = grants.add({ id, name, subject, terms, ...origin }, nowMs);
  journal.record(audit, { type: 'grant.create', grantId: id, details: { subject, parentId, ...terms } });
  return grantView(stores, grant);
}

function delegated(stores: Stores, actor: Actor, parentId: string, wanted: Terms): Terms {
  const parent = stores.grants.find(parentId);
  if (parent?.subject !== actor.agent)
    refuse(delegationRefusal('not_held', 'This turn does not hold that parent.'));
  return unwrap(delegate(chainOf(stores, parent), wanted, stores.nowMs));
}

function requireUsable(constraints: Constraints, nowMs: number): void {
  const { notBefore, expiresAt } = constraints;
  if (hasExpired(constraints, nowMs)) refuseField('constraints.expiresAt', 'must be in the future');
  if (notBefore && expiresAt && hasExpired(constraints, Date.parse(notBefore)))
    refuseField('constraints.notBefore', 'must be before expiresAt');
}

/** An owner may take back any grant, and an agent those that it issued. */
function requireOwn({ grants }: Stores, { agent }: Actor, id: string): StoredGrant {
  const grant = grants.require(id);
  return agent === null || agent === grant.issuer ? grant : refuse('not_found', 'There is no such grant.');
}

export function narrow(stores: Stores, change: Checked<'narrowGrant'>, { actor, audit }: By): void {
  const grant = requireOwn(stores, actor, change.id);
  if (grant.revokedMs !== null) refuse('conflict', 'The grant has been revoked.');
  const terms = {
    capabilities: change.capabilities ?? grant.terms.capabilities,
    constraints: amend(grant.terms.constraints, change.constraints),
  };
  const excess = excessOf(terms, grant.terms);
  if (excess)
    refuse('conflict', `That would widen the grant's ${excess}. Issue a new grant instead.`, {
      cause: excess,
    });
  // A rule that is sent again may be for a tool that this very narrowing takes away.
  requireSoundRules(
    change.constraints.rules,
    (grant.issued ?? grant.terms).capabilities,
    terms.constraints.rules,
  );
  const isChange = !isSame(terms, grant.terms);
  const closeTurns = change.closeTurns && mayCloseTurns(actor, grant);
  withdraw(stores, grant, isChange, closeTurns);
  if (isChange) stores.grants.narrow(grant, terms, actor.agent === null, stores.nowMs);
  stores.journal.record(audit, { details: { subject: grant.subject, closeTurns, ...terms } });
}

export function revoke(stores: Stores, order: Checked<'revokeGrant'>, { actor, audit }: By): void {
  const { id, reason } = order;
  const grant = requireOwn(stores, actor, id);
  const isChange = grant.revokedMs === null;
  const closeTurns = order.closeTurns && mayCloseTurns(actor, grant);
  // A halt revokes grants as well. Its announcement may still be on its way, and this call must not be complete before it.
  if (stores.agents.require(grant.subject).status === 'halted') withdraw(stores, grant, true, true);
  else withdraw(stores, grant, isChange, closeTurns);
  if (isChange) stores.grants.revoke([id], reason ?? null, stores.nowMs);
  stores.journal.record(audit, { details: { subject: grant.subject, closeTurns, reason } });
}

export function revokeDelegated(stores: Stores, id: string, reason: string): void {
  const grant = stores.grants.require(id);
  if (grant.revokedMs !== null) return;
  withdraw(stores, grant, true, false);
  stores.grants.revoke([id], reason, stores.nowMs);
  stores.journal.record(
    { type: 'grant.revoke', grantId: id },
    { outcome: 'ended', details: { subject: grant.subject, reason } },
  );
}

/** Anyone can be handed a grant, so issuing one gives an agent no say over the turns of those outside its family. */
const mayCloseTurns = ({ agent }: Actor, { subject }: StoredGrant): boolean =>
  agent === null || spawnLine(subject).includes(agent);

/** Comes before the change itself, while all that the change ends is still live. */
function withdraw(
  { grants, announce, nowMs }: Stores,
  grant: StoredGrant,
  isChange: boolean,
  closeTurns: boolean,
): void {
  const topic = TOPICS.grant(grant.id);
  if (!isChange) {
    if (closeTurns) announce.closeTurnsOf(topic, () => bySubject([grant]));
    return;
  }
  // A delegated grant was never plain, so its holder's turns are concerned only if they are to be closed.
  const concernsTurns = grant.parentId === null || closeTurns;
  announce.withdrawal(topic, bySubject(concernsTurns ? [grant] : []), closeTurns, nowMs);
  const chained = grants.treesInUse([grant.id], nowMs).filter(({ id }) => id !== grant.id || !concernsTurns);
  announce.chainChanged(topic, bySubject(chained));
}

/** Answers the era that the ceiling has then. */
export function setCeiling(stores: Stores, order: Checked<'setCeiling'>, { audit }: By): number {
  const { capabilities: ceiling, closeTurns } = order;
  const { ceilings, announce, journal, nowMs } = stores;
  if (JSON.stringify(ceiling) !== JSON.stringify(ceilings.current)) {
    ceilings.set(ceiling);
    announce.withdrawal(TOPICS.ceiling, cutBy(stores, ceiling), closeTurns, nowMs);
  } else if (closeTurns) {
    announce.closeTurnsOf(TOPICS.ceiling, () => cutBy(stores, ceiling));
  }
  journal.record(audit, { details: { capabilities: ceiling, closeTurns } });
  return ceilings.currentEra;
}

/** An open turn may hold a grant as it was before it was narrowed or revoked, so those count too. */
function cutBy({ grants, nowMs }: Stores, ceiling: Ceiling): Holdings {
  const sinceMs = nowMs - LONGEST_TURN_MS;
  const isCut = (grant: StoredGrant): boolean =>
    ceiling !== null && !contains(ceiling, (grant.issued ?? grant.terms).capabilities);
  return bySubject(
    grants.subjectsSince(sinceMs).flatMap((subject) =>
      grants
        .heldSince(subject, sinceMs)
        .filter(isCut)
        .map(({ id }) => ({ id, subject })),
    ),
  );
}
