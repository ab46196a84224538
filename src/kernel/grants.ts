import type { By } from '../../durable-objects/authority/protocol.ts';
import { delegationRefusal } from '../authority/delegation.ts';
import type { Constraints } from '../contract/capabilities.ts';
import type { Grant, grantOperations } from '../contract/grants.ts';
import { refuseField } from '../contract/operation.ts';
import { refuse } from '../contract/refusals.ts';
import { warningsAbout } from '../contract/warnings.ts';
import { type ActiveTurn, agentOf, by, type Call, type Handlers, isTurn } from './call.ts';
import { idFor } from './creation-ids.ts';
import { explain } from './explain.ts';
import { proveEffect } from './lineage.ts';
import { ruleWarnings } from './rule-warnings.ts';

/** A turn passes on only what its snapshot holds. Whether that still stands is judged as the child is issued. */
export function requireHeld({ snapshot }: ActiveTurn, parentId: string | undefined): void {
  if (parentId === undefined)
    refuse(delegationRefusal('no_parent', 'An agent can only pass on a grant: name it as parentId.'));
  if (!snapshot.grants.some(({ id }) => id === parentId))
    refuse(delegationRefusal('not_held', 'This turn does not hold that parent.'));
}

/** An authority from before rules would drop them, or a quota, in silence. It also lacks the call that is made here. */
export async function requirePolicySupport(
  { objects }: Call,
  terms: { constraints: Constraints }[],
): Promise<void> {
  // guard: old-authority-is-given-no-rules
  if (terms.some(({ constraints: { rules, quota } }) => rules ?? quota))
    await objects.authority.findToolRules([]);
}

const byFor = (call: Call<'owner' | 'turn'>, grantId: string): By =>
  by({ ...call, audit: { ...call.audit, grantId } });

async function warned<Answer>(
  call: Call<'owner' | 'turn'>,
  terms: Parameters<typeof warningsAbout>[0],
  answer: Answer,
  grant?: Grant,
): Promise<Answer> {
  if (isTurn(call)) return answer;
  const ofRules = grant ? await ruleWarnings(call as Call<'owner'>, grant, terms.constraints?.rules) : [];
  const warnings = [...warningsAbout(terms), ...ofRules];
  return warnings.length > 0 ? { ...answer, warnings } : answer;
}

export const grantHandlers: Handlers<typeof grantOperations> = {
  async createGrant(call, input) {
    if (isTurn(call)) {
      requireHeld(call.caller, input.parentId);
      await proveEffect(call);
    } else if (input.parentId !== undefined) {
      refuseField('parentId', 'is only for an agent that delegates');
    }
    await requirePolicySupport(call, [input]);
    const id = idFor('grant', call, input);
    const grant = await call.objects.authority.issue({ ...input, id }, by(call));
    return warned(call, input, { ...grant, created: grant.id === id }, grant);
  },

  listGrants: (call, query) => call.objects.authority.listGrants(query, agentOf(call)),
  getGrant: (call, { id }) => call.objects.authority.getGrant(id, agentOf(call)),
  async narrowGrant(call, change) {
    await requirePolicySupport(call, [change]);
    const narrowed = await call.objects.authority.narrow(change, byFor(call, change.id));
    const { rules, quota } = change.constraints;
    return warned(call, change, narrowed, (rules ?? quota) && narrowed.grant);
  },
  revokeGrant: (call, order) => call.objects.authority.revokeGrant(order, byFor(call, order.id)),

  getCeiling: async ({ objects }) => ({ capabilities: await objects.authority.getCeiling() }),
  setCeiling: async (call, ceiling) =>
    warned(call, ceiling, await call.objects.authority.setCeiling(ceiling, by(call))),
  explain,
};
