// Data that a release stored must open, whole, in every later one. write-data-folder.mjs made these folders.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { gunzipSync } from 'node:zlib';
import { build } from 'esbuild';
import { expect, onTestFinished, test } from 'vitest';
import { DECLARED } from '../../src/cli/local-server.ts';
import { verifyAudit } from '../../src/client/index.ts';
import { serve } from '../support/server.ts';

const RELEASED = 'test/durability/released';

/** Today's Worker on a release's data, with its clock set back to when that release stopped, so nothing has expired. */
async function reopen({ files, secrets, stoppedMs }: any) {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-released-'));
  for (const [path, content] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(folder, 'data', path)), { recursive: true });
    writeFileSync(join(folder, 'data', path), content, 'base64');
  }
  const classes = Object.values(DECLARED.durableObjects).map(({ className }) => className);
  const contents = `
    import * as worker from './dist/worker.js';
    const [behindMs, now] = [${Date.now() - stoppedMs}, Date.now];
    Date.now = () => now() - behindMs;
    const behind = (Class) => class extends Class {
      constructor(ctx, env) {
        const setAlarm = ctx.storage.setAlarm.bind(ctx.storage);
        ctx.storage.setAlarm = (atMs) => setAlarm(atMs + behindMs);
        super(ctx, env);
      }
    };
    export default worker.default;
    export const ${classes.map((name) => `${name} = behind(worker.${name})`).join(', ')};`;
  mkdirSync(join(folder, 'dashboard'));
  await build({
    stdin: { contents, resolveDir: '.' },
    outfile: join(folder, 'worker.js'),
    bundle: true,
    format: 'esm',
    external: ['cloudflare:*', 'node:*'],
  });
  const server = await serve({
    bundle: pathToFileURL(join(folder, 'worker.js')),
    data: join(folder, 'data'),
    bindings: secrets,
  });
  onTestFinished(() => server.stop().then(() => rmSync(folder, { recursive: true })));
  return server;
}

test.for(readdirSync(RELEASED))('the data of %s reads as it did, and carries on', async (name) => {
  const release = JSON.parse(gunzipSync(readFileSync(join(RELEASED, name))).toString());
  const { credentials, facts, answers } = release;
  const server = await reopen(release);
  const get = (path: string) =>
    fetch(`${server.url}/${path}`, { headers: { authorization: `Bearer ${credentials.owner}` } });

  for (const [path, before] of Object.entries<any>(answers)) {
    const now: any = await (await get(`v1/${path}`)).json();
    // Answers may gain fields, and the log may gain events.
    if (path.startsWith('audit')) now.items.length = before.items.length;
    expect(now, path).toMatchObject(before);
    expect(before.items ?? before.capabilities, path).not.toEqual([]);
  }

  const as = (who: string) => server.as(credentials[who]);
  const codeOf = (call: Promise<unknown>) =>
    call.then(
      () => 'allowed',
      ({ code }) => code,
    );
  const { sessionId } = facts;
  expect((await as('device').receive({ senders: ['planner'], waitSeconds: 30 })).items).toMatchObject([
    { messageId: 'waiting', payload: { text: 'still here, 日本語' } },
  ]);
  expect(await as('turn').send({ sessionId, id: 'answered', payload: { ask: 1 } })).toMatchObject({
    duplicate: true,
    seq: 1,
  });
  expect(await as('turn').send({ sessionId, payload: 'new' })).toMatchObject({ seq: 3 });
  expect(await as('planner').openTurn({ resume: facts.pauseId })).toMatchObject({ purpose: 'later' });
  expect((await as('turn').search({ query: 'cafe' })).items).toMatchObject([{ path: 'Product/plan.md' }]);
  expect([
    await codeOf(as('turn').send({ sessionId: facts.revokedSessionId, payload: 1 })),
    await codeOf(as('turn').send({ to: 'guarded', payload: 1 })),
    await codeOf(as('halted').openTurn()),
    await codeOf(as('reader').send({ sessionId, payload: 1 })),
    await codeOf(as('guarded').send({ to: 'reviewer', payload: facts.untrusted })),
    await codeOf(as('scout').send({ to: 'reviewer', payload: 'second of two' })),
    await codeOf(as('scout').send({ to: 'reviewer', payload: 'third' })),
  ]).toEqual([
    'collaboration_ended',
    'collaboration_ended',
    'invalid_credential',
    'lineage_erased',
    'flow_ceiling_exceeded',
    'allowed',
    'grant_exhausted',
  ]);

  // New events continue the old chain.
  const refusalsOfScout = async () =>
    (await as('owner').listAudit({ agent: 'planner.scout', code: 'grant_exhausted' })).items;
  await expect.poll(refusalsOfScout, { timeout: 60_000, interval: 250 }).toHaveLength(1);
  const [log, keys] = [
    await (await get('v1/audit/export')).text(),
    await (await get('.well-known/jwks.json')).json(),
  ];
  expect(await verifyAudit(log, keys as any)).toMatchObject({ ok: true });
});
