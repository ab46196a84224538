// Which key was made with which, and so which keys fall with one that is revoked.
import { groupBy } from './terms.mjs';

/** For each connection, the call that redeemed its code. An owner finds its id by the refresh token. */
function* connectionsOf(facts) {
  const idOf = new Map(facts.done('identifyKey').map(({ input, body }) => [input.key, body.id]));
  for (const { input, body } of facts.done('redeemCode'))
    if (idOf.has(body.refresh_token))
      yield { id: idOf.get(body.refresh_token), maker: input.madeWith, isConnection: true };
}

/** The revocations that a cascade, the revocation of an agent's key and a client's own stand for, in the form of calls. */
export function impliedRevocations(facts) {
  const keys = facts
    .done('createOwnerKey', 'createAgentKey', 'createAgent')
    .map(({ by, body }) => ({ id: body.keyId, maker: by.keyId }));
  const madeWith = groupBy([...keys, ...connectionsOf(facts)], ({ maker }) => maker);
  const below = (id) => madeWith(id).flatMap((key) => [key, ...below(key.id)]);
  const fallingWith = ({ input, body }) =>
    input.cascade ? below(input.id) : madeWith(input.id).filter((key) => key.isConnection && body.key.agent);
  const implied = (call, id, complete) => ({
    ...call,
    op: 'revokeKey',
    input: { id },
    body: { complete },
    isImplied: true,
  });
  return [
    ...facts
      .done('revokeKey')
      .flatMap((call) => fallingWith(call).map(({ id }) => implied(call, id, call.body.complete))),
    ...facts.done('disconnect').map((call) => implied(call, call.input.id, true)),
  ];
}
