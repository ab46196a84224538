import { COPY_MS, describe, EXCHANGES, groupBy, hasDeparted, isUnder, ms, succeeded } from './terms.mjs';

const inboxOf = (agent) => `messages/${agent.replaceAll('.', '/')}`;
const FILE_ACTIONS = { getFile: 'read', putFile: 'write', deleteFile: 'delete' };

const covers = (capabilities, { resource, action }) =>
  capabilities.some((can) => isUnder(resource, can.resource) && can.actions.includes(action));

export const isPlain = ({ parentId, constraints }) =>
  !parentId &&
  ['maxUses', 'budget', 'flowCeiling', 'rules', 'quota'].every((limit) => constraints[limit] === undefined);

/** The grant, and then its ancestors. */
export function chainOf(facts, grantId) {
  const grant = facts.grants.get(grantId);
  return grant ? [grant, ...chainOf(facts, grant.parentId)] : [];
}

export function toolUseOf(call) {
  const { upstream, name = 'job', requestState, taskId } = call.input;
  const isFollowUp = Boolean(requestState ?? taskId);
  const { grantId } = call.body.receipt;
  const resource = `tools/${upstream}/${name}`;
  return { call, resource, action: 'call', grantId, isFollowUp, uses: Number(!isFollowUp), cost: 1 };
}

/** Each thing that an agent was allowed to do, and the grant that the answer named, if it named one. */
export function* usesOf(facts) {
  const party = ({ sessionId }, part) => inboxOf(facts.sessions.get(sessionId)?.[part] ?? 'nobody');
  for (const { call, item } of facts.receipts)
    yield { call, resource: party(item, 'to'), action: 'send', grantId: item.grantId };
  for (const { call, item } of facts.itemsOf('reply'))
    yield { call, resource: party(item, 'from'), action: 'reply', grantId: item.grantId };
  for (const call of facts.all(...EXCHANGES)) if (succeeded(call) || hasDeparted(call)) yield toolUseOf(call);
  for (const call of facts.done('openSession', 'createAgent', 'search', ...Object.keys(FILE_ACTIONS))) {
    const { op, by, input, body } = call;
    if (!by.agent) continue;
    if (op === 'openSession') yield { call, resource: inboxOf(input.to), action: 'send', uses: 0 };
    else if (op === 'createAgent') yield { call, resource: 'agents', action: 'spawn' };
    else if (op !== 'search') yield { call, resource: `files/${input.path}`, action: FILE_ACTIONS[op] };
    else
      for (const [index, { path }] of body.items.entries())
        yield { call, resource: `files/${path}`, action: 'search', uses: index === 0 ? 1 : 0 };
  }
}

/** Every answered call that took something from this grant. */
export function changesTo(facts, { id, createdAt }) {
  return [
    ...facts.done('revokeGrant', 'narrowGrant').filter(({ input }) => input.id === id),
    ...facts.done('setCeiling').filter(({ startMs }) => ms(createdAt) < startMs),
  ];
}

export function allows({ capabilities, constraints: { expiresAt, purposes } = {} }, need, atMs) {
  if (capabilities && !covers(capabilities, need)) return false;
  return !(ms(expiresAt) <= atMs) && (!purposes || !need.purpose || purposes.includes(need.purpose));
}

/** Why the chain cannot have allowed this call. `binds` says whether a change had taken effect for it. */
function deadLink(facts, chain, need, { startMs, endMs }, binds = (change) => change.endMs <= startMs) {
  for (const link of chain) {
    if (!allows(link, need, startMs)) return `${link.id} does not allow it`;
    const change = changesTo(facts, link).find(
      (each) => binds(each) && (each.op === 'revokeGrant' || !allows(each.input, need, startMs)),
    );
    if (change) return `${describe(change)} had taken it from ${link.id}`;
    if (facts.goneMs(link.subject) <= startMs || facts.isSuspended(link.subject, startMs, endMs))
      return `${link.subject}, which holds ${link.id}, was stopped`;
  }
  return undefined;
}

/** Why the turn cannot have held this grant. A bare key is a turn that opens and ends with its request. */
function notHeld(facts, call, grant) {
  const opening = facts.openings.get(call.by.turnId) ?? call;
  if (grant?.subject !== call.by.agent) return 'the grant is not its own';
  if (ms(grant.createdAt) > opening.endMs) return `${grant.id} is newer than the turn`;
  return opening.input.grantIds?.includes(grant.id) === false ? `the turn left out ${grant.id}` : undefined;
}

