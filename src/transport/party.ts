import { type Refusal, refusal } from '../contract/refusals.ts';

/** All that transport knows of an agent. Of two, the one with the higher revision is true. */
export interface Party {
  id: string;
  status: 'active' | 'suspended' | 'halted';
  approval: 'auto' | 'owner';
  expiresMs: number | null;
  revision: number;
}

export const isGone = (party: Pick<Party, 'status' | 'expiresMs'>, nowMs: number): boolean =>
  party.status === 'halted' || (party.expiresMs !== null && party.expiresMs <= nowMs);

/** Why this agent may not act, if it may not. */
export function standingRefusal(
  party: Pick<Party, 'id' | 'status' | 'expiresMs'>,
  nowMs: number,
): Refusal | undefined {
  if (isGone(party, nowMs))
    return refusal('invalid_credential', `The agent ${party.id} was halted or has expired.`);
  if (party.status === 'suspended') return refusal('agent_suspended', `The agent ${party.id} is suspended.`);
  return undefined;
}
