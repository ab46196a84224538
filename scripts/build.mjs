// Builds what `npm start` runs: the Worker's bundle, the command line, the client and the dashboard.
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { build } from 'esbuild';
import { buildDashboard } from './build-dashboard.mjs';

/** Each file is swapped in whole, so that a server which starts meanwhile never reads half of one. */
async function bundle(options) {
  const { outputFiles } = await build({
    bundle: true,
    format: 'esm',
    target: 'es2023',
    logLevel: 'warning',
    outdir: 'dist',
    write: false,
    ...options,
  });
  for (const { path, text } of outputFiles) {
    const draft = `${path}.${process.pid}`;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(draft, text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
    await rename(draft, path);
  }
}

await Promise.all([
  bundle({
    entryPoints: { worker: 'src/index.ts' },
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*'],
  }),
  bundle({ entryPoints: { cli: 'src/cli/main.ts' }, platform: 'node', packages: 'external' }),
  bundle({ entryPoints: { client: 'src/client/index.ts' }, packages: 'external' }),
  buildDashboard(),
]);
