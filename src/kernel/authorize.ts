import type {
  Attempt,
  Candidate,
  Confirmation,
  Ruling,
  Spent,
  Unconfirmed,
} from '../../durable-objects/authority/protocol.ts';
import { isUnavailable } from '../../durable-objects/remote.ts';
import { authorize, requireAllows, type Verdict } from '../authority/snapshot.ts';
import type { Need } from '../contract/capabilities.ts';
import { LIMITS } from '../contract/limits.ts';
import { asFailure, refuse, Refused } from '../contract/refusals.ts';
import { mintId } from '../crypto/ids.ts';
import { replaceCopy } from './admit.ts';
import { about, type Call } from './call.ts';
import { live, unresolved } from './failures.ts';
import { checkFlow } from './flow.ts';
import { proveEffect } from './lineage.ts';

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
  /** For a follow-up: only this grant will do, and it is judged as it stands now even if it is plain. */
  grantId?: string;
  /** For an opening tool call. */
  rules?: Rules;
}

/** Judges one call by the rules of the chains that cover it. */
export interface Rules {
  /** Answers for the grants that are to be tried, in order, or refuses. */
  rule(call: Call<'turn'>, candidates: Candidate[]): Promise<Record<string, Ruling>>;
  /** For a chain that has gained rules since it allowed the call. */
  ruleAgain(candidates: Candidate[], isApproved: boolean): Promise<void>;
}

export interface Permit {
  grantId: string;
  /** The approval that the hold has spent. */
  spent?: Spent;
  /** Gives back the hold, or only some of its uses. It works once. */
  release(uses?: number): Promise<void>;
  /** Refuses unless the grant still allows the use. It takes nothing more. */
  judgeAgain(): Promise<unknown>;
}

const QUICK_RELEASE_MS = 1000;

/** Acts under a grant. A definite refusal gives the hold back, and an unknown outcome stays charged. */
export function authorized<T>(
  call: Call<'turn'>,
  use: Use,
  act: (call: Call<'turn'>, permit: Permit) => Promise<T>,
): Promise<T> {
  return about(call, use.need, async (call) => {
    const permit = await obtainPermit(call, use);
    try {
      return await about(call, { grantId: permit.grantId }, (call) => act(call, permit));
    } catch (thrown) {
      const { error, didNothing } = asFailure(thrown);
      const isUnknown = error.code === 'unavailable' || error.details.departed === true;
      // guard: refusal-releases-the-hold
      if (didNothing || !isUnknown) await permit.release();
      throw thrown;
    }
  });
}

/** For a step that comes before the effect: if it fails, however that is, the allowance is not spent. */
export function beforeEffect(thrown: unknown): never {
  throw new Refused({ ...asFailure(thrown), didNothing: true });
}

/** A plain grant is decided here, from the snapshot. Any other is also confirmed live, which can only take away. */
export async function obtainPermit(call: Call<'turn'>, use: Use): Promise<Permit> {
  const { snapshot, purpose, bare } = call.caller;
  const { need, grantId: only } = use;
  const verdict: Verdict = only
    ? { kind: 'confirm', grantIds: [only] }
    : authorize(snapshot, { need, purpose, nowMs: Date.now() });
  // guard: copy-only-allows
  if (verdict.kind !== 'allowed' && call.caller.isCopy)
    return replaceCopy(call).then(() => obtainPermit(call, use));
  // guard: deny-by-default
  if (verdict.kind === 'refused') return refuse(verdict.error);
  // guard: lineage-is-proved-before-each-effect
  if (!use.skipProof) await proveEffect(call);
  if (verdict.kind === 'confirm') return confirmLive(call, verdict.grantIds, use);
  const { grantId } = verdict;
  // A bare key's snapshot is its request's own, so nothing promises that a plain grant outlasts a revocation.
  const judgeAgain = async (): Promise<unknown> =>
    bare
      ? confirmAgain(call, grantId, use)
      : requireAllows(snapshot, grantId, { need, purpose, nowMs: Date.now() });
  return { grantId, release: () => Promise.resolve(), judgeAgain };
}

/** Judges these grants as they stand now, in order, and takes a hold on the chain of the first that allows the use. */
export async function confirmLive(
  call: Call<'turn'>,
  grantIds: string[],
  use: Use,
  rulings?: Record<string, Ruling>,
): Promise<Permit> {
  const { need, uses = 1, cost = 0, content, rules } = use;
  const holdId = mintId('hold');
  const answer = await askAuthority(call, { holdId, grantIds, need, uses, cost, rulings });
  if ('candidates' in answer) {
    const ruled = (await rules?.rule(call, answer.candidates)) ?? unresolved('authority_unresolved');
    return confirmLive(call, Object.keys(ruled), use, ruled);
  }
  if ('withheld' in answer) return about(call, { grantId: answer.grantId }, () => refuse(answer.withheld));
  const { grantId, held, flowHolders, spent } = answer;
  let released = held ? undefined : Promise.resolve();
  const release = (some?: number): Promise<void> => (released ??= releaseHold(call, holdId, some));
  try {
    // guard: flow-ceiling
    if (flowHolders.length > 0 && content !== undefined)
      await about(call, { grantId }, (call) => checkFlow(call, flowHolders, content));
  } catch (thrown) {
    await release();
    throw thrown;
  }
  return { grantId, spent, release, judgeAgain: () => confirmAgain(call, grantId, use, rulings?.[grantId]) };
}

async function confirmAgain(
  call: Call<'turn'>,
  grantId: string,
  { need, rules }: Use,
  ruling?: Ruling,
): Promise<void> {
  const rulings = rules && { [grantId]: { ruleCount: ruling?.ruleCount ?? 0 } };
  const answer = await askAuthority(call, {
    holdId: mintId('hold'),
    grantIds: [grantId],
    need,
    uses: 0,
    cost: 0,
    rulings,
  });
  // guard: last-gate-judges-new-rules
  if ('candidates' in answer) await rules?.ruleAgain(answer.candidates, ruling?.approval !== undefined);
}

async function askAuthority(
  call: Call<'turn'>,
  attempt: Omit<Attempt, 'agent' | 'purpose'>,
): Promise<Confirmation | Unconfirmed> {
  const { agent, purpose } = call.caller;
  const answer = await live(call.objects)
    .authority.confirm({ ...attempt, agent, purpose })
    .catch((thrown: unknown) => {
      if (!isUnavailable(thrown)) throw thrown;
      return undefined;
    });
  const { grantId = '', flowHolders } = { ...answer } as Partial<Confirmation>;
  const isConfirmed = attempt.grantIds.includes(grantId) && Array.isArray(flowHolders);
  if (answer && (isConfirmed || 'candidates' in answer || 'withheld' in answer)) return answer;
  // guard: lost-confirmation-spends-nothing
  if (attempt.uses + attempt.cost > 0) await releaseHold(call, attempt.holdId);
  return unresolved('authority_unresolved');
}

/** If the authority is out of reach, the agent's object keeps trying. Failing both, the hold stays charged. */
async function releaseHold({ objects, caller }: Call<'turn'>, holdId: string, uses?: number): Promise<void> {
  const quick = objects.within(QUICK_RELEASE_MS);
  const untilMs = Date.now() + LIMITS.holdSeconds * 1000;
  await quick.authority
    .release(holdId, uses)
    .catch(() => quick.agent(caller.agent).releaseLater({ holdId, uses, untilMs }))
    .catch(asFailure);
}
