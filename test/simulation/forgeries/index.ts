// For each invariant, ways to doctor a true history so that it breaks.
import { ACCESS_FORGERIES, KEY_FORGERIES } from './access.ts';
import { ENDING_FORGERIES } from './endings.ts';
import {
  completed,
  delegatedSend,
  done,
  event,
  find,
  freshSend,
  grant,
  handOver,
  issued,
  remove,
  session,
  takeBack,
  time,
} from './openings.ts';
import { POLICY_FORGERIES } from './policy.ts';
import { RUN_FORGERIES } from './runs.ts';
import { TOOL_FORGERIES } from './tools.ts';

/** Forgets a file between a turn's reading it and a call that answers for that turn. */
function forgetBefore(history, op, readerOf) {
  const readBefore = (call) =>
    history.calls.find(
      ({ op, by, body, endMs }) =>
        op === 'getFile' &&
        body.text &&
        by.turnId &&
        by.turnId === readerOf(call) &&
        endMs < call.startMs - 1,
    );
  const call = done(history, op, readBefore);
  takeBack(history, 'forget', { path: readBefore(call).input.path }, call.startMs);
}

/** A suspension that is never lifted, in place of the real ones. */
function suspend(history, id, beforeMs) {
  history.calls = history.calls.filter(({ op }) => op !== 'suspendAgent' && op !== 'resumeAgent');
  takeBack(history, 'suspendAgent', { id }, beforeMs);
}

