import { LIMITS } from '../../../src/contract/limits.ts';
import type { UpstreamSession } from '../../../src/upstream/connection.ts';
import { type Gateway, talkTo } from '../../../src/upstream/talk.ts';
import type { SessionWanted } from '../protocol.ts';
import type { Stores } from '../stores.ts';

/** How soon a session without a grant is looked at again while a call still runs on it. */
const WHILE_RUNNING_MS = 2000;

export async function shakeHands(
  gateway: Gateway,
  { upstream, capabilities, caller }: SessionWanted,
): Promise<UpstreamSession> {
  const talk = { seconds: LIMITS.upstreamSeconds.list, caller };
  return (await talkTo(gateway, upstream, talk, (connection) => connection.initialize(capabilities))).session;
}

/** A key that was revoked or a run that was stopped during the handshake keeps nothing. */
export function keepSession(
  { sessions, lastRevision, stoppedRuns, nowMs }: Stores,
  wanted: SessionWanted,
  session: UpstreamSession,
): void {
  const { upstream, holder, keyId, runId, openedBy, caller } = wanted;
  const held = {
    upstream: upstream.name,
    upstreamId: upstream.id,
    holder,
    keyId,
    runId,
    openedBy,
    caller,
    session,
  };
  if (lastRevision.isRevoked(keyId) || stoppedRuns.find(runId)) sessions.end(held, nowMs);
  else sessions.put(held, nowMs);
}

/** `grantedUntil` is, by the upstream's name, when the last of the agent's grants for it ends. */
export function applySessionChecks(
  { sessions, calls, nowMs }: Stores,
  askedMs: number,
  grantedUntil: Map<string, number>,
): void {
  const busy = new Set(calls.all().map((call) => (call.stop ? undefined : call.session?.id)));
  for (const held of sessions.checksDue(askedMs)) {
    const untilMs = grantedUntil.get(held.upstream);
    if (untilMs === undefined) continue;
    // A call that outlasts its grant needs its session to do so.
    if (untilMs === 0 && !busy.has(held.session.id)) sessions.end(held, askedMs);
    else sessions.checkAgain(held, Math.max(untilMs, nowMs + WHILE_RUNNING_MS));
  }
}
