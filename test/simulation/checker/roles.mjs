// The manual's table of roles, for the operations that the generator tries with them.
import { describe, succeeded } from './terms.mjs';

const TAKES_BACK = ['revokeSession', 'revokeGrant', 'revokeKey', 'closeTurn', 'stopRun'];

function may({ op, by: { role }, input }, isOwnerKey) {
  if (op === 'listBars' || input.dryRun) return true;
  if (op === 'getDelivery') return !input.include;
  if (role === 'approver') return op === 'approveSession';
  return role === 'operator' && TAKES_BACK.includes(op) && !isOwnerKey(input.id);
}

export const roleInvariants = {
  *'a lesser role changes and reads what it may, and nothing else'(facts) {
    const ownerKeys = new Set(facts.done('createOwnerKey').map(({ body }) => body.keyId));
    for (const call of facts.calls.filter(({ by }) => by.role)) {
      const isAllowed = may(call, (id) => ownerKeys.has(id));
      if (isAllowed ? call.body.error?.code === 'role_forbids' : succeeded(call))
        yield `${describe(call)} was ${isAllowed ? 'refused' : 'allowed'} to the role ${call.by.role}`;
    }
  },
};
