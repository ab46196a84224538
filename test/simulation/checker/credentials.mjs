import { describe, isInFamily, ms, succeeded } from './terms.mjs';

const before = (calls, atMs, test) => calls.find((call) => call.endMs <= atMs && test(call));

/** Why the holder of this key could not act at any moment of this time, if that is certain. */
function keyDeath(facts, { agent, keyId, expiresAt }, fromMs, toMs) {
  const revocation = facts
    .done('revokeKey')
    .find((call) => call.input.id === keyId && facts.effectiveMs(call) <= fromMs);
  if (revocation) return describe(revocation);
  if (ms(expiresAt) <= fromMs) return 'the expiry of its key';
  if (facts.goneMs(agent) <= fromMs) return 'the end of its agent';
  return facts.isSuspended(agent, fromMs, toMs) ? 'the suspension of its agent' : undefined;
}

function turnDeath(facts, { agent, turnId }, atMs) {
  const opening = facts.openings.get(turnId);
  if (ms(opening.body.expiresAt) <= atMs) return 'the expiry of its turn';
  const ending =
    before(facts.done('closeTurn', 'pauseTurn'), atMs, ({ input }) => input.id === turnId) ??
    before(
      facts.completed('suspendAgent'),
      atMs,
      ({ input, startMs }) => isInFamily(agent, input.id) && opening.endMs <= startMs,
    );
  return ending && describe(ending);
}

function deviceDeath(facts, { agent, route }, atMs) {
  const isMove = ({ by, body }) => by.agent === agent && body.route.epoch > route.epoch;
  const move = before(facts.done('registerDevice'), atMs, isMove);
  return move && describe(move);
}

export const credentialInvariants = {
  *'nothing is admitted with a dead credential'(facts) {
    for (const call of facts.calls.filter(succeeded)) {
      const { by, startMs, endMs } = call;
      const death =
        keyDeath(facts, by, startMs, endMs) ??
        (by.kind === 'turn' ? turnDeath(facts, by, startMs) : undefined) ??
        (by.kind === 'device' ? deviceDeath(facts, by, startMs) : undefined);
      if (death) yield `${describe(call)} was admitted after ${death}`;
    }
  },

  *'a request that was admitted earlier creates nothing after its credential died'(facts) {
    for (const call of facts.done('createAgent', 'createGrant', 'openSession', 'createCollaboration')) {
      const createdMs = ms(call.body.createdAt);
      const death = createdMs > call.startMs && keyDeath(facts, call.by, createdMs, createdMs);
      if (death && call.body.created !== false) yield `${describe(call)} made ${call.body.id} after ${death}`;
    }
  },
};
