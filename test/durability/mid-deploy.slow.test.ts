// During a deploy a Worker of one release calls objects of the other.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Miniflare } from 'miniflare';
import { expect, onTestFinished, test } from 'vitest';
import { DECLARED } from '../../src/cli/local-server.ts';
import { createClient } from '../../src/client/index.ts';
import { caller, mayCall, result } from '../mcp/caller.ts';
import { SECRETS } from '../support/server.ts';
import { lastingUpstream } from './crashable.ts';
import { buildRelease } from './release.ts';

/** The Worker of one checkout, in front of the objects of another. */
async function serveMixed(workerFrom: string, objectsFrom: string) {
  const worker = (name: string, checkout: string) => ({
    ...DECLARED,
    name,
    modules: [
      {
        type: 'ESModule' as const,
        path: 'worker.js',
        contents: readFileSync(join(checkout, 'dist/worker.js'), 'utf8'),
      },
    ],
    // The release has no such class.
    durableObjects: Object.fromEntries(
      Object.entries(DECLARED.durableObjects)
        .filter(([binding]) => binding !== 'LOGIN')
        .map(([binding, declared]) => [binding, { ...declared, scriptName: 'objects' }]),
    ),
    unsafeDirectSockets: [{ host: '127.0.0.1' }],
    bindings: { ...SECRETS, ALLOW_LOOPBACK_UPSTREAMS: 'true' },
  });
  const workers = [worker('worker', workerFrom), worker('objects', objectsFrom)];
  const miniflare = new Miniflare({ host: '127.0.0.1', cf: false, workers });
  onTestFinished(() => miniflare.dispose());
  const urlOf = async (name: string) => (await miniflare.unsafeGetDirectURL(name)).origin;
  return { url: await urlOf('worker'), unmixedUrl: await urlOf('objects') };
}

test.for(['Worker', 'objects'])(
  'with the new %s only, agents still send, receive and call tools',
  async (newer, context) => {
    const release = buildRelease(context);
    const { url, unmixedUrl } = await (newer === 'Worker'
      ? serveMixed('.', release)
      : serveMixed(release, '.'));
    const as = (credential: string) => createClient({ url, credential, retries: 0 });
    // The admin key needs a call that the release's registry lacks, so it gets a 503 until both are new.
    const admin = createClient({ url: unmixedUrl, credential: SECRETS.ADMIN_KEY });
    const owner = as((await admin.createWorkspace({ name: 'mixed' })).ownerKey);
    const keyOf = async (id: string) => (await owner.createAgent({ id })).key;
    const [alice, bob] = [await keyOf('alice'), await keyOf('bob')];
    await owner.putUpstream({ name: 'up', url: (await lastingUpstream()).url });
    const capabilities = [{ resource: 'messages', actions: ['send' as const] }, mayCall('up')];
    const grant = await owner.createGrant({ subject: 'alice', capabilities });
    const device = as((await as(bob).registerDevice()).token);

    for (const credential of [alice, (await as(alice).openTurn()).token]) {
      const { messageId } = await as(credential).send({ to: 'bob', payload: 1 });
      expect((await device.receive({ waitSeconds: 30 })).items).toMatchObject([{ messageId }]);
      const tools = caller((init) => fetch(`${url}/mcp/up`, init), credential);
      for (let call = 0; call < 4; call++) expect(result(await tools.call('echo')).isError).toBeFalsy();
    }
    expect(await owner.revokeGrant({ id: grant.id })).toMatchObject({ complete: true });
    await expect(as(alice).send({ to: 'bob', payload: 2 })).rejects.toMatchObject({
      code: 'no_matching_grant',
    });
  },
);
