import { done, event, find, takeBack, time } from './openings.ts';

const refusedToRole = (history, test) =>
  find(history.calls, (call) => call.body.error?.code === 'role_forbids' && test(call));
const allow = (call) => Object.assign(call, { status: 200, body: { key: {}, grants: [], items: [] } });
const secondRefresh = (history) => done(history, 'refresh', ({ input }) => input.serial === 1);
const after = ({ endMs }, ms) => ({ startMs: endMs + ms, endMs: endMs + ms });

/** More ways for a credential to be dead. */
export const KEY_FORGERIES = {
  'a key made with one that was revoked with a cascade'(history) {
    const isUsed = ({ body }) =>
      history.calls.some((call) => call.by.keyId === body.keyId && !call.body.error);
    const { by } = done(history, 'createAgentKey', isUsed);
    history.calls = history.calls.filter(
      (call) => call.by.keyId !== by.keyId || call.op === 'createAgentKey',
    );
    const made = history.calls.filter((call) => call.by.keyId === by.keyId);
    for (const call of made) call.startMs = 0;
    takeBack(history, 'revokeKey', { id: by.keyId, cascade: true }, 2);
  },
  'a connection that its client had ended'(history) {
    const ids = history.calls.filter(({ op }) => op === 'identifyKey').map(({ body }) => body.id);
    const { by, startMs } = done(history, 'callTool', (call) => ids.includes(call.by.keyId));
    takeBack(history, 'disconnect', { id: by.keyId }, startMs);
  },
  'an owner key that has expired'(history) {
    const { by, startMs } = find(history.calls, (call) => call.by.role && !call.body.error);
    by.expiresAt = time(startMs);
  },
};

export const ACCESS_FORGERIES = {
  'no connection is refreshed after it was revoked': {
    'a refresh after a revoke'(history) {
      const { input, startMs } = done(history, 'refresh');
      takeBack(history, 'revokeKey', { id: input.id }, startMs);
    },
    'a refresh that commits after a revoke that it overlapped'(history) {
      const { keyId, at } = event(history, 'connection.refresh');
      const details = { revokedKeyId: keyId };
      Object.assign(event(history, 'key.revoke'), { details, at: time(Date.parse(at) - 1) });
    },
  },
  'an old refresh token gets nothing, and ends its connection': {
    'an old token that works'(history) {
      const call = secondRefresh(history);
      history.calls.push({ ...call, input: { ...call.input, serial: 0 }, ...after(call, 1) });
    },
    'a refresh after a reuse'(history) {
      const call = secondRefresh(history);
      const body = { error: { code: 'invalid_grant' } };
      history.calls.push({ ...call, input: { ...call.input, serial: 0 }, body, ...after(call, 1) });
      history.calls.push({ ...call, input: { ...call.input, serial: 2 }, ...after(call, 2) });
    },
  },
  'a lesser role changes and reads what it may, and nothing else': {
    'a payload that is read': (history) => allow(refusedToRole(history, ({ op }) => op === 'getDelivery')),
    'a grant that is given': (history) => allow(refusedToRole(history, ({ op }) => op === 'createGrant')),
    'an operator that cannot take back'(history) {
      refusedToRole(history, ({ op }) => op === 'revokeSession').by.role = 'operator';
    },
  },
};
