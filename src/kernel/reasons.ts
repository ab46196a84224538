import type { Inspected } from '../../durable-objects/session/protocol.ts';
import { otherParty } from './addresses.ts';
import { type Call, isTurn } from './call.ts';
import { live, orUnresolved } from './failures.ts';

const UNEXPLAINED = 'recipient_failed';
const OWN_REASONS = [UNEXPLAINED, 'attempt_limit', 'expired'];

const hasRecipientsText = ({ state, reason }: Inspected): boolean =>
  state === 'failed' && !OWN_REASONS.includes(reason ?? UNEXPLAINED);

/**
 * An ack needs no grant, so its `reason` is never scanned. A sender is therefore not shown the reasons of a recipient
 * that was under a flow ceiling. The deliveries are of one session.
 */
export async function withholdReasons(call: Call, deliveries: Inspected[]): Promise<Inspected[]> {
  const failed = deliveries.filter(hasRecipientsText);
  if (!isTurn(call) || !failed[0]) return deliveries;
  const recipient = await otherParty(call, failed[0].sessionId, 'from');
  const sinceMs = Math.min(...failed.map(({ createdAt }) => Date.parse(createdAt)));
  const asked = live(call.objects).authority.findFlowCeiling(recipient, sinceMs);
  // guard: ack-reason-stays-under-the-ceiling
  const isWithheld = await orUnresolved('authority_unresolved', asked);
  return deliveries.map((each) =>
    isWithheld && hasRecipientsText(each) ? { ...each, reason: UNEXPLAINED } : each,
  );
}
