import { authenticate, readTurn } from './admit.ts';
import type { Permit } from './authorize.ts';
import { type Call, isTurn } from './call.ts';
import { proveAgain } from './lineage.ts';

/**
 * A request that has waited on anything but our own objects (a reply, mail, an upstream, a slow reader) passes here
 * before it leaves or hands anything over, since what admitted it may have been taken back meanwhile. One that is
 * about to act under a permit also proves its lineage and its grant again, and pays nothing more.
 */
export async function lastGate(call: Call, permit?: Permit): Promise<void> {
  const { objects, credential } = call;
  // The inbox admits a device token in the very transaction that hands mail over.
  if (credential.kind === 'admin' || credential.kind === 'device') return;
  // guard: last-gate-admits-again
  const again = await (credential.kind === 'turn'
    ? readTurn(call, credential, true)
    : authenticate(objects, credential, call.audit.traceId));
  if (!permit || !isTurn(call)) return;
  await proveAgain(objects, 'captured' in again ? again : call.caller);
  // guard: last-gate-judges-the-grant-again
  await permit.judgeAgain();
}