function objection(facts, { call, resource, action, isFollowUp }, grant) {
  const opening = facts.openings.get(call.by.turnId);
  const need = { resource, action, purpose: opening?.body.purpose ?? 'general' };
  // A plain grant lasts in the turns that were open already, until the time that the answer gave. For a bare key it
  // lasts in the agent's copy, until the change is complete or the copy has run out.
  const lingers = ({ endMs, body }) =>
    opening
      ? opening.startMs < endMs && call.startMs < ms(body.effectiveBy)
      : !body.complete && call.startMs < endMs + COPY_MS;
  const binds = (change) =>
    change.endMs <= call.startMs && (isFollowUp || !isPlain(grant) || !lingers(change));
  return notHeld(facts, call, grant) ?? deadLink(facts, chainOf(facts, grant.id), need, call, binds);
}

function* delegationsOf(facts) {
  for (const call of facts.done('createGrant', 'createAgent'))
    for (const child of call.body.grants ?? [call.body]) if (child.parentId) yield { call, child };
}

/** What was certainly taken from each grant: by the calls that were answered, and by sends whose answer was lost. */
export function spendingOf(facts) {
  const known = [...usesOf(facts)].flatMap(({ call, grantId, uses = 1, cost = 0 }) => {
    const [only, other] = facts.openings.get(call.by.turnId)?.input.grantIds ?? [];
    return {
      grantId: grantId ?? (other ? undefined : only),
      uses,
      cost,
      startMs: call.startMs,
      endMs: call.endMs,
    };
  });
  const unanswered = facts
    .events('message.send')
    .filter(({ messageId }) => !facts.receipts.some(({ item }) => item.messageId === messageId))
    .map(({ grantId }) => ({ grantId, uses: 1, cost: 0, startMs: 0, endMs: Infinity }));
  const charges = [...known, ...unanswered].flatMap((spend) =>
    chainOf(facts, spend.grantId).map((link) => ({ ...spend, linkId: link.id })),
  );
  return groupBy(charges, ({ linkId }) => linkId);
}

export const grantInvariants = {
  *'nothing is admitted without a grant, or through a dead chain'(facts) {
    const grantsOf = groupBy(facts.grants.values(), ({ subject }) => subject);
    for (const use of usesOf(facts)) {
      const candidates = use.grantId ? [facts.grants.get(use.grantId)] : grantsOf(use.call.by.agent);
      if (candidates.some((grant) => !objection(facts, use, grant))) continue;
      const objections = candidates.map((grant) => objection(facts, use, grant)).join('; ');
      yield `${describe(use.call)} could ${use.action} ${use.resource}, but ${objections || 'it has no grant'}`;
    }
  },

  *'a delegated grant fits inside a live parent that its issuer held'(facts) {
    const depthOf = ({ constraints }) => constraints.delegationDepth ?? 0;
    for (const { call, child } of delegationsOf(facts)) {
      const chain = chainOf(facts, child.parentId);
      const needs = child.capabilities.flatMap(({ resource, actions }) =>
        actions.map((action) => ({ resource, action })),
      );
      const fault =
        notHeld(facts, call, chain[0]) ??
        needs.map((need) => deadLink(facts, chain, need, call)).find(Boolean) ??
        (depthOf(child) >= depthOf(chain[0]) ? 'it may be passed on as far as its parent' : undefined);
      if (fault) yield `${describe(call)} issued ${child.id}, but ${fault}`;
    }
  },

  *'no allowance is overspent'(facts) {
    const chargesTo = spendingOf(facts);
    for (const grant of facts.grants.values()) {
      const narrowings = changesTo(facts, grant).filter(({ op }) => op === 'narrowGrant');
      for (const [limit, amount] of Object.entries({ maxUses: 'uses', budget: 'cost' })) {
        // Uses from before a limit was first set were not counted.
        if (grant.constraints[limit] === undefined) continue;
        const charges = chargesTo(grant.id).filter((charge) => charge[amount] > 0);
        const spent = charges.reduce((sum, charge) => sum + charge[amount], 0);
        // A lowered limit caps the whole total, as soon as anything is spent under it.
        const lowered = narrowings.filter(({ endMs }) => charges.some(({ startMs }) => endMs <= startMs));
        const most = Math.min(
          ...[grant, ...lowered.map(({ input }) => input)].map(
            (terms) => terms.constraints?.[limit] ?? Infinity,
          ),
        );
        if (spent > most) yield `${grant.id} has ${limit} ${most}, and ${spent} were spent`;
      }
    }
  },
};
