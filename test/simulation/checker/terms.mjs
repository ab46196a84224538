// The words in which the invariants are written.

export const ms = Date.parse;
export const isUnder = (path, top) => path === top || path.startsWith(`${top}/`);
export const isInFamily = (agent, founder) => agent === founder || Boolean(agent?.startsWith(`${founder}.`));
export const keyOf = ({ sessionId, messageId }) => `${sessionId} ${messageId}`;
export const describe = ({ op, by, n, isImplied }) =>
  `call ${n} (${isImplied ? 'implied: ' : ''}${op} by ${by.agent ?? by.kind})`;

/** How long an agent's object may go by its copy of a key and its grants. */
export const COPY_MS = 10_000;

export const SENDS = ['send', 'sendBatch', 'request'];

export const FOLLOW_UPS = ['pollTask', 'updateTask', 'cancelTask'];
export const EXCHANGES = ['callTool', ...FOLLOW_UPS];

export const succeeded = ({ status, body }) => status < 300 && !body.error;
export const hasDeparted = ({ body }) => body.error?.details?.departed === true;
/** Of a delivery, an event or an error. */
export const isRecalled = ({ reason, code }) => (reason ?? code) === 'message_recalled';
/** The Worker asks again when an answer is lost, and the owner's key may have died since the first try committed. */
const diedBetweenTries = ({ by, body, faulted = false }) =>
  faulted && by.kind === 'owner' && body.error.code === 'invalid_credential';
/** It succeeded, or nobody can tell. */
export const mayHaveActed = (call) =>
  !call.body.error || call.body.error.kind === 'unavailable' || hasDeparted(call) || diedBetweenTries(call);
/** A call that timed out can take effect after its answer, until this. */
export const settledMs = ({ endMs, landedMs = 0 }) => Math.max(endMs, landedMs);

export function groupBy(items, keyFor) {
  const groups = new Map();
  for (const item of items) {
    const key = keyFor(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return (key) => groups.get(key) ?? [];
}
