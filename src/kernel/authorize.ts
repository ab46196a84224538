import type { Confirmation } from '../../durable-objects/authority/decisions.ts';
import { authorize } from '../authority/snapshot.ts';
import type { Need } from '../contract/capabilities.ts';
import { asFailure, type RefusalCode, refuse } from '../contract/refusals.ts';
import { mintId } from '../crypto/ids.ts';
import { live } from './admit.ts';
import type { Call } from './call.ts';
import { checkFlow } from './flow.ts';
import { proveAgain } from './lineage.ts';
import { orUnresolved, unresolved } from './unresolved.ts';

export interface Use {
  need: Need;
  /** The default is 1. */
  uses?: number;
  /** In budget units. The default is 0. */
  cost?: number;
  /** What would leave, for a flow ceiling to check. */
  content?: unknown;
  /** Set for what is no effect, such as a read, and for an effect that proves the lineage in its own transaction. */
  skipProof?: boolean;
}

export interface Permit {
  grantId: string;
  /** Gives back the hold, or only some of its uses. It works once. */
  release(uses?: number): Promise<void>;
}

const NOTHING_HELD = (): Promise<void> => Promise.resolve();

/** An unresolved check is not among these: it comes before the effect. */
const UNKNOWN_OUTCOMES: RefusalCode[] = ['unavailable', 'upstream_unavailable'];

/** Acts under a grant. A definite refusal gives the hold back, and an unknown outcome stays charged. */
export async function authorized<T>(
  call: Call<'turn'>,
  use: Use,
  act: (permit: Permit) => Promise<T>,
): Promise<T> {
  const permit = await obtainPermit(call, use);
  try {
    return await act(permit);
  } catch (thrown) {
    // guard: refusal-releases-the-hold
    if (!UNKNOWN_OUTCOMES.includes(asFailure(thrown).error.code)) await permit.release();
    throw thrown;
  }
}

/** A plain grant is decided here, from the snapshot. Any other is also confirmed live, which can only take away. */
export async function obtainPermit(call: Call<'turn'>, use: Use): Promise<Permit> {
  const { snapshot, purpose } = call.caller;
  Object.assign(call.audit, use.need, { grantId: undefined });
  const verdict = authorize(snapshot, { need: use.need, purpose, nowMs: Date.now() });
  // guard: deny-by-default
  if (verdict.kind === 'refused') return refuse(verdict.error);
  // guard: lineage-is-proved-before-each-effect
  if (!use.skipProof) await proveAgain(call);
  if (verdict.kind === 'confirm') return confirmLive(call, verdict.grantIds, use);
  call.audit.grantId = verdict.grantId;
  return { grantId: verdict.grantId, release: NOTHING_HELD };
}

/** Judges these grants as they stand now, in order, and takes a hold on the chain of the first that allows the use. */
export async function confirmLive(
  call: Call<'turn'>,
  grantIds: string[],
  { need, uses = 1, cost = 0, content }: Use,
): Promise<Permit> {
  const { authority } = live(call.objects);
  const { agent, purpose } = call.caller;
  const holdId = mintId('hold');
  const attempt = authority.confirm({ holdId, agent, grantIds, need, purpose, uses, cost });
  const answer = await orUnresolved<Partial<Confirmation> | undefined>('authority_unresolved', attempt);
  const { grantId = '', held, flowHolders } = answer ?? {};
  if (!grantIds.includes(grantId) || !Array.isArray(flowHolders)) return unresolved('authority_unresolved');
  call.audit.grantId = grantId;

  // A release that fails leaves the hold charged, which is the safe side.
  const release = held
    ? (some?: number) => authority.release(holdId, some).catch((thrown: unknown) => void asFailure(thrown))
    : NOTHING_HELD;
  try {
    // guard: flow-ceiling
    if (flowHolders.length > 0 && content !== undefined) await checkFlow(call, flowHolders, content);
  } catch (thrown) {
    await release();
    throw thrown;
  }
  return { grantId, release };
}
