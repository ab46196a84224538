import type { Capability } from '../../contract/capabilities.ts';
import type { LeaseholdError } from '../errors.ts';
import type { TurnClient } from '../interface.ts';

/** The turn expired or a suspension ended it. Nobody has said that its work is unwanted. */
export const hasLapsed = ({ code, details }: LeaseholdError): boolean =>
  code === 'turn_ended' && (details.cause === 'expired' || details.cause === 'suspended');

const readsFiles = ({ resource, actions }: Capability): boolean =>
  `${resource}/`.startsWith('files/') && actions.some((action) => ['read', 'search', '*'].includes(action));

/**
 * Whether a reply that met this refusal may go under the agent's key. A forget would not stop it there, so the turn
 * must have read no file. Its ancestry is the key's own, and is checked either way.
 */
export function isSafeWithoutTurn({ reach }: TurnClient, error: LeaseholdError): boolean {
  // The service drops a turn some minutes after its expiry, and can then no longer say.
  const mayHaveRead = error.details.hasReadFiles ?? reach.some(readsFiles);
  return hasLapsed(error) && !mayHaveRead;
}
