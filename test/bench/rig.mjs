// Starts the servers that the benchmarks compare, each in a workerd of its own with its data on disk.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { Miniflare } from 'miniflare';
import { createClient } from '../../dist/client.js';
import { listen } from '../mcp/listen.mjs';

export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

const ADMIN_KEY = 'the-admin-key-of-the-benchmark-0123456789';
const CLASSES = ['Registry', 'Authority', 'Agent', 'Files', 'Session', 'Inbox', 'Directory', 'Ledger'];

export function installPeers() {
  const { dependencies } = JSON.parse(readFileSync(here('peers/package.json'), 'utf8'));
  if (Object.keys(dependencies).every((name) => existsSync(here(`peers/node_modules/${name}`)))) return;
  execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: here('peers'), stdio: 'ignore' });
}

export async function bundle(entry, options = {}) {
  const { outputFiles } = await build({
    entryPoints: [here(entry)],
    bundle: true,
    write: false,
    format: 'esm',
    conditions: ['workerd', 'worker', 'browser'],
    external: ['cloudflare:*', 'node:*', 'path', 'os'],
    ...options,
  });
  return outputFiles[0].text;
}

/** The CPU time of a process's main thread, which other programs on the machine do not add to. Linux only. */
const cpuClock = (pid) => () => parseInt(readFileSync(`/proc/${pid}/schedstat`, 'utf8')) / 1e6;
const newestChild = () =>
  readFileSync(`/proc/self/task/${process.pid}/children`, 'utf8').match(/\d+/g).at(-1);

/** Served on a direct socket: Miniflare's own proxy would cost more than the work that is measured. */
async function start(contents, classes, bindings = {}, { cpu, ...options } = {}) {
  const data = mkdtempSync(join(tmpdir(), 'leasehold-bench-'));
  const miniflare = new Miniflare({
    modules: [{ type: 'ESModule', path: 'worker.js', contents }],
    compatibilityDate: '2026-05-03',
    compatibilityFlags: ['nodejs_compat', 'enable_request_signal', 'no_web_socket_compression'],
    durableObjects: Object.fromEntries(
      classes.map((className) => [className.toUpperCase(), { className, useSQLite: true }]),
    ),
    durableObjectsPersist: data,
    unsafeDirectSockets: [{ host: '127.0.0.1' }],
    host: '127.0.0.1',
    cf: false,
    bindings,
    ...options,
  });
  const url = (await miniflare.unsafeGetDirectURL()).origin;
  const clock = cpu ? cpuClock(newestChild()) : () => performance.now();
  return { url, clock, stop: () => miniflare.dispose().then(() => rmSync(data, { recursive: true })) };
}

export const startFloor = async () => start(await bundle('floor.worker.mjs'), ['Store']);
export const startStep = async (STEP) =>
  start(await bundle('steps.worker.mjs'), ['Turns', 'Store'], { STEP });
export const startAgentsSdk = async () => start(await bundle('peers/agents.worker.mjs'), ['Store']);

export const startPassThrough = async (UPSTREAM) =>
  start(await bundle('pass-through.worker.mjs'), [], { UPSTREAM });

export async function freePort() {
  const { url, stop } = await listen(() => undefined);
  stop();
  return Number(new URL(url).port);
}

/** In a process of its own, as the other sides are. */
export async function startMcpProxy(upstream) {
  const port = await freePort();
  const child = fork(here('peers/mcp-proxy.mjs'), [upstream, port], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  await once(child, 'message', { signal: AbortSignal.timeout(60_000) });
  return { url: `http://127.0.0.1:${port}`, stop: () => child.kill() };
}

export async function startLeasehold(
  contents = readFileSync(here('../../dist/worker.js'), 'utf8'),
  { bindings, fetch, ...options } = {},
) {
  const server = await start(
    contents,
    CLASSES,
    {
      ADMIN_KEY,
      SIGNING_SECRET: ADMIN_KEY.replace('admin-key', 'signing-secret'),
      AGENT_RATE_LIMIT: '1000000',
      ALLOW_LOOPBACK_UPSTREAMS: 'true',
      ...bindings,
    },
    options,
  );
  const as = (credential) =>
    Object.assign(createClient({ url: server.url, credential, fetch }), { credential });

  /** A workspace in which Alice may message Bob, who has a device. */
  async function pair() {
    const owner = as((await as(ADMIN_KEY).createWorkspace({ name: 'bench' })).ownerKey);
    const agent = async (id) => as((await owner.createAgent({ id })).key);
    const [alice, bob] = [await agent('alice'), await agent('bob')];
    const grant = await owner.createGrant({
      subject: 'alice',
      capabilities: [sendTo('bob')],
      constraints: { delegationDepth: 8 },
    });
    const device = as((await bob.registerDevice()).token);
    async function turnOf(who, options) {
      const { id, token, traceId } = await who.openTurn({ ttlSeconds: 3600, ...options });
      return Object.assign(as(token), { id, traceId });
    }
    const session = async (from = 'alice') => (await owner.openSession({ from, to: 'bob' })).id;
    return { owner, agent, alice, grant, device, turnOf, session, turn: await turnOf(alice) };
  }
  return { ...server, as, pair };
}

export const sendTo = (agent) => ({ resource: `messages/${agent}`, actions: ['send'] });

export const bearer = ({ credential }) => ({ authorization: `Bearer ${credential}` });

/** 1 KiB as JSON. */
export const PAYLOAD = { text: 'x'.repeat(1013) };
export const batchOf = (count, payload = PAYLOAD) => Array.from({ length: count }, () => ({ payload }));

export async function fill(turn, sessionId, count, payload) {
  for (let left = count; left > 0; left -= 100)
    await turn.sendBatch({ sessionId, messages: batchOf(Math.min(left, 100), payload) });
}

/** Waits until the audit log has stopped growing, so that one side's leftover work is not charged to the next. */
export async function settle(owner) {
  const head = async () => (await owner.listAudit({ order: 'desc', limit: 1 })).items[0]?.seq;
  for (let before, now = await head(); before !== now; [before, now] = [now, await head()]) {
    await new Promise((resolve) => setTimeout(resolve, 1100));
  }
}
