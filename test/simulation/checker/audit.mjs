import { createHash } from 'node:crypto';
import { describe, groupBy, hasDeparted, keyOf, ms } from './terms.mjs';

// prettier-ignore
const EVENT_OF = {
  createAgent: 'agent.create', updateAgent: 'agent.update', suspendAgent: 'agent.suspend',
  resumeAgent: 'agent.resume', haltAgent: 'agent.halt',
  createAgentKey: 'key.create', createOwnerKey: 'key.create', revokeKey: 'key.revoke', restartKey: 'key.restart',
  createGrant: 'grant.create', narrowGrant: 'grant.narrow', revokeGrant: 'grant.revoke', setCeiling: 'ceiling.set',
  openTurn: 'turn.open', closeTurn: 'turn.close', pauseTurn: 'turn.pause',
  openSession: 'session.open', approveSession: 'session.approve', renewSession: 'session.renew',
  revokeSession: 'session.revoke', closeSession: 'session.close',
  createCollaboration: 'collaboration.create', revokeCollaboration: 'collaboration.revoke',
  allowSignIn: 'connection.allow', registerDevice: 'device.register', openSocket: 'socket.open', reply: 'message.reply',
  putFile: 'file.write', getFile: 'file.read', deleteFile: 'file.delete', forget: 'file.forget',
  putUpstream: 'upstream.put', deleteUpstream: 'upstream.delete', callTool: 'tool.call',
  pollTask: 'task.get', updateTask: 'task.update', cancelTask: 'task.cancel',
};

/** Most text needs no escape, and `JSON.stringify` is slow to find that out. */
const quoted = (text) => (/^[\w .:/-]*$/.test(text) ? `"${text}"` : JSON.stringify(text));

/** RFC 8785, for values that came from JSON. */
function canonical(value) {
  if (Array.isArray(value)) return `[${value.map(canonical).join(',')}]`;
  if (typeof value === 'string') return quoted(value);
  if (value === null || typeof value !== 'object') return String(value);
  let members = '';
  for (const name of Object.keys(value).sort())
    members += `${members && ','}${quoted(name)}:${canonical(value[name])}`;
  return `{${members}}`;
}

/** The final state that an event announces, if it announces one. */
function finalStateIn({ type, details }) {
  if (type === 'message.revoke' || type === 'message.recall') return 'revoked';
  if (type === 'message.fail') return 'failed';
  return ['runtime_acked', 'failed'].includes(details.state) ? details.state : undefined;
}

export const auditInvariants = {
  *'the audit log is one unbroken chain, and holds no secret or content'({ audit }) {
    for (const [index, { hash, ...event }] of audit.entries()) {
      const text = canonical(event);
      if (event.seq !== index + 1 || event.prev !== (audit[index - 1]?.hash ?? '0'.repeat(64)))
        yield `event ${event.seq} does not follow the one before it`;
      if (createHash('sha256').update(text).digest('hex') !== hash)
        yield `event ${event.seq} has the wrong hash`;
      if (/lh_(owner|agent|turn|device)_|version\d|answer\d/.test(text))
        yield `event ${event.seq} says too much`;
    }
  },

  *"the audit log tells each message's life once"(facts) {
    const types = ['send', 'dispatch', 'requeue', 'ack', 'reply', 'fail', 'revoke', 'recall'].map(
      (step) => `message.${step}`,
    );
    const events = facts.events(...types);
    const eventsOf = groupBy(events, keyOf);
    for (const event of events)
      if (!facts.deliveryOf.has(keyOf(event))) yield `event ${event.seq} is about no known message`;

    for (const [key, { state, attempts }] of facts.deliveryOf) {
      const count = (type) => eventsOf(key).filter((event) => event.type === type).length;
      if (count('message.send') !== 1) yield `${key} was accepted ${count('message.send')} times`;
      const left =
        count('message.dispatch') - eventsOf(key).filter(({ details }) => details.neverLeft).length;
      if (left !== attempts) yield `${key} has ${attempts} attempts and ${left} dispatches that left`;
      // A reply may come after the end, and then repeats it.
      const endings = eventsOf(key).filter(finalStateIn);
      const ends = endings.length > 1 ? endings.filter(({ type }) => type !== 'message.reply') : endings;
      if (count('message.reply') > 1) yield `${key} was answered more than once`;
      const told = ends.map(finalStateIn).join(' and ');
      if (told !== state) yield `${key} is ${state}, and the log says ${told || 'nothing'}`;
    }

    const seen = new Set();
    for (const { call, item } of facts.handOvers) {
      const isDispatch = ({ type, details }) =>
        type === 'message.dispatch' && details.attempt === item.attempt;
      const attempt = `attempt ${item.attempt} of ${keyOf(item)}`;
      if (!eventsOf(keyOf(item)).some(isDispatch))
        yield `${describe(call)} got ${attempt}, which is not logged`;
      if (seen.has(attempt)) yield `${attempt} was handed over twice`;
      seen.add(attempt);
    }
  },

  *'the audit log has every change and every ending'(facts) {
    for (const call of facts.done(...Object.keys(EVENT_OF)).filter(({ isImplied }) => !isImplied)) {
      const isIt = ({ at, keyId }) =>
        keyId === call.by.keyId && call.startMs <= ms(at) && ms(at) <= call.endMs;
      if (call.body.created !== false && !facts.events(EVENT_OF[call.op]).some(isIt))
        yield `${describe(call)} left no event`;
    }
    const endsOf = groupBy(facts.events('session.end'), ({ sessionId }) => sessionId);
    for (const { id, endedAt } of facts.sessions.values()) {
      const { length } = endsOf(id);
      if (length > 1 || (endedAt && length === 0)) yield `the log ends ${id} ${length} times`;
    }
  },

  /** A flood of refusals is logged as a count. And the Worker has no storage, so a fault can cost it one. */
  *'the audit log has every refusal that no fault touched'(facts) {
    const logged = groupBy(
      facts.audit.filter(({ outcome }) => outcome === 'refused'),
      ({ agent, code }) => `${agent} ${code}`,
    );
    const owed = new Map();
    for (const { by, body, faulted } of facts.calls) {
      if (
        !body.error ||
        faulted ||
        hasDeparted({ body }) ||
        ['credential', 'unavailable'].includes(body.error.kind)
      )
        continue;
      const { code, details } = body.error;
      const key = `${by.agent ?? null} ${code === 'message_request_not_accepted' ? details.cause : code}`;
      owed.set(key, (owed.get(key) ?? 0) + 1);
    }
    for (const [key, count] of owed) {
      const found = logged(key).reduce((sum, event) => sum + event.count, 0);
      if (found < count) yield `${key} was answered ${count} times and logged ${found} times`;
    }
  },
};
