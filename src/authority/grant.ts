import type { Capability, Need, Terms } from '../contract/capabilities.ts';
import { type Refusal, refusal } from '../contract/refusals.ts';
import { covers } from './capabilities.ts';
import { allows, type Ask, type Lapse, lapseOf } from './terms.ts';

/** One grant, as much of it as a decision needs. */
export interface Held {
  id: string;
  revoked: boolean;
  terms: Terms;
  /** What it was issued with. Kept only to tell "narrowed" from "never had". */
  issued: Terms;
  /** What every ceiling since it was issued has left it, or null if none has been set. */
  ceiling: Capability[] | null;
}

/** A plain grant is decided from a turn's snapshot. Any other has shared state, and is confirmed live. */
// guard: bounded-grant-is-confirmed-live
export const isPlain = (parentId: string | null, { constraints }: Terms): boolean =>
  parentId === null &&
  constraints.maxUses === undefined &&
  constraints.budget === undefined &&
  constraints.flowCeiling === undefined &&
  constraints.rules === undefined &&
  constraints.quota === undefined;

export type Miss = 'unrelated' | 'revoked' | 'narrowed' | 'ceiling' | Lapse;

/** Why this grant, taken by itself, does not allow the request, if it does not. */
export function missOf(grant: Held, ask: Ask): Miss | undefined {
  if (!covers(grant.issued.capabilities, ask.need)) return 'unrelated';
  // guard: revoked-grant-allows-nothing
  if (grant.revoked) return 'revoked';
  if (!allows(grant.terms, ask)) return lapseOf(grant.issued.constraints, ask) ?? 'narrowed';
  return grant.ceiling && !covers(grant.ceiling, ask.need) ? 'ceiling' : undefined;
}

export function missRefusal(miss: Miss, { resource, action }: Need, grantId?: string): Refusal {
  const required = { resource, action };
  if (miss === 'ceiling') {
    return refusal('outside_ceiling', `A workspace ceiling has cut off "${action}" on ${resource}.`, {
      required,
      grantId,
    });
  }
  const message = `No grant of this turn allows "${action}" on ${resource}.`;
  return refusal(
    'no_matching_grant',
    message,
    miss === 'unrelated' ? { required } : { required, cause: miss, grantId },
  );
}
