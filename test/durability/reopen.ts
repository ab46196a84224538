// Today's Worker on the data of a release.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { listenWith } from '../mcp/listen.mjs';
import { scripted } from '../mcp/scripted.ts';
import { serveAt } from './shifted.ts';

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
    const realFetch = fetch;
    globalThis.fetch = async (target, init) => {
      if (String(target) !== '${facts.upstreamUrl}') throw new Error('not the stored upstream: ' + target);
      return realFetch('${listening.url}', init);
    };`;
  const server = await serveAt(stoppedMs + afterMs, folder, { bindings: secrets, banner });
  async function stop() {
    await server.stop();
    await listening.stop();
    rmSync(folder, { recursive: true });
  }
  return { ...server, upstream, stop };
}
