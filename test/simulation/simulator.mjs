import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { Miniflare, Response } from 'miniflare';

/** How many operations the generator makes for one seed. Setting up and settling come on top. */
export const OPERATIONS_PER_SEED = 1000;

/** SQLite objects need a folder. Where the system has one in memory, commits cost no disk. */
const scratch = () =>
  mkdtempSync(join(existsSync('/dev/shm') ? '/dev/shm' : tmpdir(), 'leasehold-simulation-'));

/** The product's source inside the simulation's entry. */
export async function bundle(plugins = []) {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL('world/entry.mjs', import.meta.url))],
    bundle: true,
    write: false,
    format: 'esm',
    target: 'es2023',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*'],
    logLevel: 'silent',
    plugins,
  });
  return outputFiles[0].text;
}

/** Starts the runtime. It runs one seed at a time, and each seed once: the Worker's caches would remember it. */
export function startSimulator(contents) {
  const folder = scratch();
  const removeFolder = () => rmSync(folder, { recursive: true, force: true });
  process.once('exit', removeFolder);
  const miniflare = new Miniflare({
    host: '127.0.0.1',
    cf: false,
    modules: [{ type: 'ESModule', path: 'simulation.js', contents }],
    compatibilityDate: '2026-05-03',
    compatibilityFlags: ['nodejs_compat', 'enable_request_signal'],
    durableObjects: { HOST: { className: 'Host', useSQLite: true } },
    durableObjectsPersist: folder,
    outboundService: () => new Response('The simulation has no network.', { status: 502 }),
  });
  return {
    /** The history of one seed. */
    async run(seed, operations = OPERATIONS_PER_SEED) {
      const body = JSON.stringify({ seed, operations });
      const response = await miniflare.dispatchFetch('http://127.0.0.1/', { method: 'POST', body });
      if (!response.ok) throw new Error(`seed ${seed} did not run: ${await response.text()}`);
      return response.json();
    },
    async stop() {
      await miniflare.dispose();
      process.off('exit', removeFolder);
      removeFolder();
    },
  };
}
