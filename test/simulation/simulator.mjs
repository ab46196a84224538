import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { createRequire } from 'node:module';
import { constants, tmpdir } from 'node:os';
import { join } from 'node:path';
import { json, text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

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

/** Miniflare's own workerd. It is started directly, since Miniflare cannot pass flags to V8. */
const WORKERD = createRequire(createRequire(import.meta.url).resolve('miniflare'))('workerd').default;

/** A run makes much short-lived garbage, in much code of which none is very hot. Each job has one core. */
const V8_FLAGS = [
  '--min-semi-space-size=64',
  '--max-semi-space-size=64',
  '--single-threaded',
  '--always-sparkplug',
  '--no-lazy-feedback-allocation',
  '--no-flush-bytecode',
];

/** The Worker's `internet` may reach no address. */
const configOf = (folder) => `
  using Workerd = import "/workerd/workerd.capnp";
  const config :Workerd.Config = (
    v8Flags = ${JSON.stringify(V8_FLAGS)},
    sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "simulation")],
    services = [
      (name = "internet", network = (allow = [])),
      (name = "storage", disk = (path = ${JSON.stringify(folder)}, writable = true)),
      (name = "simulation", worker = (
        modules = [(name = "simulation.js", esModule = embed "simulation.js")],
        compatibilityDate = "2026-05-03",
        compatibilityFlags = ["nodejs_compat", "enable_request_signal"],
        bindings = [(name = "HOST", durableObjectNamespace = "Host")],
        durableObjectNamespaces = [(className = "Host", uniqueKey = "hosts", enableSql = true, preventEviction = true)],
        durableObjectStorage = (localDisk = "storage"),
      )),
    ],
  );`;

// A signal would otherwise leave the runtime and its folder behind.
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => process.exit(128 + constants.signals[signal]));

/** Starts the runtime. It runs one seed at a time, and each seed once: the Worker's caches would remember it. */
export function startSimulator(contents) {
  const folder = scratch();
  const config = join(folder, 'config.capnp');
  writeFileSync(join(folder, 'simulation.js'), contents);
  writeFileSync(config, configOf(folder));
  const runtime = spawn(WORKERD, ['serve', config, '--control-fd=3'], {
    stdio: ['ignore', 'inherit', 'inherit', 'pipe'],
    // While glibc holds this feature of Linux, workerd's allocator cannot, and takes a slower path.
    env: { ...process.env, TZ: 'UTC', GLIBC_TUNABLES: 'glibc.pthread.rseq=0' },
  });
  const cleanUp = () => {
    runtime.kill('SIGKILL');
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  process.once('exit', cleanUp);
  const exited = once(runtime, 'exit');
  const port = Promise.race([
    once(runtime.stdio[3], 'data').then(([line]) => JSON.parse(line).port),
    exited.then(() => Promise.reject(new Error('workerd did not start'))),
  ]);
  return {
    /** The history of one seed. */
    async run(seed, operations = OPERATIONS_PER_SEED) {
      const asked = request({ host: '127.0.0.1', port: await port, method: 'POST', agent: false });
      const [response] = await once(asked.end(JSON.stringify({ seed, operations })), 'response');
      if (response.statusCode !== 200) throw new Error(`seed ${seed} did not run: ${await text(response)}`);
      return json(response);
    },
    async stop() {
      process.off('exit', cleanUp);
      cleanUp();
      await exited;
    },
  };
}
