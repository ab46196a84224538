// Taking back calls in flight.
import type { AuditContext } from '../../../src/contract/audit-context.ts';
import { type Refusal, type RefusalCode, refuse } from '../../../src/contract/refusals.ts';
import { CANCEL_FOR_MS } from '../effects.ts';
import type { Stores } from '../stores.ts';
import type { StoredCall } from './calls.ts';

/** The Worker that runs a call tells the upstream once it has let go. Should it be gone, the alarm does, this much later. */
const FALLBACK_CANCEL_MS = 2000;

/** Under 2026 a dropped request is the cancel, so only a call on a session is owed one. */
function cancelUpstream(
  { outbox, nowMs }: Stores,
  { id, upstreamId, session, caller }: StoredCall,
  inMs = 0,
): void {
  const order = { upstreamId, requestId: id, caller, owedMs: 0, untilMs: nowMs + CANCEL_FOR_MS };
  if (session) outbox.add(id, { ...order, session }, nowMs + inMs);
}

/** Stops each running call that is given a refusal, and answers all that have been stopped for this cause. */
export function stopCalls(
  stores: Stores,
  cause: string,
  refusalOf: (call: StoredCall) => Refusal | false | undefined,
): string[] {
  const stopped: string[] = [];
  for (const call of stores.calls.all()) {
    const refusal = !call.stop && refusalOf(call);
    if (refusal) {
      // guard: take-back-stops-calls
      stores.calls.update({ ...call, stop: { cause, refusal } });
      cancelUpstream(stores, call, FALLBACK_CANCEL_MS);
      stores.watchers.wake(new Set([call.id]));
    }
    if (refusal || call.stop?.cause === cause) stopped.push(call.id);
  }
  return stopped;
}

/** The last gate of whatever a call brings back. */
export function requireRunning({ calls }: Stores, id: string): StoredCall {
  const call = calls.find(id) ?? refuse('unavailable', 'The call is no longer on record.');
  // guard: stopped-call-hands-nothing-over
  if (call.stop) refuse(call.stop.refusal);
  return call;
}

/** For a call that brought no answer. */
export function giveUp(stores: Stores, call: StoredCall, mayBeRunning: boolean): void {
  // guard: upstream-is-told-to-cancel
  if (mayBeRunning) cancelUpstream(stores, call);
  else stores.outbox.remove(call.id);
  if (call.stop) stores.calls.update({ ...call, hasEnded: true });
  else forget(stores, call);
}

export function forget({ calls, watchers }: Stores, { id }: StoredCall): void {
  calls.remove(id);
  watchers.wake(new Set([id]));
}

export function recordLost(
  { journal }: Stores,
  audit: AuditContext,
  receiptId: string,
  code: RefusalCode,
  details = {},
): void {
  journal.record(audit, {
    type: 'tool.lost',
    outcome: 'ended',
    code,
    details: { receiptId, departed: true, ...details },
  });
}

export function expireCalls(stores: Stores): void {
  for (const call of stores.calls.due(stores.nowMs)) {
    stores.calls.remove(call.id);
    if (call.hasEnded) continue;
    recordLost(stores, call.audit, call.id, call.stop?.refusal.code ?? 'unavailable');
    if (!call.stop) cancelUpstream(stores, call);
  }
}
