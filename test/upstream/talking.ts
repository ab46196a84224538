import { asFailure } from '../../src/contract/refusals.ts';
import { sealHeaders } from '../../src/crypto/sealed-headers.ts';
import type { Connection } from '../../src/upstream/connection.ts';
import { type Talk, talkTo } from '../../src/upstream/talk.ts';

export const env = {
  SIGNING_SECRET: 'the-signing-secret-of-the-tests-0123456789',
  ALLOW_LOOPBACK_UPSTREAMS: 'true',
  login: () => {
    throw new Error('no upstream here signs in');
  },
};

export const CALLER = { workspaceId: 'ws', agent: 'planner', traceId: 'trace', grantId: 'grant' };
export const SESSION = { id: 'session-1', version: '2025-11-25' };

export const talkAt =
  (url: string, identify = false) =>
  async <T>(converse: (connection: Connection) => Promise<T>, talk: Partial<Talk> = {}) => {
    const sealedHeaders = await sealHeaders(env, url, { 'x-key': 'stored' });
    return talkTo(
      env,
      { name: 'up', url, sealedHeaders, identify },
      { seconds: 60, caller: CALLER, ...talk },
      converse,
    );
  };

export const calling =
  (options = {}) =>
  (connection: Connection) =>
    connection.request('tools/call', { name: 'run' }, options);

export const refusalOf = (work: Promise<unknown>) =>
  work.then(
    (value) => Promise.reject(new Error(`was not refused: ${JSON.stringify(value)}`)),
    (thrown) => asFailure(thrown).error,
  );
