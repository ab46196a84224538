// The built Worker on a real loopback port, for tests that run in Node.
import { type LocalOptions, startLocalServer } from '../../src/cli/local-server.ts';
import { createClient } from '../../src/client/index.ts';

export const SECRETS = {
  ADMIN_KEY: 'the-admin-key-of-the-tests-0123456789',
  SIGNING_SECRET: 'the-signing-secret-of-the-tests-0123456789',
};

export async function serve({ bindings, ...options }: Partial<LocalOptions> = {}) {
  const server = await startLocalServer({
    port: 0,
    bundle: new URL('../../dist/worker.js', import.meta.url),
    bindings: { ...SECRETS, AGENT_RATE_LIMIT: '100000', ...bindings },
    ...options,
  });
  const as = (credential: string) =>
    Object.assign(createClient({ url: server.url, credential }), { token: credential });
  /** A fresh workspace, as its owner. */
  const workspace = async () => as((await as(SECRETS.ADMIN_KEY).createWorkspace({ name: 'test' })).ownerKey);
  return { ...server, as, workspace };
}
