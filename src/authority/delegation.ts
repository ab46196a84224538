import type { Terms } from '../contract/capabilities.ts';
import { failure, ok, type Refusal, refusal, type Result } from '../contract/refusals.ts';
import { contains } from './capabilities.ts';
import { type Chain, effectiveTerms, leafOf, quotasOf, remainingOf } from './chain.ts';
import { depthOf, excessOf, hasExpired, override } from './terms.ts';

export const delegationRefusal = (
  cause: string,
  message: string,
  details: Refusal['details'] = {},
): Refusal => refusal('delegation_refused', message, { ...details, cause });

/** The terms of a child of this chain. It fits inside the chain as that stands now or is refused, never clamped. */
export function delegate(chain: Chain, wanted: Terms, nowMs: number): Result<Terms> {
  // Each link's rules and quota hold by themselves, so a child has only those that it adds.
  const { capabilities, constraints } = effectiveTerms(chain);
  const { rules: _rules, quota: _quota, ...bounds } = constraints;
  const parent = { capabilities, constraints: bounds };
  const { delegationDepth: _depth, ...inherited } = bounds;
  const child = { capabilities: wanted.capabilities, constraints: override(inherited, wanted.constraints) };
  const error = deadParent(chain, parent, nowMs) ?? misfit(chain, parent, child);
  return error ? failure(error) : ok(child);
}

function deadParent(chain: Chain, parent: Terms, nowMs: number): Refusal | undefined {
  const revoked = chain.find((link) => link.revoked);
  if (revoked) {
    const cause = revoked === leafOf(chain) ? 'revoked' : 'ancestor_revoked';
    return delegationRefusal(cause, 'The parent, or a grant that it comes from, has been revoked.', {
      grantId: revoked.id,
    });
  }
  if (chain.some((link) => link.suspended))
    return delegationRefusal('agent_suspended', 'The chain runs through a suspended agent.');
  if (hasExpired(parent.constraints, nowMs)) return delegationRefusal('expired', 'The parent has expired.');
  if (parent.constraints.purposes?.length === 0)
    return delegationRefusal('purposes', 'The links of the chain have no purpose left in common.');
  if (remainingOf(chain).uses === 0) return delegationRefusal('exhausted', 'The parent has no uses left.');
  return undefined;
}

/** Whether the child names more than a link allows in a window as long or longer. */
const exceedsAQuota = (chain: Chain, { constraints: { quota: own } }: Terms): boolean =>
  quotasOf(chain).some(
    ({ quota }) =>
      own &&
      own.seconds <= quota.seconds &&
      ((own.uses ?? 0) > (quota.uses ?? Infinity) || (own.budget ?? 0) > (quota.budget ?? Infinity)),
  );

function misfit(chain: Chain, parent: Terms, child: Terms): Refusal | undefined {
  if (depthOf(child.constraints) >= depthOf(parent.constraints)) {
    const message = `A child's delegationDepth must be below its parent's, which is ${depthOf(parent.constraints)}.`;
    return delegationRefusal('delegationDepth', message);
  }
  if (chain.some((link) => link.ceiling && !contains(link.ceiling, child.capabilities))) {
    return delegationRefusal('outside_ceiling', 'The child goes beyond the workspace ceiling.');
  }
  // guard: child-fits-its-parent
  const excess = excessOf(child, parent) ?? (exceedsAQuota(chain, child) ? 'quota' : undefined);
  return excess && delegationRefusal(excess, `The child is wider than its parent in its ${excess}.`);
}
