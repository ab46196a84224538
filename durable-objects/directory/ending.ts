import type { AuditContext } from '../../src/contract/events.ts';
import { spawnLine } from '../../src/contract/fields.ts';
import { refuse } from '../../src/contract/refusals.ts';
import { codeOf, type Ending, type Way } from '../../src/transport/lease.ts';
import type { Party } from '../../src/transport/party.ts';
import { type Filter, inFamily } from '../storage/pages.ts';
import type { Pair } from './bars.ts';
import type { Books } from './books.ts';
import { ENDED, involving, LIVE } from './sessions.ts';

/** The ways of ending that an owner chose, and that take written replies back too. */
const SEALING: Way[] = ['revoked', 'halted', 'collaboration_revoked'];

/** The sessions that a bar on this pair concerns. */
export const underBar = ({ from, to }: Pair): Filter[] => [
  inFamily('sender', from),
  inFamily('recipient', to),
];

/** What a session's `ended_by` says. Agents' ids are kept apart from minted ones, which they could imitate. */
export const haltOf = (agent: string): string => `halt:${agent}`;

function end({ sessions }: Books, id: string, ending: Ending, ender: string): void {
  const lease = sessions.require(id);
  const sealed = lease.sealed || SEALING.includes(ending.way);
  if (lease.ending && sealed === lease.sealed) return;
  sessions.amend(lease, { ending: lease.ending ?? ending, sealed });
  if (!lease.ending) sessions.attribute(id, ender);
}

/** Bars pairs, and ends what their agents, or any that they spawned, opened for themselves. */
function part(books: Books, pairs: Pair[], ending: Ending, ender: string): void {
  // By sender, so that a thousand pairs around one agent do not each search that agent's sessions.
  const recipientsBySender = new Map<string, Set<string>>();
  for (const { from, to } of pairs)
    recipientsBySender.set(from, (recipientsBySender.get(from) ?? new Set<string>()).add(to));
  for (const [from, recipients] of recipientsBySender) {
    // guard: revoke-bars-the-pair
    for (const to of recipients) books.bars.add({ from, to }, ending.way, books.nowMs);
    for (const { id, to } of books.sessions.openedByFamily(from)) {
      if (spawnLine(to).some((agent) => recipients.has(agent))) end(books, id, ending, ender);
    }
  }
}

export function revoke(books: Books, id: string, reason: string | undefined, audit: AuditContext): Pair {
  const { from, to } = books.sessions.require(id);
  const ending: Ending = { way: 'revoked', atMs: books.nowMs, reason };
  end(books, id, ending, id);
  part(books, [{ from, to }], ending, id);
  books.journal.record(audit, { details: { from, to, reason } });
  return { from, to };
}

export function close(
  books: Books,
  id: string,
  agent: string,
  reason: string | undefined,
  audit: AuditContext,
): void {
  const { from, to } = books.sessions.require(id);
  if (agent !== from && agent !== to) refuse('not_found', 'There is no such session.');
  end(books, id, { way: 'closed', atMs: books.nowMs, reason }, id);
  books.journal.record(audit, { details: { from, to, reason } });
}

export function revokeCollaboration(
  books: Books,
  id: string,
  reason: string | undefined,
  audit: AuditContext,
): void {
  if (books.collaborations.require(id).status === 'active') {
    books.collaborations.setStatus(id, 'revoked');
    endMembers(books, id, { way: 'collaboration_revoked', atMs: books.nowMs, reason });
  }
  books.journal.record(audit, { details: { collaborationId: id, reason } });
}

/** Runs before every decision, so that a late alarm lets no barred pair through. */
export function expireCollaborations(books: Books): void {
  for (const { id, expiresMs } of books.collaborations.overdue(books.nowMs)) {
    books.collaborations.setStatus(id, 'expired');
    endMembers(books, id, { way: 'collaboration_expired', atMs: expiresMs });
    const facts = {
      outcome: 'ended',
      code: codeOf('collaboration_expired'),
      details: { collaborationId: id },
    } as const;
    books.journal.record({ type: 'collaboration.expire' }, facts);
  }
}

function endMembers(books: Books, collaborationId: string, ending: Ending): void {
  const members = books.sessions.inCollaboration(collaborationId);
  for (const { id } of members) end(books, id, ending, collaborationId);
  // guard: ended-collaboration-bars-its-pairs
  part(books, members, ending, collaborationId);
}

/** A halt ends an agent's sessions in both directions, and a suspension holds them. */
export function updateParty(books: Books, party: Party): void {
  const { parties, sessions, nowMs } = books;
  if (!parties.update(party)) return;
  const ranOut = party.expiresMs !== null && party.expiresMs <= nowMs;
  for (const id of sessions.ids(LIVE, involving(party.id))) {
    // guard: halt-ends-sessions
    if (party.status === 'halted') {
      end(books, id, { way: ranOut ? 'expired' : 'halted', atMs: nowMs }, haltOf(party.id));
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
