// Once the faults stop, all that can move does so without a nudge.
import { groupBy, keyOf, ms } from './terms.mjs';

/** Room for the backoffs of a few retries, and far less than the receiver's ack deadline. */
const PROMPT_MS = 90_000;

export const livenessInvariants = {
  *'once faults stop, mail reaches a waiting receiver without a nudge'(facts) {
    const { sessionId, endMs } = facts.history.squall;
    const handOversOf = groupBy(facts.handOvers, ({ item }) => keyOf(item));
    for (const delivery of facts.deliveriesIn(sessionId))
      if (!handOversOf(keyOf(delivery)).some(({ call }) => call.endMs <= endMs + PROMPT_MS))
        yield `${keyOf(delivery)} had not come ${PROMPT_MS} ms after the last fault`;
  },

  /** A read may catch up on what is overdue, so it is the time of the commit that counts. */
  *'once faults stop, mail that has expired or lost its route finishes without a nudge'(facts) {
    for (const [key, { sessionId, expiresAt, finishedAt }] of facts.deliveryOf) {
      const dueMs = Math.min(ms(expiresAt), ms(facts.sessions.get(sessionId).endedAt) || Infinity);
      const lateMs = ms(finishedAt) - Math.max(dueMs + PROMPT_MS, facts.history.calmMs);
      if (lateMs > 0) yield `${key} finished ${lateMs} ms late`;
    }
  },
};