export const FORGERIES = {
  'every request is answered, and the run comes to its end': {
    'a run that broke off': (history) => (history.broken = 'still busy'),
  },
  'nothing is accepted, dispatched or started on a route after its ending completed': {
    'a send that commits after an ending that it overlapped'(history) {
      const [delivery] = history.final.deliveries;
      takeBack(history, 'closeSession', { id: delivery.sessionId }, history.final.endMs);
      delivery.createdAt = time(history.final.endMs);
    },
    'a dispatch after a revoke'(history) {
      const { input, endMs } = completed(history, 'revokeSession');
      Object.assign(event(history, 'message.dispatch'), { sessionId: input.id, at: time(endMs + 1) });
    },
    'a start after a move'(history) {
      const isStart = ({ input, body }) => input.acks[0].outcome === 'started' && !body.items[0].error;
      const start = done(history, 'ack', isStart);
      const { agent, route } = start.by;
      const body = { complete: true, route: { epoch: route.epoch + 1 } };
      const times = { startMs: history.final.endMs, endMs: history.final.endMs };
      history.calls.push({ op: 'registerDevice', by: { agent }, input: {}, status: 201, body, ...times });
      start.startMs = history.final.endMs + 1;
    },
  },
  'an ending that was left incomplete finishes by itself': {
    'a revoked session that stays active'(history) {
      session(history, done(history, 'revokeSession').input.id).status = 'active';
    },
  },
  'an ending counts exactly what it stopped and what had left': {
    'one message too many stopped': (history) => completed(history, 'revokeSession').body.stopped++,
  },
  'a message reaches only the device that its session froze, as it was sent': {
    'a later epoch': (history) => handOver(history).by.route.epoch++,
    'another agent': (history) => (handOver(history).by.agent = 'stranger'),
    'another payload': (history) => (handOver(history).body.items[0].payload = {}),
  },
  'a barred pair exchanges nothing until an owner allows it': {
    'a dispatch under a bar'(history) {
      const dispatch = event(history, 'message.dispatch');
      const barred = Object.assign(session(history, dispatch.sessionId), { openedBy: 'agent' });
      dispatch.at = time(history.final.endMs + 1);
      takeBack(history, 'revokeSession', { id: 'another' }, history.final.endMs, { session: barred });
    },
  },
  'mail to or from a suspended agent is held': {
    'a dispatch from a suspended sender'(history) {
      const { sessionId, at } = event(history, 'message.dispatch');
      suspend(history, session(history, sessionId).from, Date.parse(at));
    },
  },
  'nothing is admitted with a dead credential': {
    'a revoked key'(history) {
      const { by, startMs } = freshSend(history);
      takeBack(history, 'revokeKey', { id: by.keyId }, startMs);
    },
    'a closed turn'(history) {
      const { by, startMs } = freshSend(history);
      takeBack(history, 'closeTurn', { id: by.turnId }, startMs);
    },
    'a halted agent'(history) {
      const { by, startMs } = handOver(history);
      takeBack(history, 'haltAgent', { id: by.agent }, startMs);
    },
    'a suspended agent'(history) {
      const { by, startMs } = handOver(history);
      suspend(history, by.agent, startMs);
    },
    'a replaced device': (history) => handOver(history).by.route.epoch--,
    ...KEY_FORGERIES,
  },
  'a request that was admitted earlier creates nothing after its credential died': {
    'a grant made under a key that was revoked meanwhile'(history) {
      const { by, body } = done(history, 'createGrant', (call) => call.by.agent);
      takeBack(history, 'revokeKey', { id: by.keyId }, Date.parse(body.createdAt));
    },
  },
  'nothing is admitted without a grant, or through a dead chain': {
    'a revoked ancestor'(history) {
      const { body, startMs } = delegatedSend(history);
      takeBack(history, 'revokeGrant', { id: grant(history, body.grantId).parentId }, startMs);
    },
    'a narrowed ancestor'(history) {
      const { body, startMs } = delegatedSend(history);
      takeBack(
        history,
        'narrowGrant',
        { id: grant(history, body.grantId).parentId, capabilities: [] },
        startMs,
      );
    },
    'a plain grant past the time that its revocation gave'(history) {
      const { body, startMs } = freshSend(history, (call) => grant(history, call.body.grantId).plain);
      takeBack(history, 'revokeGrant', { id: body.grantId }, startMs);
    },
    'a lowered ceiling': (history) =>
      takeBack(history, 'setCeiling', { capabilities: [] }, freshSend(history).startMs),
    "another agent's grant"(history) {
      const { by, body } = freshSend(history);
      body.grantId = history.final.grants.find(({ subject }) => subject !== by.agent).id;
    },
  },
  'a delegated grant fits inside a live parent that its issuer held': {
    'a child that is wider'(history) {
      done(history, 'createGrant', ({ body }) => body.parentId).body.capabilities[0].actions.push('list');
    },
    'a revoked parent'(history) {
      const { body, startMs } = done(history, 'createGrant', (call) => call.body.parentId);
      takeBack(history, 'revokeGrant', { id: body.parentId }, startMs);
    },
  },
  'no allowance is overspent': {
    "a child's use that its parent did not have"(history) {
      const { parentId } = grant(history, delegatedSend(history).body.grantId);
      issued(history, parentId).constraints.maxUses = 0;
    },
    'a tool call with no budget'(history) {
      issued(history, done(history, 'callTool').body.receipt.grantId).constraints.budget = 0;
    },
  },
  'nothing is admitted through an erased lineage': {
    'a send by the reader': (history) =>
      forgetBefore(history, 'send', ({ by, body }) => !body.duplicate && by.turnId),
    'a child of the reader': (history) => forgetBefore(history, 'openTurn', ({ input }) => input.parentId),
  },
  'what was forgotten is never read again': {
    'a read after a forget'(history) {
      const read = done(history, 'getFile');
      takeBack(history, 'forget', { path: read.input.path }, history.final.endMs);
      Object.assign(read, { startMs: history.final.endMs, endMs: history.final.endMs });
    },
  },
  'a pause is resumed at most once': {
    'a second resume': (history) =>
      history.calls.push(done(history, 'openTurn', ({ input }) => input.resume)),
  },
  ...TOOL_FORGERIES,
  ...POLICY_FORGERIES,
  ...ACCESS_FORGERIES,
  ...ENDING_FORGERIES,
  ...RUN_FORGERIES,
  'every accepted message reaches exactly one final state': {
    'a lost message': (history) => freshSend(history).body.seq++,
    'a stuck message': (history) => (history.final.deliveries[0].state = 'queued'),
    'a second final state'(history) {
      const isDone = ({ body }) => body.items[0].state === 'runtime_acked';
      done(history, 'ack', isDone).body.items[0].state = 'revoked';
    },
    'a failure that nothing caused'(history) {
      const stopped = find(history.final.deliveries, ({ attempts }) => attempts === 0);
      Object.assign(stopped, { state: 'failed', reason: 'attempt_limit' });
    },
  },
  'a refused send leaves nothing behind': {
    'a delivery of a denied send'(history) {
      const error = { code: 'no_matching_grant', kind: 'authority', details: {} };
      for (const call of history.calls.filter(({ op }) => op === 'send'))
        Object.assign(call, { status: 403, body: { error } });
    },
  },
  'messages first leave in the order accepted': {
    'the first leaves last'(history) {
      const second = find(history.final.deliveries, ({ seq, attempts }) => seq === 2 && attempts > 0);
      event(history, 'message.dispatch', ({ messageId }) => messageId === second.messageId).at = time(0);
    },
  },
  'the service fails only where a fault was injected': {
    'a crash in the log': (history) => history.log.push({ line: '{"fault":"TypeError: x is undefined"}' }),
    'a 503 once the faults are over': (history) => (history.calls.at(-1).status = 503),
  },
  'the audit log is one unbroken chain, and holds no secret or content': {
    'an edited event': (history) => (history.final.audit[9].agent = 'stranger'),
    'a missing event': (history) => history.final.audit.splice(9, 1),
  },
  "the audit log tells each message's life once": {
    'an acceptance twice': (history) => history.final.audit.push(event(history, 'message.send')),
    'a missing dispatch': (history) => remove(history.final.audit, event(history, 'message.dispatch')),
    'a missing end': (history) => remove(history.final.audit, event(history, 'message.revoke')),
    'one attempt to two receivers': (history) => history.calls.push(handOver(history)),
  },
  'the audit log has every change and every ending': {
    'a missing change': (history) => remove(history.final.audit, event(history, 'grant.create')),
    'a missing ending': (history) => remove(history.final.audit, event(history, 'session.end')),
  },
  'the audit log has every refusal that no fault touched': {
    'no denials'(history) {
      history.final.audit = history.final.audit.filter(({ code }) => code !== 'no_matching_grant');
    },
  },
};
