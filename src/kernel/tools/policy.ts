// The rules of a grant, as one opening tool call meets them.
import type { Tool } from '@modelcontextprotocol/server';
import type {
  ApprovalWanted,
  Candidate,
  Ruling,
  StoredUpstream,
} from '../../../durable-objects/authority/protocol.ts';
import {
  deciding,
  type Judged,
  judgeRules,
  preferred,
  refusalOf,
  ruleRefusal,
} from '../../authority/rules.ts';
import { sortedJson, utf8Length } from '../../contract/json.ts';
import { LIMITS } from '../../contract/limits.ts';
import { asFailure, refuse } from '../../contract/refusals.ts';
import { mintId } from '../../crypto/ids.ts';
import { sha256 } from '../../crypto/sha256.ts';
import type { JsonObject } from '../../upstream/json.ts';
import { awaitDecision } from '../approvals.ts';
import type { Rules } from '../authorize.ts';
import { about, by, type Call } from '../call.ts';
import { unresolved } from '../failures.ts';
import { lastGate } from '../last-gate.ts';
import { cancellable } from '../mcp-session.ts';

/** Of the rules that an event or an approval names. */
const MOST_NAMED = 20;

/** An annotation is the upstream's own word, so it counts only from one that an owner trusts or has reviewed. */
// guard: read-only-needs-a-believed-upstream
export const isBelieved = ({ trust, pin }: StoredUpstream): boolean => trust === 'trusted' || pin === true;

export const isReadOnly = (upstream: StoredUpstream, tool: Tool | undefined): boolean =>
  isBelieved(upstream) && tool?.annotations?.readOnlyHint === true;

/** `findTool` may ask the upstream, so it is called only if a rule needs it. */
export async function judgeEach<Grant extends Omit<Candidate, 'flowHolders'>>(
  grants: Grant[],
  args: JsonObject,
  upstream: StoredUpstream | undefined,
  findTool: (upstream: StoredUpstream) => Promise<Tool | undefined>,
): Promise<(Grant & Judged)[]> {
  const needsTool =
    upstream && isBelieved(upstream) && grants.some(({ rules }) => rules.some(({ rule }) => rule.readOnly));
  const call = {
    arguments: args,
    isReadOnly: needsTool === true && isReadOnly(upstream, await findTool(upstream)),
  };
  return grants.map((grant) => ({ ...grant, verdicts: judgeRules(grant.rules, call) }));
}

export interface RuledCall {
  arguments: JsonObject;
  upstream: StoredUpstream | undefined;
  findTool: () => Promise<Tool | undefined>;
  /** Makes every other check that the call would meet under a chain with these flow holders. */
  checkTheRest: (call: Call<'turn'>, flowHolders: string[]) => Promise<void>;
}

export class Policy implements Rules {
  readonly #ruled: RuledCall;
  /** The longest that any rule which asked would hold the call. */
  #waitSeconds = 0;

  constructor(ruled: RuledCall) {
    this.#ruled = ruled;
  }

  async rule(call: Call<'turn'>, candidates: Candidate[]): Promise<Record<string, Ruling>> {
    const rulings: Record<string, Ruling> = {};
    for (const grant of preferred(await this.#judge(candidates))) {
      const { grantId, verdicts, flowHolders } = grant;
      const refusal = refusalOf(grant);
      const approval = await about(call, { grantId }, async (call) => {
        if (!refusal) return undefined;
        // guard: denied-call-is-refused
        if (refusal.code !== 'approval_required') refuse(refusal);
        // guard: other-checks-come-before-asking
        await this.#ruled.checkTheRest(call, flowHolders);
        return { ...this.#wanted(call, grant), refusal, by: by(call) };
      });
      const failed = verdicts
        .filter(({ verdict }) => verdict === 'log')
        .map(({ grantId, index, rule }) => ({ grantId, index, argument: rule.argument }));
      const logged =
        failed.length > 0 ? { audit: call.audit, rules: failed.slice(0, MOST_NAMED) } : undefined;
      rulings[grantId] = { ruleCount: verdicts.length, logged, approval };
    }
    return rulings;
  }

  async ruleAgain(candidates: Candidate[], isApproved: boolean): Promise<void> {
    for (const { verdicts } of await this.#judge(candidates)) {
      const verdict = deciding(verdicts);
      if (verdict?.verdict === 'deny') refuse(ruleRefusal(verdict));
      if (verdict && !isApproved)
        refuse(
          'authority_unresolved',
          'The grant was narrowed while the call was on its way, and it now needs approval.',
        );
    }
  }

  /** Holds a call that has asked, if its rules say so, and then admits it again. Any other refusal goes on up. */
  async hold(call: Call<'turn'>, thrown: unknown): Promise<void> {
    const { code, details } = asFailure(thrown).error;
    if (code !== 'approval_required' || this.#waitSeconds === 0) throw thrown;
    // The call has not left, so an outage here must not look as if it might have.
    await cancellable(
      call,
      awaitDecision(call, String(details.approvalId), this.#waitSeconds).catch(asFailure),
    );
    // Nobody would hear its answer, and the retry would find the approval spent.
    if (call.signal?.aborted) throw thrown;
    // guard: held-call-is-admitted-again
    await lastGate(call);
  }

  #judge(candidates: Candidate[]): Promise<(Candidate & Judged)[]> {
    const { arguments: args, upstream, findTool } = this.#ruled;
    return judgeEach(candidates, args, upstream, findTool);
  }

  #wanted({ audit }: Call<'turn'>, { grantId, verdicts }: Judged): Omit<ApprovalWanted, 'refusal' | 'by'> {
    const { arguments: args, upstream = unresolved('authority_unresolved') } = this.#ruled;
    const argumentsText = JSON.stringify(args);
    if (utf8Length(argumentsText) > LIMITS.approvalBytes)
      refuse(
        'too_large',
        `This call needs a person's approval, so its arguments may be ${LIMITS.approvalBytes} bytes at most.`,
      );
    const asking = verdicts.filter(({ verdict }) => verdict === 'ask');
    this.#waitSeconds = Math.max(...asking.map(({ rule }) => rule.waitSeconds ?? 0));
    // guard: approval-is-for-one-call
    const callDigest = sha256(sortedJson([grantId, upstream.id, audit.resource, args]));
    return {
      id: mintId('approval'),
      callDigest,
      upstreamId: upstream.id,
      argumentsText,
      offending: [...new Set(asking.flatMap(({ offending }) => offending ?? []))].slice(0, MOST_NAMED),
    };
  }
}
