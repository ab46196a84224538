import { find, time } from './openings.ts';

const part = ({ epilogue }, name) => find([epilogue[name]], Boolean);
const cleaned = (history, kind) =>
  find(
    part(history, 'month')[kind],
    ({ cleanedAt }) => Date.parse(cleanedAt) < history.final.endMs + 30 * 86_400_000,
  );
const admit = ({ epilogue }, by, startMs) =>
  epilogue.calls.push({ op: 'openTurn', by, status: 201, body: {}, startMs });

export const ENDING_FORGERIES = {
  'once faults stop, mail reaches a waiting receiver without a nudge': {
    'a message that waits for its ack deadline'({ frames, squall }) {
      const isOfSquall = ({ frame }) => frame.message?.sessionId === squall.sessionId;
      find(frames, isOfSquall).sentMs += 3_600_000;
    },
  },
  'once faults stop, mail that has expired or lost its route finishes without a nudge': {
    'an expiry that waits for a reader'({ final, calmMs }) {
      Object.assign(final.deliveries[0], { expiresAt: time(calmMs), finishedAt: time(final.endMs) });
    },
  },
  'what has ended is deleted after 30 days, and nothing else is': {
    'a session that is kept': (history) => (cleaned(history, 'sessions').cleanedAt = null),
    'a session that goes early': (history) =>
      (cleaned(history, 'sessions').cleanedAt = time(history.final.endMs)),
    'an agent that is kept': (history) => (cleaned(history, 'agents').cleanedAt = null),
    'a living agent that goes': (history) => (cleaned(history, 'agents').status = 'active'),
  },
  'nothing revives what was cleaned up': {
    'an inbox that is made again': (history) =>
      part(history, 'month').stored.push(`Inbox ws/${cleaned(history, 'agents').id}`),
    'a key that works again': (history) => admit(history, { agent: cleaned(history, 'agents').id }, 0),
  },
  'a deleted workspace admits nobody, and leaves nothing': {
    'an object that is left': (history) => part(history, 'deletion').stored.push('Ledger ws'),
    'a deletion that never ends': (history) =>
      part(history, 'deletion').workspaces.push({ status: 'deleting' }),
    'a key that still works': (history) => admit(history, { kind: 'key' }, part(history, 'deletion').atMs),
  },
};
