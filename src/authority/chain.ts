import { type Capability, isOfUpstream, type Terms } from '../contract/capabilities.ts';
import type { Remaining } from '../contract/grants.ts';
import { type Refusal, refusal } from '../contract/refusals.ts';
import { type Quota, quotaText } from '../contract/rules.ts';
import { contains, intersect } from './capabilities.ts';
import { type Held, missOf, missRefusal } from './grant.ts';
import { leftIn, type Slot, type Spend, waitMs } from './quota.ts';
import { allows, type Ask, depthOf, lapseOf, tighten } from './terms.ts';

export interface Link extends Held {
  subject: string;
  suspended: boolean;
  usesSpent: number;
  budgetSpent: number;
  /** What its quota's window holds. */
  slots?: Slot[];
}

/** A grant and its ancestors as they stand now, the root first. */
export type Chain = readonly [Link, ...Link[]];

export const leafOf = (chain: Chain): Link => chain.at(-1) ?? chain[0];

/** How many more times the link's authority may be passed on, after the links that already hang from it. */
const spareDepth = (chain: Chain, position: number): number =>
  depthOf(chain[position]?.terms.constraints ?? {}) - (chain.length - 1 - position);

/** Why the chain does not allow this use, if it does not. The request must fit every link. */
export function judgeChain(chain: Chain, ask: Ask, spend: Spend): Refusal | undefined {
  const leaf = leafOf(chain);
  const miss = missOf(leaf, ask);
  // What the grant never gave is no ancestor's doing.
  if (miss && !allows(leaf.issued, ask)) return missRefusal(miss, ask.need, leaf.id);

  // guard: ancestor-walk
  for (const [position, link] of chain.slice(0, -1).entries()) {
    const details = { grantId: link.id, position };
    // guard: ancestors-are-not-revoked
    if (link.revoked)
      return refusal(
        'ancestor_revoked',
        'A grant that this one was delegated from has been revoked.',
        details,
      );
    // guard: request-fits-every-link
    if (!allows(link.terms, ask) || spareDepth(chain, position) < 0) {
      return refusal(
        'ancestor_narrowed',
        'A grant that this one was delegated from no longer allows this.',
        details,
      );
    }
  }
  if (miss) return missRefusal(miss, ask.need, leaf.id);

  const cutOff = chain.find((link) => missOf(link, ask) === 'ceiling');
  if (cutOff) return missRefusal('ceiling', ask.need, cutOff.id);
  const suspended = chain.find((link) => link.suspended);
  if (suspended) {
    return refusal('agent_suspended', `The chain runs through ${suspended.subject}, which is suspended.`, {
      grantId: suspended.id,
    });
  }
  // guard: use-limit
  const exhausted = exhaustion(chain, spend);
  // guard: quota-is-kept
  const overQuota = quotaRefusal(chain, spend, ask.nowMs);
  return exhausted ?? overQuota;
}

/** The links that have a quota, each with what its window holds. */
export const quotasOf = (chain: Chain): { grantId: string; quota: Quota; slots: Slot[] }[] =>
  chain.flatMap(({ id, terms, slots = [] }) => {
    const { quota } = terms.constraints;
    return quota ? { grantId: id, quota, slots } : [];
  });

/** Names the link that keeps the use waiting longest. */
function quotaRefusal(chain: Chain, spend: Spend, nowMs: number): Refusal | undefined {
  const waits = quotasOf(chain).map((link) => ({
    ...link,
    ms: waitMs(link.quota, link.slots, spend, nowMs),
  }));
  const [longest] = waits.sort((a, b) => (a.ms < b.ms ? 1 : -1));
  if (!longest?.ms) return undefined;
  const { grantId, quota, ms } = longest;
  if (ms < Infinity)
    return refusal('quota_exceeded', `The grant's quota of ${quotaText(quota)} is used up for now.`, {
      grantId,
      retryAfterSeconds: Math.ceil(ms / 1000),
    });
  const never = refusal(
    'quota_exceeded',
    `This is more than the grant's whole quota of ${quotaText(quota)}.`,
    { grantId },
  );
  return { ...never, retryable: false, hint: 'Ask for less at once, or for a grant with a larger quota.' };
}

/** The least that any quota of the chain has left now, if it has one. */
export function quotaLeftOf(chain: Chain, nowMs: number): Remaining['quota'] {
  const lefts = quotasOf(chain).map(({ quota, slots }) => leftIn(quota, slots, nowMs));
  if (lefts.length === 0) return undefined;
  return { uses: leastOf(lefts.map(({ uses }) => uses)), budget: leastOf(lefts.map(({ cost }) => cost)) };
}

function leastOf(amounts: number[]): number | null {
  const least = Math.min(...amounts);
  return least === Infinity ? null : Math.max(0, least);
}

function exhaustion(chain: Chain, { uses, cost }: Spend): Refusal | undefined {
  for (const link of chain) {
    const left = remainingOf([link]);
    const cause =
      uses > (left.uses ?? Infinity) ? 'uses' : cost > (left.budget ?? Infinity) ? 'budget' : undefined;
    if (cause)
      return refusal('grant_exhausted', `The grant has too little left of its ${cause}.`, {
        grantId: link.id,
        cause,
        remaining: left,
      });
  }
  return undefined;
}

export function remainingOf(chain: Chain): Remaining {
  const least = (left: (link: Link) => number): number | null => leastOf(chain.map(left));
  return {
    uses: least((link) => (link.terms.constraints.maxUses ?? Infinity) - link.usesSpent),
    budget: least((link) => (link.terms.constraints.budget ?? Infinity) - link.budgetSpent),
  };
}

/** Whether a ceiling or a link above allows less than the last link's capabilities say. */
export function isCut(chain: Chain): boolean {
  const own = leafOf(chain).terms.capabilities;
  const above = [
    ...chain.slice(0, -1).map(({ terms }) => terms.capabilities),
    ...chain.map(({ ceiling }) => ceiling),
  ];
  return above.some((bound) => bound !== null && !contains(bound, own));
}

/** What the chain amounts to: what every link, and every ceiling over one, still allows. */
export function effectiveTerms(chain: Chain): Terms {
  const depth = Math.min(...chain.map((_, position) => spareDepth(chain, position)));
  const isBlocked = depth < 0 || chain.some((link) => link.revoked || link.suspended);
  let capabilities = isBlocked ? [] : leafOf(chain).terms.capabilities;
  for (const link of chain)
    capabilities = intersect(intersect(capabilities, link.terms.capabilities), link.ceiling);
  const constraints = chain.map((link) => link.terms.constraints).reduce(tighten);
  return { capabilities, constraints: { ...constraints, delegationDepth: Math.max(0, depth) } };
}

/** What the chain could be used for now. Only upstreams draw on a budget, so a spent one takes only them away. */
export function chainReach(chain: Chain, when: Omit<Ask, 'need'>): Capability[] {
  const { capabilities, constraints } = effectiveTerms(chain);
  const { uses, budget } = remainingOf(chain);
  if (uses === 0 || lapseOf(constraints, when)) return [];
  return budget === 0 ? capabilities.filter(({ resource }) => !isOfUpstream(resource)) : capabilities;
}

/** Under a trusted flow ceiling, the agents whose untrusted reading counts against this use. Otherwise none. */
export const flowHolders = (chain: Chain): string[] =>
  chain.some((link) => link.terms.constraints.flowCeiling === 'trusted')
    ? [...new Set(chain.map((link) => link.subject))]
    : [];
