import { spawnLine } from '../../src/contract/fields.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { codeOf, type Ending, type EndReason } from '../../src/transport/lease.ts';
import type { Party } from '../../src/transport/party.ts';
import { type Filter, inFamily } from '../storage/pages.ts';
import type { Order, Pair } from './protocol.ts';
import { ENDED, involving, LIVE } from './sessions.ts';
import type { Stores } from './stores.ts';

/** The ways of ending that an owner chose, and that take written replies back too. */
const SEALING: EndReason[] = ['revoked', 'halted', 'collaboration_revoked'];

/** The sessions that a bar on this pair concerns. */
export const underBar = ({ from, to }: Pair): Filter[] => [
  inFamily('sender', from),
  inFamily('recipient', to),
];

/** What a session's `ended_by` says. Agents' ids are kept apart from minted ones, which they could imitate. */
export const haltOf = (agent: string): string => `halt:${agent}`;

function end({ sessions }: Stores, id: string, ending: Ending, ender: string): void {
  const lease = sessions.require(id);
  const sealed = lease.sealed || SEALING.includes(ending.way);
  if (lease.ending && sealed === lease.sealed) return;
  sessions.amend(lease, { ending: lease.ending ?? ending, sealed });
  if (!lease.ending) sessions.attribute(id, ender);
}

/** Bars pairs, and ends what their agents, or any that they spawned, opened for themselves. */
function barPairs(stores: Stores, pairs: Pair[], ending: Ending, ender: string): void {
  // By sender, so that a thousand pairs around one agent do not each search that agent's sessions.
  for (const [from, ofSender] of Map.groupBy(pairs, (pair) => pair.from)) {
    const recipients = new Set(ofSender.map(({ to }) => to));
    // guard: revoke-bars-the-pair
    for (const to of recipients) stores.bars.add({ from, to }, ending.way, stores.nowMs);
    for (const { id, to } of stores.sessions.openedByFamily(from)) {
      if (spawnLine(to).some((agent) => recipients.has(agent))) end(stores, id, ending, ender);
    }
  }
}

export function revoke(stores: Stores, { id, reason, audit }: Order): Pair {
  const { from, to } = stores.sessions.require(id);
  const ending: Ending = { way: 'revoked', atMs: stores.nowMs, reason };
  end(stores, id, ending, id);
  barPairs(stores, [{ from, to }], ending, id);
  stores.journal.record(audit, { details: { from, to, reason } });
  return { from, to };
}

export function close(stores: Stores, { id, reason, audit }: Order, agent: string): void {
  const { from, to } = stores.sessions.require(id);
  if (agent !== from && agent !== to) refuse('not_found', 'There is no such session.');
  end(stores, id, { way: 'closed', atMs: stores.nowMs, reason }, id);
  stores.journal.record(audit, { details: { from, to, reason } });
}

export function revokeCollaboration(stores: Stores, { id, reason, audit }: Order): void {
  if (stores.collaborations.require(id).status === 'active') {
    stores.collaborations.setStatus(id, 'revoked');
    endMembers(stores, id, { way: 'collaboration_revoked', atMs: stores.nowMs, reason });
  }
  stores.journal.record(audit, { details: { collaborationId: id, reason } });
}

/** Runs before every decision, so that a late alarm lets no barred pair through. */
export function expireCollaborations(stores: Stores): void {
  for (const { id, expiresMs } of stores.collaborations.overdue(stores.nowMs)) {
    stores.collaborations.setStatus(id, 'expired');
    endMembers(stores, id, { way: 'collaboration_expired', atMs: expiresMs });
    const code = codeOf('collaboration_expired');
    stores.journal.record(
      { type: 'collaboration.expire' },
      { outcome: 'ended', code, details: { collaborationId: id } },
    );
  }
}

function endMembers(stores: Stores, collaborationId: string, ending: Ending): void {
  const members = stores.sessions.inCollaboration(collaborationId);
  for (const { id } of members) end(stores, id, ending, collaborationId);
  // guard: ended-collaboration-bars-its-pairs
  barPairs(stores, members, ending, collaborationId);
}

/** A halt ends an agent's sessions in both directions, and a suspension holds them. */
export function updateParty(stores: Stores, party: Party): void {
  const { parties, sessions, nowMs } = stores;
  if (!parties.update(party)) return;
  const ranOut = party.expiresMs !== null && party.expiresMs <= nowMs;
  for (const id of sessions.ids(LIVE, involving(party.id))) {
    // guard: halt-ends-sessions
    if (party.status === 'halted') {
      end(stores, id, { way: ranOut ? 'expired' : 'halted', atMs: nowMs }, haltOf(party.id));
      continue;
    }
    const lease = sessions.require(id);
    const held = parties.isEitherSuspended(lease.from, lease.to);
    if (held !== lease.held) sessions.amend(lease, { held });
  }
}

/** A collaboration's own sessions, and the ended ones that agents had opened under the bars that it raises. */
export const concernedBy = (collaborationId: string): Filter => [
  `collaboration_id = ? OR (opened_by = 'agent' AND ${ENDED[0]} AND EXISTS (
     SELECT 1 FROM sessions member WHERE member.collaboration_id = ?
       AND instr(sessions.sender || '.', member.sender || '.') = 1
       AND instr(sessions.recipient || '.', member.recipient || '.') = 1))`,
  collaborationId,
  collaborationId,
];
