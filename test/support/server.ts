// The built Worker on a real loopback port, for tests that run in Node.
import { type LocalOptions, startLocalServer } from '../../src/cli/local-server.ts';
import { createClient } from '../../src/client/index.ts';

export const SECRETS = {
  ADMIN_KEY: 'the-admin-key-of-the-tests-0123456789',
  SIGNING_SECRET: 'the-signing-secret-of-the-tests-0123456789',
};

/** A server of the test's own, for one that stops, restarts or configures it. Any other takes `sharedServer`. */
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

export type Server = Omit<Awaited<ReturnType<typeof serve>>, 'stop'>;

let shared: Promise<Server> | undefined;

/** One server for all the files that a process runs. Each test makes its own workspace. It ends with the process. */
export const sharedServer = (): Promise<Server> => (shared ??= serve());
