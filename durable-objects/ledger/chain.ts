import type { AuditEvent } from '../../src/contract/audit.ts';
import type { JournalEvent } from '../../src/contract/events.ts';
import { timeText } from '../../src/contract/fields.ts';
import { sha256 } from '../../src/crypto/sha256.ts';
import { canonicalJson } from '../../src/crypto/signer.ts';
import type { ChainLink } from './protocol.ts';

/**
 * Chains an event on, and gives its line of the export.
 * The fields are written in sorted order, which makes this the RFC 8785 form without sorting each event.
 */
export function chain(before: ChainLink, event: JournalEvent): ChainLink & { line: string } {
  const seq = before.seq + 1;
  const opening = JSON.stringify({
    action: event.action ?? null,
    agent: event.agent ?? null,
    at: timeText(event.atMs),
    code: event.code ?? null,
    count: event.count ?? 1,
  });
  const closing = JSON.stringify({
    grantId: event.grantId ?? null,
    keyId: event.keyId ?? null,
    kind: event.kind ?? null,
    messageId: event.messageId ?? null,
    outcome: event.outcome,
    prev: before.hash,
    resource: event.resource ?? null,
    seq,
    sessionId: event.sessionId ?? null,
    traceId: event.traceId ?? null,
    turnId: event.turnId ?? null,
    type: event.type,
  });
  const details = event.details ? canonicalJson(event.details) : '{}';
  const fields = `${opening.slice(1, -1)},"details":${details},${closing.slice(1, -1)}`;
  const hash = sha256(`{${fields}}`);
  return { seq, hash, line: `{${fields},"hash":"${hash}"}\n` };
}

export const splitLines = (lines: string): string[] => lines.split('\n').slice(0, -1);

/** A line that was damaged in storage is left out here. An export still carries it, and fails at it. */
export function readEvents(lines: string[]): AuditEvent[] {
  return lines.flatMap((line) => {
    try {
      return [JSON.parse(line) as AuditEvent];
    } catch {
      return [];
    }
  });
}
