// Today's Worker on the data of a release.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { DECLARED } from '../../src/cli/local-server.ts';
import { listenWith } from '../mcp/listen.mjs';
import { scripted } from '../mcp/scripted.ts';
import { serve } from '../support/server.ts';

const CLASSES = Object.values(DECLARED.durableObjects).map(({ className }) => className);

// Alarms keep to real time. One that the release left ahead of it rings at once, as it will when this folder is old.
const ENTRY = `
  import * as worker from './dist/worker.js';
  const behind = (Class) => class extends Class {
    constructor(ctx, env) {
      const { storage } = ctx;
      const [setAlarm, getAlarm] = [storage.setAlarm.bind(storage), storage.getAlarm.bind(storage)];
      storage.setAlarm = (atMs) => setAlarm(atMs + behindMs);
      storage.getAlarm = async () => getAlarm().then((atMs) => atMs && atMs - behindMs);
      super(ctx, env);
      ctx.blockConcurrencyWhile(async () => (await getAlarm()) > realNow() && setAlarm(realNow()));
    }
  };
  export default worker.default;
  export const ${CLASSES.map((name) => `${name} = behind(worker.${name})`).join(', ')};`;

/** The Worker's clock is set to `afterMs` after the release stopped. Its upstream is back, on a port that is free now. */
export async function reopen({ files, secrets, stoppedMs, facts }: any, afterMs: number) {
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-released-'));
  for (const [path, content] of Object.entries<string>(files)) {
    mkdirSync(dirname(join(folder, 'data', path)), { recursive: true });
    writeFileSync(join(folder, 'data', path), content, 'base64');
  }
  const upstream = Object.assign(scripted(), { state: 'their-state' });
  const listening = await listenWith(upstream.answer);
  const banner = `
    const [behindMs, realNow, realFetch] = [${Date.now() - stoppedMs - afterMs}, Date.now, fetch];
    Date.now = () => realNow() - behindMs;
    globalThis.fetch = async (target, init) => {
      if (String(target) !== '${facts.upstreamUrl}') throw new Error('not the stored upstream: ' + target);
      return realFetch('${listening.url}', init);
    };`;
  mkdirSync(join(folder, 'dashboard'));
  await build({
    stdin: { contents: ENTRY, resolveDir: '.' },
    banner: { js: banner },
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
  async function stop() {
    await server.stop();
    await listening.stop();
    rmSync(folder, { recursive: true });
  }
  return { ...server, upstream, stop };
}
