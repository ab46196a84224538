// The Worker's start in this build, against another build's. Each sample is a fresh workerd, and the builds take turns.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import workerd from 'workerd';
import { interleave } from './load.mjs';
import { here } from './rig.mjs';

const STARTS_A_ROUND = 10;

const configFor = (file) => `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = (
    modules = [(name = "worker.js", esModule = embed "${file}")],
    compatibilityDate = "2026-05-03",
    compatibilityFlags = ["nodejs_compat"],
  ))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);`;

/** Processor time until the first answer. Linux counts it to the nanosecond, and a busy machine adds little to it. */
async function startOnce(config) {
  const child = spawn(workerd.default, ['serve', config, '--control-fd=3'], {
    stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
  });
  try {
    const [listening] = await once(child.stdio[3], 'data', { signal: AbortSignal.timeout(60_000) });
    await (await fetch(`http://127.0.0.1:${JSON.parse(listening).port}/health`)).text();
    return { medianMs: parseInt(readFileSync(`/proc/${child.pid}/schedstat`, 'utf8')) / 1e6 };
  } finally {
    child.kill('SIGKILL');
  }
}

export async function start({ rounds, against, report }) {
  if (!against) return;
  const folder = mkdtempSync(join(tmpdir(), 'leasehold-bench-'));
  const empty = join(folder, 'nothing.js');
  writeFileSync(empty, 'export default { fetch: () => new Response() };');
  const bundles = { ours: here('../../dist/worker.js'), other: against, again: against, empty };
  const sides = Object.entries(bundles).map(([name, bundle]) => {
    copyFileSync(bundle, join(folder, `${name}.js`));
    writeFileSync(join(folder, `${name}.capnp`), configFor(`${name}.js`));
    return [name, () => startOnce(join(folder, `${name}.capnp`))];
  });
  const got = await interleave(Object.fromEntries(sides), rounds * STARTS_A_ROUND);
  rmSync(folder, { recursive: true });
  // What an empty Worker takes is the runtime's own start.
  const ms = (name) => got[name].medianMs - got.empty.medianMs;
  const shown = (name) =>
    `${ms(name).toFixed(0)} ms for ${Math.round(statSync(bundles[name]).size / 1024)} KiB`;
  report(
    "The Worker's start, to that of the other build",
    ms('ours') / ms('other'),
    { most: 1.15 },
    `${shown('ours')}; the other ${shown('other')}, and ${(ms('again') / ms('other')).toFixed(2)} to itself`,
  );
}
