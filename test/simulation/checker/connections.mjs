// Refresh tokens. What an ended connection's access token may do is judged with every other dead credential.
import { describe, groupBy, ms, succeeded } from './terms.mjs';

export const connectionInvariants = {
  /** A refresh that overlaps the revocation proves nothing by itself. The times of their commits do. */
  *'no connection is refreshed after it was revoked'(facts) {
    const revocationsOf = groupBy(facts.done('revokeKey'), ({ input }) => input.id);
    for (const call of facts.done('refresh'))
      for (const revocation of revocationsOf(call.input.id))
        if (revocation.endMs <= call.startMs) yield `${describe(call)} came after ${describe(revocation)}`;
    const endsOf = groupBy(facts.events('key.revoke'), ({ details }) => details.revokedKeyId);
    for (const { keyId, at, seq } of facts.events('connection.refresh'))
      for (const end of endsOf(keyId))
        if (ms(end.at) < ms(at)) yield `event ${seq} renewed ${keyId}, which event ${end.seq} had ended`;
  },

  /** The token before the newest still works, for a client whose answer was lost. */
  *'an old refresh token gets nothing, and ends its connection'(facts) {
    const refreshesOf = groupBy(facts.all('refresh'), ({ input }) => input.id);
    for (const call of facts.all('refresh')) {
      const renewals = refreshesOf(call.input.id).filter(succeeded);
      if (!renewals.some(({ input, endMs }) => input.serial > call.input.serial && endMs <= call.startMs))
        continue;
      if (succeeded(call)) yield `${describe(call)} was answered for an old token`;
      const later = renewals.find(({ startMs }) => call.endMs <= startMs);
      if (later && call.body.error?.code === 'invalid_grant')
        yield `${describe(later)} was answered after the reuse in ${describe(call)}`;
    }
  },
};
